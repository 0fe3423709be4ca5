//! A service client that pairs each response with the handler of its request.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde_json::Value as Json;

use super::endpoints::RawClient;
use super::message::{Field, Message};

/// The number of unanswered requests that a client remembers. A response to an older one is
/// ignored, as if it were lost.
const MAX_PENDING_COUNT: usize = 1024;

type Handler<T> = Box<dyn FnOnce(Field) -> T>;

/// A client whose responses become events of type `T`. Its clones share one rcl client.
pub(super) struct Client<T>(Rc<ClientState<T>>);

struct ClientState<T> {
    raw: RawClient,
    /// Keyed by sequence number.
    handlers: RefCell<BTreeMap<i64, Handler<T>>>,
}

impl<T> Clone for Client<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Client<T> {
    pub(super) fn new(raw: RawClient) -> Self {
        Self(Rc::new(ClientState { raw, handlers: RefCell::default() }))
    }

    pub(super) fn is_available(&self) -> bool {
        self.0.raw.is_available()
    }

    pub(super) fn create_request(&self, json: &Json) -> Result<Message> {
        Message::from_json(self.0.raw.service_type.request, json)
    }

    /// Sends `request`. A send failure is logged, and then equals a lost request.
    pub(super) fn send(
        &self,
        request: &Message,
        handle_response: impl FnOnce(Field) -> T + 'static,
    ) {
        match self.0.raw.send(request) {
            Ok(sequence_number) => {
                let mut handlers = self.0.handlers.borrow_mut();
                handlers.insert(sequence_number, Box::new(handle_response));
                if handlers.len() > MAX_PENDING_COUNT {
                    handlers.pop_first();
                }
            }
            Err(error) => tracing::error!("cannot send a request: {error}"),
        }
    }

    /// Sends the request that `json` describes. An invalid one is logged, and equals a lost request.
    pub(super) fn send_json(
        &self,
        json: &Json,
        handle_response: impl FnOnce(Field) -> T + 'static,
    ) {
        match self.create_request(json) {
            Ok(request) => self.send(&request, handle_response),
            Err(error) => tracing::error!("cannot send a request: {error:#}"),
        }
    }

    /// Takes one response, and returns its handler's result if it has one. A second server's
    /// response to a request has none.
    pub(super) fn take(&self) -> Option<Option<T>> {
        let (sequence_number, response) = self.0.raw.take()?;
        let handler = self.0.handlers.borrow_mut().remove(&sequence_number);
        Some(handler.map(|handle_response| handle_response(response.root())))
    }
}
