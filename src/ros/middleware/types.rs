//! Loads message, service and action types by name, from the type support libraries that are
//! installed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail};
use libloading::Library;
use r2r_rcl::{
    rosidl_message_type_support_t as MessageSupport,
    rosidl_service_type_support_t as ServiceSupport,
    rosidl_typesupport_introspection_c__MessageMembers as Members,
};

/// The library of each package. None is ever closed, because its types are used as statics. The
/// lock also covers their getters, which fill static tables.
static LIBRARIES: Mutex<BTreeMap<String, &'static Library>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub(in crate::ros) struct MessageType {
    pub(super) support: &'static MessageSupport,
    pub(super) members: &'static Members,
}

#[derive(Clone, Copy)]
pub(in crate::ros) struct ServiceType {
    pub(super) support: &'static ServiceSupport,
    pub(super) request: MessageType,
    pub(super) response: MessageType,
}

#[derive(Clone, Copy)]
pub(in crate::ros) struct ActionType {
    pub(super) send_goal: ServiceType,
    pub(super) get_result: ServiceType,
    pub(super) feedback: MessageType,
}

// SAFETY: The tables are static, and immutable once their getters have returned.
unsafe impl Send for MessageType {}
// SAFETY: As for `Send`.
unsafe impl Sync for MessageType {}
// SAFETY: As for `MessageType`.
unsafe impl Send for ServiceType {}
// SAFETY: As for `MessageType`.
unsafe impl Sync for ServiceType {}

impl MessageType {
    /// Loads a type such as `std_msgs/msg/Bool`. A package's first type takes up to 60 ms.
    pub(in crate::ros) fn load(name: &str) -> Result<Self> {
        load_support("message", name, |support: &'static MessageSupport| {
            // SAFETY: The function returns null, or a static handle whose data is a `Members`.
            let members = unsafe {
                let find = support.func?;
                find(support, c"rosidl_typesupport_introspection_c".as_ptr())
                    .as_ref()
                    .map(|handle| &*handle.data.cast())
            };
            Some(Self { support, members: members? })
        })
    }
}

impl ServiceType {
    /// Loads a type such as `std_srvs/srv/Trigger`.
    pub(in crate::ros) fn load(name: &str) -> Result<Self> {
        Ok(Self {
            support: load_support("service", name, Some)?,
            request: MessageType::load(&format!("{name}_Request"))?,
            response: MessageType::load(&format!("{name}_Response"))?,
        })
    }
}

impl ActionType {
    /// Loads a type such as `nav2_msgs/action/Wait`.
    pub(in crate::ros) fn load(name: &str) -> Result<Self> {
        let load_parts = || -> Result<Self> {
            Ok(Self {
                send_goal: ServiceType::load(&format!("{name}_SendGoal"))?,
                get_result: ServiceType::load(&format!("{name}_GetResult"))?,
                feedback: MessageType::load(&format!("{name}_FeedbackMessage"))?,
            })
        };
        load_parts().map_err(|error| anyhow!(error.to_string().replace("_SendGoal", "")))
    }
}

/// Calls the getter of the type `name`, and passes its handle to `convert` under the lock. `T` must
/// be the handle type of `kind`.
fn load_support<T: 'static, R>(
    kind: &str,
    name: &str,
    convert: impl FnOnce(&'static T) -> Option<R>,
) -> Result<R> {
    let is_identifier = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let parts: Vec<_> = name.split('/').collect();
    let (&[package, directory, type_name], true) =
        (&parts[..], parts.iter().copied().all(is_identifier))
    else {
        bail!("`{name}` is not a ROS type such as std_msgs/msg/Bool");
    };
    let mut libraries = LIBRARIES.lock().unwrap_or_else(PoisonError::into_inner);
    let library = match libraries.entry(package.into()) {
        Entry::Occupied(entry) => *entry.get(),
        Entry::Vacant(entry) => {
            // SAFETY: A type support library has no initializer with preconditions.
            let library = unsafe { Library::new(format!("lib{package}__rosidl_typesupport_c.so")) };
            let library = library.with_context(|| {
                format!("{name} needs the package `{package}`, which is not installed or sourced")
            })?;
            entry.insert(Box::leak(library.into()))
        }
    };
    let symbol = format!(
        "rosidl_typesupport_c__get_{kind}_type_support_handle__{package}__{directory}__{type_name}"
    );
    // SAFETY: rosidl generates this function, which returns a static handle of that kind.
    let support = unsafe {
        let getter = library.get::<unsafe extern "C" fn() -> *const T>(symbol.as_bytes());
        getter.ok().and_then(|get_support| get_support().as_ref())
    };
    let support = support.with_context(|| format!("the package `{package}` has no type {name}"))?;
    convert(support).with_context(|| format!("{name} has no introspection library"))
}
