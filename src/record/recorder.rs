//! Writes a node's missions to disk and to the live view, on a worker thread.

mod message;
mod worker;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use super::{
    ExecutorUpdate, MapImage, Observer, RecordingDirectory, Step, UpdateSink, encode_message_pack,
};
use crate::dispatch::MissionRequest;
use crate::engine::{Activity, NodeId};
use crate::mission::Mission;
use crate::protocol::{Command, Event, Level};
use crate::time::SteadyTime;
use message::WorkerMessage;
use worker::RecorderWorker;

/// The worker polls its queue at this interval, so that a step never pays for waking it.
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// The queue's capacity: minutes of a typical mission. A hung disk must not exhaust the memory.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
const TYPICAL_STEP_BYTES: usize = 256;
/// How long shutdown waits for a worker that makes no progress.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// The tick thread's handle to the recorder. None of its methods blocks.
pub struct Recorder {
    queue: MessageQueue,
    worker: JoinHandle<()>,
    records_steps: bool,
    observed: Option<ObservedMission>,
}

struct ObservedMission {
    start_time: SteadyTime,
    observer: Observer,
    /// Messages have been dropped, so a replay could not get past this point.
    has_gap: bool,
}

#[derive(Clone)]
struct MessageQueue {
    sender: mpsc::Sender<WorkerMessage>,
    /// The total [`WorkerMessage::estimate_size`] of the queued messages.
    backlog: Arc<AtomicUsize>,
}

impl Recorder {
    /// Starts the worker thread, which writes files to `directory` if there is one, sends updates
    /// to `sink`, and logs through `log`. `robot` is the name in each outline.
    pub fn start(
        robot: String,
        directory: Option<RecordingDirectory>,
        sink: impl UpdateSink,
        log: fn(Level, &str),
    ) -> Self {
        let (sender, receiver) = mpsc::channel();
        let (queue, records_steps) =
            (MessageQueue { sender, backlog: Arc::default() }, directory.is_some());
        let backlog = queue.backlog.clone();
        let worker = thread::spawn(move || {
            let mut worker = RecorderWorker::new(robot, directory, Box::new(sink), log);
            loop {
                for message in receiver.try_iter() {
                    backlog.fetch_sub(message.estimate_size(), Ordering::Relaxed);
                    if let WorkerMessage::Shutdown = message {
                        return worker.shut_down();
                    }
                    worker.handle_message(message);
                }
                worker.flush_if_due();
                if worker.is_idle() { thread::park() } else { thread::park_timeout(POLL_PERIOD) }
            }
        });
        Self { queue, worker, records_steps, observed: None }
    }

    /// Starts recording `mission`. Call it before the mission's first event.
    pub fn begin_mission(&mut self, now: SteadyTime, request: &MissionRequest, mission: &Mission) {
        self.observed = self.queue.has_capacity().then(|| {
            self.queue.send(WorkerMessage::Begin(
                now,
                SystemTime::now(),
                Box::new(request.clone()),
            ));
            self.worker.thread().unpark();
            ObservedMission {
                start_time: now,
                observer: Observer::new(mission.tree()),
                has_gap: false,
            }
        });
    }

    /// Records a step of `mission`, after its `commands` have been executed.
    pub fn record_step(
        &mut self,
        now: SteadyTime,
        event: Option<&Event>,
        commands: &[Command],
        activity: &[(NodeId, Activity)],
        mission: &mut Mission,
    ) {
        let Some(observed) = &mut self.observed else { return };
        let (elapsed, is_finished) = (now - observed.start_time, mission.summary().is_some());
        let has_capacity = self.queue.has_capacity() || is_finished;
        if !has_capacity && !std::mem::replace(&mut observed.has_gap, true) {
            self.queue.send(WorkerMessage::Gap);
        }
        if self.records_steps && !observed.has_gap {
            // The encoding is many times smaller than a message's fields, and its size is exact.
            let mut bytes = Vec::with_capacity(TYPICAL_STEP_BYTES);
            encode_message_pack(&Step::new(event, commands), &mut bytes);
            self.queue.send(WorkerMessage::Step(elapsed, bytes));
        }
        let updates = observed.observer.observe_step(elapsed, event, commands, activity, mission);
        updates
            .filter(|_| has_capacity)
            .for_each(|update| self.queue.send(WorkerMessage::Update(elapsed, update)));
        if is_finished {
            self.observed = None;
        }
    }

    /// Passes `update` to the sink.
    pub fn update_executor(&self, update: ExecutorUpdate) {
        if self.queue.has_capacity() {
            self.queue.send(WorkerMessage::Executor(update));
            // During a mission, the worker polls.
            if self.observed.is_none() {
                self.worker.thread().unpark();
            }
        }
    }

    /// Returns a function through which any thread can supply the robot's map.
    pub fn create_map_sender(&self) -> impl Fn(MapImage) + Clone + Send + use<> {
        let queue = self.queue.clone();
        move |map| {
            if queue.has_capacity() {
                queue.send(WorkerMessage::Map(map));
            }
        }
    }
}

impl MessageQueue {
    fn has_capacity(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) < MAX_BACKLOG_BYTES
    }

    fn send(&self, message: WorkerMessage) {
        self.backlog.fetch_add(message.estimate_size(), Ordering::Relaxed);
        _ = self.sender.send(message);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.queue.send(WorkerMessage::Shutdown);
        self.worker.thread().unpark();
        let (mut backlog, mut last_progress) = (usize::MAX, Instant::now());
        while !self.worker.is_finished() && last_progress.elapsed() < SHUTDOWN_TIMEOUT {
            thread::sleep(Duration::from_millis(1));
            let remaining = self.queue.backlog.load(Ordering::Relaxed);
            if std::mem::replace(&mut backlog, remaining) != remaining {
                last_progress = Instant::now();
            }
        }
    }
}
