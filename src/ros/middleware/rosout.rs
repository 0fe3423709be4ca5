//! Publishes the log on `/rosout`.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::json;

use super::bulk_publisher::BulkPublisher;
use super::logging;
use super::node::Node;
use super::qos::Qos;
use crate::protocol::DynamicMessage;

/// Publishes each later log line from `node` on `topic`, unless `--disable-rosout-logs` is given.
pub(in crate::ros) fn publish_log(node: &Arc<Node>, topic: &str) -> Result<()> {
    logging::set_logger_name(&node.name.to_qualified());
    if !logging::is_rosout_enabled() {
        return Ok(());
    }
    let qos = Qos { lifespan: Duration::from_secs(10), ..Qos::DEFAULT.with_depth(1000).latched() };
    let mut publisher = BulkPublisher::new(node, topic, "rcl_interfaces/msg/Log", qos)?;
    logging::set_sink(Some(Box::new(move |line| {
        let stamp = DynamicMessage::encode_duration(
            line.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
        );
        let fields = json!({"stamp": stamp, "level": line.severity, "name": line.logger_name, "msg": line.message});
        let mut message = publisher.main.create_message();
        // Logging an error here would recurse.
        _ = (message.root_mut().write_json(&fields))
            .and_then(|()| publisher.publish(&message, line.message.len()));
    })));
    Ok(())
}
