//! Safe wrappers of the operating system calls that need `unsafe`.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};

/// Creates a file in memory that has no path, and that each child process inherits.
pub(in crate::ros) fn create_inheritable_memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: `name` is a terminated string, and the call returns a new descriptor or -1.
    unsafe { wrap_new_descriptor(libc::memfd_create(name.as_ptr(), 0)) }
}

/// Opens a duplicate of `descriptor`, which this process has inherited. Fails if it is not open.
pub(in crate::ros) fn open_inherited_file(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: The call leaves `descriptor` as it is, and returns a new descriptor or -1.
    unsafe { wrap_new_descriptor(libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0)) }
}

/// # Safety
/// `descriptor` is negative, or is open and has no other owner.
unsafe fn wrap_new_descriptor(descriptor: RawFd) -> io::Result<File> {
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: By the caller.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}
