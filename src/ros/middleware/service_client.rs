//! The calls that leaves make.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::client::Client;
use super::convert::write_path;
use super::message::{Field, Shape};
use super::nav2::PayloadReader;
use crate::protocol::{CallId, Endpoint, Event, Request, Response};

/// Fails, and sends nothing, if `request` does not match its message type.
pub(super) fn call_service(
    client: &Client<Event>,
    endpoint: &Endpoint<()>,
    id: CallId,
    request: &Request,
) -> Result<()> {
    let mut message = client.create_request(match request {
        Request::Declared(_, fields) | Request::DeclaredWithPath(_, fields, _) => fields.json(),
        Request::IsPathValid(_) | Request::ClearCostmap(_) => &Json::Null,
    })?;
    if let Request::IsPathValid(path) | Request::DeclaredWithPath(.., path) = request {
        write_path(message.root_mut().get("path"), path)?;
    }
    if let Request::IsPathValid(_) = request {
        client.send(&message, move |reply| Event::Response {
            id,
            response: read_path_validity(reply),
        });
    } else {
        let selection = endpoint.selected_fields.clone();
        client.send(&message, move |reply| {
            let payload =
                PayloadReader::without_path(reply.shape(), selection.as_ref()).read(reply);
            Event::Response { id, response: Response::Fields(payload.fields) }
        });
    }
    Ok(())
}

/// From Lyrical on, `success` is false if the planner could not check the path.
fn read_path_validity(reply: Field) -> Response {
    let success = reply.get("success");
    match matches!(success.shape(), Shape::Missing) || success.is_true() {
        true => Response::PathValid(reply.get("is_valid").is_true()),
        false => Response::Fields(json!({"success": false}).into()),
    }
}
