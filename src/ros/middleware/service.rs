//! Service requests, and the thread that sends their responses.
//!
//! A request can arrive before Fast DDS has discovered its client's response reader. Sending the
//! response then blocks for 100 ms and fails, and the client would wait forever, perhaps with its
//! goal executing. So responses are sent from a thread of their own, and retried.

use std::collections::VecDeque;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Once};
use std::thread;
use std::time::{Duration, Instant};

use r2r_rcl::rmw_request_id_t;
use serde_json::Value as Json;

use super::endpoints::RawService;
use super::message::Message;
use super::queue::ByteQueue;

/// The time after a failed attempt in which only new responses are sent.
const RETRY_DELAY: Duration = Duration::from_millis(400);
/// How long a response is retried. It is longer than two of Fast DDS's announcement periods.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(8);
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
const QUEUE_CAPACITY: usize = 16 << 20;
/// The assumed size of a response. navtree's own are smaller.
const RESPONSE_BYTE_COUNT: usize = 1024;

static QUEUE: ByteQueue<Task> = ByteQueue::new();
static THREAD_START: Once = Once::new();

enum Task {
    Send(PendingResponse),
    /// Drops the responses that wait for a retry, and then the sender.
    Flush(SyncSender<()>),
}

struct PendingResponse {
    responder: Responder,
    message: Message,
    deadline: Instant,
}

/// Sends the response to one request. If it is dropped, the client gets none.
pub(in crate::ros) struct Responder {
    pub(super) service: Arc<RawService>,
    pub(super) request_id: rmw_request_id_t,
}

impl Responder {
    pub(in crate::ros) fn respond(self, json: &Json) {
        self.respond_with(|message| message.root_mut().write_json(json));
    }

    /// Sends the response that `write` fills.
    pub(in crate::ros) fn respond_with(
        self,
        write: impl FnOnce(&mut Message) -> anyhow::Result<()>,
    ) {
        let mut message = Message::new(self.service.service_type.response);
        if let Err(error) = write(&mut message) {
            tracing::error!("a response is incomplete: {error:#}");
        }
        THREAD_START.call_once(|| _ = thread::spawn(send_responses));
        let deadline = Instant::now() + DELIVERY_TIMEOUT;
        let task = Task::Send(PendingResponse { responder: self, message, deadline });
        if !QUEUE.push(task, RESPONSE_BYTE_COUNT, QUEUE_CAPACITY) {
            tracing::error!("a reply is lost: too many are queued");
        }
    }
}

/// Waits up to `FLUSH_TIMEOUT` until each queued response has been tried once.
pub(super) fn flush_responses() {
    let (sender, receiver) = sync_channel(0);
    if THREAD_START.is_completed() && QUEUE.push(Task::Flush(sender), 0, usize::MAX) {
        _ = receiver.recv_timeout(FLUSH_TIMEOUT);
    }
}

fn send_responses() {
    let (mut retries, mut next_retry) = (VecDeque::<PendingResponse>::new(), Instant::now());
    loop {
        let timeout = match retries.is_empty() {
            true => Duration::MAX,
            false => next_retry.saturating_duration_since(Instant::now()),
        };
        let mut response = match QUEUE.pop(timeout) {
            Some(Task::Send(response)) => response,
            Some(Task::Flush(_done)) => {
                retries.clear();
                continue;
            }
            None if let Some(response) = retries.pop_front() => response,
            None => continue,
        };
        let Responder { service, request_id } = &response.responder;
        if Instant::now() >= response.deadline {
            tracing::error!("a reply is lost: its client is gone, or its QoS does not match");
        } else if !service.send(*request_id, &mut response.message) {
            if timeout == Duration::MAX {
                tracing::warn!("a reply waits for DDS to discover its client");
            }
            retries.push_back(response);
            next_retry = Instant::now() + RETRY_DELAY;
        }
    }
}
