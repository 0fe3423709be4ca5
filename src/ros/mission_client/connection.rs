//! Sends requests on a node's mission topics, and waits for the statuses that answer them.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::dispatch::scheduler::{MissionStatus, STATUS_HISTORY_DEPTH};
use crate::ros::middleware::{EventLoop, MainLoop, Publisher, Qos, STRING_TYPE};
use crate::ros::mission_topics;
use crate::time::SteadyTime;

const DISCOVERY_POLL_PERIOD: Duration = Duration::from_millis(5);
/// A request is lost if either side has not yet discovered the other. Each is idempotent, so it is
/// repeated at intervals that double from this.
const FIRST_RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// After this long with no status, a waiting client asks for it: it may have missed one.
const STATUS_REQUEST_INTERVAL: Duration = Duration::from_secs(15);
/// The history is complete once no status has come for this long.
const HISTORY_QUIET_TIME: Duration = Duration::from_millis(700);

pub(super) struct Connection {
    event_loop: MainLoop<MissionStatus>,
    node: String,
    requests: Publisher,
    status_requests: Publisher,
    timeout: Duration,
}

impl Connection {
    /// Waits until `node` subscribes to its `topic`.
    pub(super) fn open(node: &str, topic: &str, timeout: Duration) -> Result<Self> {
        let node = format!("/{}", node.trim_matches('/'));
        let name = format!("_navtree_mission_{}", std::process::id());
        let mut event_loop = EventLoop::with_main_node(&name, "/")?;
        let mut publish = |topic| {
            event_loop.create_publisher(&format!("{node}/{topic}"), STRING_TYPE, Qos::DEFAULT)
        };
        let (requests, status_requests) =
            (publish(topic)?, publish(mission_topics::STATUS_REQUEST)?);
        let deadline = event_loop.now() + timeout;
        while requests.count_subscriptions() == 0 {
            ensure!(
                event_loop.now() < deadline,
                "no node subscribes to {node}/{topic} after {timeout:?}; check `--node`, and that it has serve:=true"
            );
            std::thread::sleep(DISCOVERY_POLL_PERIOD);
        }
        Ok(Self { event_loop, node, requests, status_requests, timeout })
    }

    /// Sends `text`, and returns the next status of the mission `id`.
    pub(super) fn request(&mut self, text: &str, id: &str) -> Result<MissionStatus> {
        self.request_until(text, id, |_| true)
    }

    /// Sends `text` until the mission `id` has a status that satisfies `is_answer`.
    pub(super) fn request_until(
        &mut self,
        text: &str,
        id: &str,
        is_answer: impl Fn(&MissionStatus) -> bool,
    ) -> Result<MissionStatus> {
        // The history may have the rejection of an earlier request with this id.
        self.subscribe(Qos::DEFAULT.with_depth(STATUS_HISTORY_DEPTH))?;
        let (deadline, mut interval) = (self.event_loop.now() + self.timeout, FIRST_RETRY_INTERVAL);
        while self.event_loop.now() < deadline {
            self.requests.publish_json(&json!({"data": text}))?;
            let retry_time = deadline.min(self.event_loop.now() + interval);
            if let Some(status) =
                self.receive(retry_time, |status| status.id == id && is_answer(status))
            {
                return Ok(status);
            }
            interval *= 2;
        }
        bail!("{} has not answered for the mission `{id}` within {:?}", self.node, self.timeout)
    }

    /// Waits for a state other than that of `status`, also through a restart of the node.
    pub(super) fn wait_for_change(&mut self, status: &MissionStatus) -> Result<MissionStatus> {
        loop {
            let deadline = self.event_loop.now() + STATUS_REQUEST_INTERVAL;
            match self.receive(deadline, |next| next.id == status.id && next.state != status.state)
            {
                Some(next) => return Ok(next),
                None => self.status_requests.publish_json(&json!({"data": status.id}))?,
            }
        }
    }

    /// Returns the last status of each mission in the topic's history, by time of submission.
    pub(super) fn read_history(&mut self) -> Result<Vec<MissionStatus>> {
        self.subscribe(mission_topics::STATUS_QOS)?;
        let (mut statuses, deadline) =
            (Vec::<MissionStatus>::new(), self.event_loop.now() + self.timeout);
        while let Some(status) =
            self.receive(deadline.min(self.event_loop.now() + HISTORY_QUIET_TIME), |_| true)
        {
            statuses.retain(|earlier| earlier.id != status.id);
            statuses.push(status);
        }
        statuses.sort_by(|first, second| first.submitted_at.total_cmp(&second.submitted_at));
        Ok(statuses)
    }

    fn subscribe(&mut self, qos: Qos) -> Result<()> {
        let topic = format!("{}/{}", self.node, mission_topics::STATUS);
        self.event_loop.subscribe(&topic, STRING_TYPE, qos, |message| {
            serde_json::from_str::<MissionStatus>(&message.get("data").string())
        })?;
        Ok(())
    }

    fn receive(
        &mut self,
        deadline: SteadyTime,
        is_selected: impl Fn(&MissionStatus) -> bool,
    ) -> Option<MissionStatus> {
        while self.event_loop.now() < deadline {
            if let Some(status) = std::iter::from_fn(|| self.event_loop.take()).find(&is_selected) {
                return Some(status);
            }
            self.event_loop.wait(deadline);
        }
        None
    }
}
