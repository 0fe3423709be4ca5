//! rcl's publishers, subscriptions, clients and services, for any type.

use std::cell::UnsafeCell;
use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;
use std::{mem, ptr};

use anyhow::{Context, Result};
use r2r_rcl::*;
use serde_json::Value as Json;

use super::listener::Listener;
use super::message::Message;
use super::node::Node;
use super::qos::Qos;
use super::rcl::{check_return_code, is_success};
use super::types::{MessageType, ServiceType};

/// The id of a publisher or a subscription.
pub(super) type Gid = [u8; RMW_GID_STORAGE_SIZE as usize];

type Finalize<T> = unsafe extern "C" fn(*mut T, *mut rcl_node_t) -> rcl_ret_t;
type SetCallback<T> =
    unsafe extern "C" fn(*const T, rcl_event_callback_t, *const c_void) -> rcl_ret_t;

/// An initialized endpoint.
struct Handle<T> {
    /// Boxed, because rcl's tracing and rmw identify an endpoint by its address.
    raw: Box<UnsafeCell<T>>,
    node: Arc<Node>,
    finalize: Finalize<T>,
    listener: Option<(Box<Listener>, SetCallback<T>)>,
}

// SAFETY: rcl's handles are not bound to a thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: The calls that take `&self` only read the handle, and rmw makes them thread-safe.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// # Safety
    /// `raw` is zero-initialized. `initialize` and `finalize` are rcl's functions for it.
    unsafe fn new(
        node: &Arc<Node>,
        name: &str,
        raw: T,
        finalize: Finalize<T>,
        initialize: impl FnOnce(*mut T, *const rcl_node_t, *const c_char) -> rcl_ret_t,
    ) -> Result<Self> {
        let (name, raw) = (CString::new(name)?, Box::new(UnsafeCell::new(raw)));
        let _lock = node.lock_endpoints();
        check_return_code(initialize(raw.get(), node.as_ptr(), name.as_ptr()))?;
        Ok(Self { raw, node: node.clone(), finalize, listener: None })
    }

    fn as_ptr(&self) -> *const T {
        self.raw.get()
    }

    fn set_listener(&mut self, listener: Listener, set_callback: SetCallback<T>) -> Result<()> {
        let (listener, callback) = (Box::new(listener), Listener::handle_callback);
        // SAFETY: The listener has a fixed address, and `drop` clears the callback before freeing it.
        check_return_code(unsafe {
            set_callback(self.as_ptr(), Some(callback), ptr::from_ref(&*listener).cast())
        })?;
        // Some middleware does not report what has arrived already.
        listener.notify(1);
        self.listener = Some((listener, set_callback));
        Ok(())
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        let _lock = self.node.lock_endpoints();
        // SAFETY: The endpoint was created on this node, which is still valid.
        unsafe {
            if let Some((_, set_callback)) = self.listener {
                is_success(set_callback(self.as_ptr(), None, ptr::null()));
            }
            is_success((self.finalize)(self.raw.get(), self.node.as_ptr()));
        }
    }
}

/// Panics unless `message` has the type `expected`, as rmw would misread its memory.
#[track_caller]
fn assert_type(message: &Message, expected: MessageType) {
    assert!(
        ptr::eq(message.message_type.members, expected.members),
        "the message has another type"
    );
}

/// A publisher. Its clones share one rcl publisher.
#[derive(Clone)]
pub(in crate::ros) struct Publisher {
    handle: Arc<Handle<rcl_publisher_t>>,
    message_type: MessageType,
}

impl Publisher {
    pub(in crate::ros) fn new(
        node: &Arc<Node>,
        topic: &str,
        interface: &str,
        qos: Qos,
    ) -> Result<Self> {
        let message_type = MessageType::load(interface)?;
        // SAFETY: The functions are those of a publisher.
        let handle = unsafe {
            let mut options = rcl_publisher_get_default_options();
            qos.write_to(&mut options.qos);
            let raw = rcl_get_zero_initialized_publisher();
            Handle::new(node, topic, raw, rcl_publisher_fini, |raw, node, name| {
                rcl_publisher_init(raw, node, message_type.support, name, &options)
            })
        };
        let handle = handle.with_context(|| format!("cannot publish on {topic}"))?.into();
        Ok(Self { handle, message_type })
    }

    pub(in crate::ros) fn create_message(&self) -> Message {
        Message::new(self.message_type)
    }

    pub(in crate::ros) fn publish(&self, message: &Message) -> Result<()> {
        assert_type(message, self.message_type);
        // SAFETY: `message` has the publisher's type.
        check_return_code(unsafe {
            rcl_publish(self.handle.as_ptr(), message.as_ptr(), ptr::null_mut())
        })
    }

    pub(in crate::ros) fn publish_json(&self, json: &Json) -> Result<()> {
        self.publish(&Message::from_json(self.message_type, json)?)
    }

    pub(in crate::ros) fn count_subscriptions(&self) -> usize {
        let mut count = 0;
        // SAFETY: It writes one integer.
        is_success(unsafe {
            rcl_publisher_get_subscription_count(self.handle.as_ptr(), &mut count)
        });
        count
    }
}

pub(super) struct MessageInfo {
    pub(super) publisher: Gid,
    /// When it was received, in nanoseconds on the system clock. Some middleware reports 0.
    pub(super) received: i64,
}

/// A subscription. Without a listener, it wakes no thread.
pub(super) struct Subscription {
    handle: Handle<rcl_subscription_t>,
    /// Reused, so that its strings and lists are not allocated for each message.
    buffer: Message,
}

impl Subscription {
    pub(super) fn new(node: &Arc<Node>, topic: &str, interface: &str, qos: Qos) -> Result<Self> {
        let message_type = MessageType::load(interface)?;
        // SAFETY: The functions are those of a subscription.
        let handle = unsafe {
            let mut options = rcl_subscription_get_default_options();
            qos.write_to(&mut options.qos);
            let raw = rcl_get_zero_initialized_subscription();
            Handle::new(node, topic, raw, rcl_subscription_fini, |raw, node, name| {
                rcl_subscription_init(raw, node, message_type.support, name, &options)
            })
        };
        let handle = handle.with_context(|| format!("cannot subscribe to {topic}"))?;
        Ok(Self { handle, buffer: Message::new(message_type) })
    }

    pub(super) fn set_listener(&mut self, listener: Listener) -> Result<()> {
        self.handle.set_listener(listener, rcl_subscription_set_on_new_message_callback)
    }

    /// Returns the oldest unread message.
    pub(super) fn take(&mut self) -> Option<(&Message, MessageInfo)> {
        let (message, mut info) = (self.buffer.as_mut_ptr(), rmw_message_info_t::default());
        // SAFETY: `message` is an initialized message of the subscription's type.
        let code = unsafe { rcl_take(self.handle.as_ptr(), message, &mut info, ptr::null_mut()) };
        let info =
            MessageInfo { publisher: info.publisher_gid.data, received: info.received_timestamp };
        is_success(code).then_some((&self.buffer, info))
    }
}

pub(super) struct RawClient {
    handle: Handle<rcl_client_t>,
    pub(super) service_type: ServiceType,
}

impl RawClient {
    pub(super) fn new(
        node: &Arc<Node>,
        service: &str,
        service_type: ServiceType,
        listener: Listener,
    ) -> Result<Self> {
        // SAFETY: The functions are those of a client.
        let handle = unsafe {
            let mut options = rcl_client_get_default_options();
            Qos::SERVICE.write_to(&mut options.qos);
            let raw = rcl_get_zero_initialized_client();
            Handle::new(node, service, raw, rcl_client_fini, |raw, node, name| {
                rcl_client_init(raw, node, service_type.support, name, &options)
            })
        };
        let mut handle = handle.with_context(|| format!("cannot create a client of {service}"))?;
        handle.set_listener(listener, rcl_client_set_on_new_response_callback)?;
        Ok(Self { handle, service_type })
    }

    /// Returns whether a server is discovered and matched in both directions.
    pub(super) fn is_available(&self) -> bool {
        let (node, mut is_available) = (self.handle.node.as_ptr(), false);
        // SAFETY: The client belongs to the node.
        is_success(unsafe {
            rcl_service_server_is_available(node, self.handle.as_ptr(), &mut is_available)
        });
        is_available
    }

    /// Sends `request`, and returns its sequence number.
    pub(super) fn send(&self, request: &Message) -> Result<i64> {
        assert_type(request, self.service_type.request);
        let mut sequence_number = 0;
        // SAFETY: `request` has the client's request type.
        check_return_code(unsafe {
            rcl_send_request(self.handle.as_ptr(), request.as_ptr(), &mut sequence_number)
        })?;
        Ok(sequence_number)
    }

    /// Returns a response with its request's sequence number. `None` does not mean that none is
    /// queued: on Fast DDS, a response to another client fails in the same way.
    pub(super) fn take(&self) -> Option<(i64, Message)> {
        let mut response = Message::new(self.service_type.response);
        // SAFETY: Zero is a valid request id, and `response` has the client's response type.
        unsafe {
            let mut id: rmw_request_id_t = mem::zeroed();
            let code = rcl_take_response(self.handle.as_ptr(), &mut id, response.as_mut_ptr());
            is_success(code).then_some((id.sequence_number, response))
        }
    }
}

pub(super) struct RawService {
    handle: Handle<rcl_service_t>,
    pub(super) service_type: ServiceType,
}

impl RawService {
    pub(super) fn new(
        node: &Arc<Node>,
        service: &str,
        service_type: ServiceType,
        listener: Listener,
    ) -> Result<Self> {
        // SAFETY: The functions are those of a service.
        let handle = unsafe {
            let mut options = rcl_service_get_default_options();
            Qos::SERVICE.write_to(&mut options.qos);
            let raw = rcl_get_zero_initialized_service();
            Handle::new(node, service, raw, rcl_service_fini, |raw, node, name| {
                rcl_service_init(raw, node, service_type.support, name, &options)
            })
        };
        let mut handle = handle.with_context(|| format!("cannot create the service {service}"))?;
        handle.set_listener(listener, rcl_service_set_on_new_request_callback)?;
        Ok(Self { handle, service_type })
    }

    pub(super) fn take(&self) -> Option<(rmw_request_id_t, Message)> {
        let mut request = Message::new(self.service_type.request);
        // SAFETY: Zero is a valid request id, and `request` has the service's request type.
        unsafe {
            let mut id: rmw_request_id_t = mem::zeroed();
            let code = rcl_take_request(self.handle.as_ptr(), &mut id, request.as_mut_ptr());
            is_success(code).then_some((id, request))
        }
    }

    /// Sends `response`. Returns false if rmw timed out, waiting for the client to be discovered.
    pub(super) fn send(&self, mut id: rmw_request_id_t, response: &mut Message) -> bool {
        assert_type(response, self.service_type.response);
        // SAFETY: `response` has the service's response type.
        let code =
            unsafe { rcl_send_response(self.handle.as_ptr(), &mut id, response.as_mut_ptr()) };
        is_success(code) || code != RCL_RET_TIMEOUT as rcl_ret_t
    }
}
