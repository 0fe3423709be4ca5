//! An rcl node, which all threads of a process share.

use std::cell::UnsafeCell;
use std::ffi::CString;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result};
use r2r_rcl::*;

use super::context::Context;
use super::names::NodeName;
use super::rcl::{check_return_code, default_allocator, is_success};

/// A node that applies no remap rule: its own name and those of its endpoints must be resolved.
pub(in crate::ros) struct Node {
    handle: Box<UnsafeCell<rcl_node_t>>,
    pub(super) name: NodeName,
    pub(super) context: Arc<Context>,
    endpoint_lock: Mutex<()>,
}

// SAFETY: rcl's handles are not bound to a thread.
unsafe impl Send for Node {}
// SAFETY: Graph queries and guard conditions are thread-safe, and `endpoint_lock` covers the rest.
unsafe impl Sync for Node {}

impl Node {
    /// Creates a node with a DDS participant, and so with sockets, of its own.
    pub(in crate::ros) fn new(name: &str, namespace: &str) -> Result<Arc<Self>> {
        Self::with_context(Context::new()?, name, namespace)
    }

    /// Creates a node in this node's namespace and DDS participant.
    pub(in crate::ros) fn create_sibling(&self, name: &str) -> Result<Arc<Self>> {
        Self::with_context(self.context.clone(), name, &self.name.namespace)
    }

    fn with_context(context: Arc<Context>, name: &str, namespace: &str) -> Result<Arc<Self>> {
        let (c_name, c_namespace) = (CString::new(name)?, CString::new(namespace)?);
        // SAFETY: The handle is zero-initialized, and the context outlives the node.
        let handle = unsafe {
            let handle = Box::new(UnsafeCell::new(rcl_get_zero_initialized_node()));
            let mut options = rcl_node_get_default_options();
            (options.use_global_arguments, options.enable_rosout) = (false, false);
            // Without the global arguments, rcl requires local ones.
            let arguments = &mut options.arguments;
            check_return_code(rcl_parse_arguments(0, ptr::null(), default_allocator(), arguments))?;
            let (name, namespace) = (c_name.as_ptr(), c_namespace.as_ptr());
            let code = rcl_node_init(handle.get(), name, namespace, context.as_ptr(), &options);
            let result = check_return_code(code);
            rcl_node_options_fini(&mut options);
            result.context("cannot create the node")?;
            handle
        };
        let name = NodeName { namespace: namespace.into(), name: name.into() };
        Ok(Arc::new(Self { handle, name, context, endpoint_lock: Mutex::new(()) }))
    }

    pub(super) fn as_ptr(&self) -> *mut rcl_node_t {
        self.handle.get()
    }

    /// rcl allows one thread at a time to create or destroy a node's endpoints.
    pub(super) fn lock_endpoints(&self) -> MutexGuard<'_, ()> {
        self.endpoint_lock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // SAFETY: Each endpoint holds a reference to the node, so none is left.
        is_success(unsafe { rcl_node_fini(self.as_ptr()) });
    }
}
