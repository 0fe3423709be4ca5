//! Fetches the occupancy grid for the live view and the recordings.
//!
//! A map may be tens of megabytes, which DDS would receive on the thread that also receives
//! results, and then retain.
//! A short-lived child process therefore receives it, and returns a small image.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, nice, set_parent_process_death_signal};
use tokio::runtime::Handle;

use crate::record::{MapImage, Recorder};
use crate::ros::middleware::convert::from_pose;
use crate::ros::middleware::{Arguments, EventLoop, Node, Qos};
use crate::time::SteadyTime;

/// The environment variable that passes the map's topic to the child process.
pub(in crate::ros) const MAP_TOPIC_VARIABLE: &str = "NAVTREE_FETCH_MAP";
const FETCH_TIMEOUT: Duration = Duration::from_secs(20);
const SEARCH_PERIOD: Duration = Duration::from_millis(500);
/// A new mission fetches the map again if the last fetch is older than this.
const MAX_MAP_AGE: Duration = Duration::from_secs(60);

/// Starts the child process once a map is requested and its topic has a publisher.
pub(super) struct MapFetcher {
    topic: String,
    arguments: Arc<Arguments>,
    background: Handle,
    is_requested: bool,
    next_search: SteadyTime,
}

impl MapFetcher {
    pub(super) fn new(
        topic: &str,
        arguments: &Arc<Arguments>,
        background: &Handle,
    ) -> Result<Self> {
        Ok(Self {
            topic: arguments.resolve(topic)?,
            arguments: arguments.clone(),
            background: background.clone(),
            is_requested: false,
            next_search: SteadyTime::ZERO,
        })
    }

    pub(super) fn request_map(&mut self, now: SteadyTime) {
        self.is_requested |= now >= self.next_search;
    }

    pub(super) fn poll(&mut self, now: SteadyTime, node: &Node, recorder: &Recorder) {
        if !self.is_requested || now < self.next_search {
            return;
        }
        self.is_requested = node.list_publishers(&self.topic).is_empty();
        self.next_search = now + if self.is_requested { SEARCH_PERIOD } else { MAX_MAP_AGE };
        if self.is_requested {
            return;
        }
        let mut command = self.arguments.create_helper_command("navtree_map");
        command.env(MAP_TOPIC_VARIABLE, &self.topic).stdin(Stdio::null());
        let send_map = recorder.create_map_sender();
        self.background.spawn(async move {
            if let Ok(output) = command.output().await
                && let Ok(map) = serde_json::from_slice(&output.stdout)
            {
                send_map(map);
            }
        });
    }
}

/// Runs the child process, which prints the image of the map on `topic` as JSON.
pub(in crate::ros) fn fetch_map(topic: &str) -> Result<u8> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    _ = nice(10);
    let mut event_loop = EventLoop::<Option<MapImage>>::with_main_node("_navtree_map", "/")?;
    event_loop.subscribe(
        topic,
        "nav_msgs/msg/OccupancyGrid",
        Qos::DEFAULT.with_depth(1).latched(),
        |grid| {
            let (info, cells) =
                (grid.get("info"), grid.get("data").bytes().iter().map(|&cell| cell as i8));
            let (width, resolution) = (info.get("width").integer(), info.get("resolution").float());
            [MapImage::new(width, resolution, from_pose(info.get("origin")), cells)]
        },
    )?;
    let deadline = event_loop.now() + FETCH_TIMEOUT;
    let map = loop {
        ensure!(event_loop.now() < deadline, "received no map on {topic} within {FETCH_TIMEOUT:?}");
        event_loop.wait(deadline);
        if let Some(map) = event_loop.take() {
            break map;
        }
    };
    println!("{}", serde_json::to_string(&map.context("the map is empty")?)?);
    Ok(0)
}
