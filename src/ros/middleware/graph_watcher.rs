//! The thread that runs graph queries whenever the graph changes. They take milliseconds on a large
//! graph, so the ticking thread only receives their results.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::node::Node;

const MIN_SCAN_INTERVAL: Duration = Duration::from_millis(4);
const MAX_SCAN_INTERVAL: Duration = Duration::from_millis(200);
/// Limits the share of a core that a graph that changes all the time can cost.
const IDLE_TIME_PER_SCAN_TIME: u32 = 9;
/// Observers also run after this long with no change, to retry what has failed.
const RETRY_PERIOD: Duration = Duration::from_secs(10);

pub(super) type GraphObserver = Box<dyn FnMut(&Arc<Node>) + Send>;

pub(super) struct GraphWatcher {
    node: Arc<Node>,
    /// `None` only during `drop`.
    running: Option<(Sender<GraphObserver>, JoinHandle<()>)>,
}

impl GraphWatcher {
    /// Only one may exist for each DDS participant.
    pub(super) fn start(node: &Arc<Node>) -> Self {
        let ((sender, receiver), thread_node) = (channel(), node.clone());
        let thread = thread::spawn(move || run_observers(&thread_node, &receiver));
        Self { node: node.clone(), running: Some((sender, thread)) }
    }

    pub(super) fn add(&self, observer: GraphObserver) {
        _ = self.running.as_ref().map(|(sender, _)| sender.send(observer));
        self.node.request_graph_scan();
    }
}

impl Drop for GraphWatcher {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            self.node.request_graph_scan();
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}

fn run_observers(node: &Arc<Node>, new_observers: &Receiver<GraphObserver>) {
    let mut observers = Vec::new();
    loop {
        match new_observers.try_recv() {
            Ok(observer) => observers.push(observer),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                let start = Instant::now();
                observers.iter_mut().for_each(|observe| observe(node));
                let idle_time = start.elapsed() * IDLE_TIME_PER_SCAN_TIME;
                thread::park_timeout(idle_time.clamp(MIN_SCAN_INTERVAL, MAX_SCAN_INTERVAL));
                if let Err(error) = node.wait_for_graph_change(RETRY_PERIOD) {
                    tracing::debug!("cannot wait for a graph change: {error:#}");
                }
            }
        }
    }
}
