//! An rcl context, which is one DDS participant.

use std::cell::UnsafeCell;
use std::env;
use std::ffi::CString;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use r2r_rcl::*;

use super::rcl::{check_return_code, default_allocator, is_success};
use super::{dds_profile, logging};

pub(super) struct Context(Box<UnsafeCell<rcl_context_t>>);

// SAFETY: rcl's handles are not bound to a thread.
unsafe impl Send for Context {}
// SAFETY: Only `drop` changes the context. Nodes and wait sets read it.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn new() -> Result<Arc<Self>> {
        // The arguments select the security enclave and the log levels.
        let arguments: Vec<_> = env::args().map(CString::new).collect::<Result<_, _>>()?;
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        // SAFETY: The structs are zero-initialized as rcl requires, and `pointers` outlives the call.
        let handle = unsafe {
            let handle = Box::new(UnsafeCell::new(rcl_get_zero_initialized_context()));
            let mut options = rcl_get_zero_initialized_init_options();
            check_return_code(rcl_init_options_init(&mut options, default_allocator()))?;
            dds_profile::configure_discovery(&mut *rcl_init_options_get_rmw_init_options(
                &mut options,
            ));
            let code = rcl_init(pointers.len() as _, pointers.as_ptr(), &options, handle.get());
            let result = check_return_code(code);
            rcl_init_options_fini(&mut options);
            result.context("cannot start ROS")?;
            logging::configure(&(*handle.get()).global_arguments)?;
            handle
        };
        Ok(Arc::new(Self(handle)))
    }

    pub(super) fn as_ptr(&self) -> *mut rcl_context_t {
        self.0.get()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: Each node holds a reference to the context, so none is left.
        unsafe {
            is_success(rcl_shutdown(self.as_ptr()));
            is_success(rcl_context_fini(self.as_ptr()));
        }
    }
}
