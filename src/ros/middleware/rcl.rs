//! Helpers for calling rcl's C interface.

use std::ffi::{CStr, c_char};
use std::slice;

use anyhow::{Result, bail};
use r2r_rcl::*;

pub(super) fn default_allocator() -> rcl_allocator_t {
    // SAFETY: It only returns pointers to the C library's functions.
    unsafe { rcutils_get_default_allocator() }
}

/// Returns a name such as `rmw_fastrtps_cpp`. It loads that library, and starts no thread.
pub(super) fn get_middleware_name() -> String {
    // SAFETY: It returns null or a static string.
    unsafe { to_string(rmw_get_implementation_identifier()) }
}

/// Takes rcl's error message if `code` is an error. rcl prints a message that is not reset.
pub(super) fn check_return_code(code: rcl_ret_t) -> Result<()> {
    if code == RCL_RET_OK as rcl_ret_t {
        return Ok(());
    }
    // SAFETY: The error state is thread-local, and its message is a terminated string.
    let message = unsafe {
        let message = to_string(rcutils_get_error_string().str_.as_ptr());
        rcutils_reset_error();
        message
    };
    // The rest is a location in rcl's source code.
    bail!("{}", message.split(", at ").next().unwrap_or_default())
}

/// Returns whether `code` is a success, and clears the error message otherwise.
pub(super) fn is_success(code: rcl_ret_t) -> bool {
    let is_success = code == RCL_RET_OK as rcl_ret_t;
    if !is_success {
        // SAFETY: The error state is thread-local.
        unsafe { rcutils_reset_error() };
    }
    is_success
}

/// Returns the string at `start`, which is empty if that is null.
///
/// # Safety
/// `start` is null or a terminated string.
pub(super) unsafe fn to_string(start: *const c_char) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: By the caller.
    unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned()
}

/// # Safety
/// `start` is null, or points to `length` items that are valid for `'a`.
pub(super) unsafe fn to_slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: By the caller.
    if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, length) } }
}
