//! The recorder's worker thread, which feeds the sink and writes the files.

use std::io;
use std::time::{Duration, Instant};

use super::message::WorkerMessage;
use crate::protocol::Level;
use crate::record::{
    MapImage, MissionTime, Outline, RecordingDirectory, Setup, StateUpdate, UpdateSink, Writer,
};

/// The longest interval between flushes, which bounds the data lost if the process is killed.
const FLUSH_PERIOD: Duration = Duration::from_secs(1);
/// The delay between a failed write and the attempt to open a new file.
const RETRY_PERIOD: Duration = Duration::from_secs(60);

pub(super) struct RecorderWorker {
    robot: String,
    directory: Option<RecordingDirectory>,
    sink: Box<dyn UpdateSink>,
    log: fn(Level, &str),
    map: Option<MapImage>,
    /// The outline of the running mission.
    outline: Option<Outline>,
    elapsed: MissionTime,
    file: Option<Writer>,
    /// The name of the open file, while the mission's files hold every step so far.
    replayable_file_name: Option<String>,
    /// The total size of the mission's closed files.
    mission_bytes: u64,
    rotation_size: u64,
    /// When to flush the file or, if there is none, to try to open one.
    flush_deadline: Instant,
}

impl RecorderWorker {
    pub(super) fn new(
        robot: String,
        directory: Option<RecordingDirectory>,
        sink: Box<dyn UpdateSink>,
        log: fn(Level, &str),
    ) -> Self {
        let (elapsed, flush_deadline) = (MissionTime::ZERO, Instant::now());
        Self {
            robot,
            directory,
            sink,
            log,
            map: None,
            outline: None,
            elapsed,
            file: None,
            replayable_file_name: None,
            mission_bytes: 0,
            rotation_size: 0,
            flush_deadline,
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.outline.is_none()
    }

    pub(super) fn handle_message(&mut self, message: WorkerMessage) {
        match message {
            WorkerMessage::Begin(now, time, request) => {
                let outline = Outline::new(&request.program.instantiate(), time);
                let (robot, mission_id) = (self.robot.clone(), request.submission_id.clone());
                let outline = Outline { robot, mission_id, ..outline };
                self.close_file();
                (self.replayable_file_name, self.mission_bytes) = (None, 0);
                self.sink.prepare_mission(&request);
                self.sink.begin_mission(&outline, time.elapsed().unwrap_or_default());
                (self.outline, self.elapsed) = (Some(outline), MissionTime::ZERO);
                self.open_file(Some(&Setup::from_request(now, &request)));
                self.publish_map();
            }
            WorkerMessage::Step(elapsed, step) => {
                self.elapsed = elapsed;
                // A step and the updates that it causes are in one file.
                self.rotate_file_if_full();
                if self.replayable_file_name.is_some() {
                    self.write_to_file(|file| file.write_encoded_step(elapsed, &step));
                }
            }
            WorkerMessage::Update(elapsed, update) => self.publish_update(elapsed, update),
            WorkerMessage::Gap => {
                (self.log)(
                    Level::Warn,
                    "the recorder's queue is full and steps are dropped, so a replay will end here",
                );
                self.replayable_file_name = None;
                self.close_file();
                self.open_file(None);
            }
            WorkerMessage::Map(map) => {
                if self.map.replace(map) != self.map && !self.is_idle() {
                    self.publish_map();
                }
            }
            WorkerMessage::Executor(update) => self.sink.update_executor(&update),
            WorkerMessage::Shutdown => {}
        }
    }

    pub(super) fn flush_if_due(&mut self) {
        if Instant::now() < self.flush_deadline || self.is_idle() {
            return;
        }
        self.flush_deadline = Instant::now() + FLUSH_PERIOD;
        match self.file {
            Some(_) => self.write_to_file(Writer::flush),
            None => self.open_file(None),
        }
    }

    pub(super) fn shut_down(mut self) {
        self.close_file();
        self.sink.wait_for_clients();
    }

    fn close_file(&mut self) {
        let (Some(file), Some(directory)) = (self.file.take(), &mut self.directory) else { return };
        match file.finish() {
            Ok(size) => {
                directory.add_file_size(size);
                self.mission_bytes += size;
            }
            Err(error) => self.handle_write_error(&error),
        }
    }

    fn publish_map(&mut self) {
        if let Some(map) = self.map.clone() {
            self.publish_update(self.elapsed, StateUpdate::Map(map));
        }
    }

    fn publish_update(&mut self, elapsed: MissionTime, update: StateUpdate) {
        self.elapsed = elapsed;
        if self.replayable_file_name.is_none() {
            self.rotate_file_if_full();
        }
        self.sink.add_update(elapsed, &update);
        if let StateUpdate::End(_) = update {
            self.outline = None;
        } else if let StateUpdate::Log { .. } = update {
            self.flush_deadline =
                if self.file.is_some() { Instant::now() } else { self.flush_deadline };
        }
        self.write_to_file(|file| file.write_update(elapsed, &update));
        if self.is_idle() {
            self.close_file();
        }
    }

    fn write_to_file(&mut self, write: impl FnOnce(&mut Writer) -> io::Result<()>) {
        if let Some(Err(error)) = self.file.as_mut().map(write) {
            self.handle_write_error(&error);
        }
    }

    /// Continues in a new file if the open one has reached the rotation size.
    fn rotate_file_if_full(&mut self) {
        if self.file.as_ref().is_none_or(|file| file.size() < self.rotation_size) {
            return;
        }
        self.close_file();
        let max_bytes = self.directory.as_ref().map_or(0, RecordingDirectory::max_replayable_bytes);
        if self.mission_bytes > max_bytes && self.replayable_file_name.take().is_some() {
            let warning = "the mission nearly fills `record_megabytes`, so its further files have no \
                           steps, and a replay will end here";
            (self.log)(Level::Warn, warning);
        }
        self.open_file(None);
    }

    fn open_file(&mut self, setup: Option<&Setup>) {
        let (Some(directory), Some(outline)) = (&mut self.directory, &mut self.outline) else {
            return;
        };
        outline.previous_file = self.replayable_file_name.take();
        let records_steps = setup.is_some() || outline.previous_file.is_some();
        let opened = directory.create_file(&outline.title).and_then(|(file, path)| {
            let writer = Writer::new(file, outline, setup);
            let mut writer = writer.inspect_err(|_| _ = std::fs::remove_file(&path))?;
            self.sink
                .create_snapshot()
                .iter()
                .try_for_each(|update| writer.write_update(self.elapsed, update))?;
            Ok((writer, path))
        });
        match opened {
            Ok((writer, path)) => {
                (self.log)(Level::Info, &format!("recording to {}", path.display()));
                // If the outline alone exceeds the rotation size, this avoids one file per message.
                self.rotation_size = directory.rotation_size().max(2 * writer.size());
                self.file = Some(writer);
                let name = path.file_name().filter(|_| records_steps);
                self.replayable_file_name = name.map(|name| name.to_string_lossy().into());
                self.flush_deadline = Instant::now();
            }
            Err(error) => self.handle_write_error(&error),
        }
    }

    fn handle_write_error(&mut self, error: &io::Error) {
        (self.file, self.flush_deadline) = (None, Instant::now() + RETRY_PERIOD);
        self.replayable_file_name = None;
        let Some(directory) = &mut self.directory else { return };
        directory.add_file_size(u64::MAX);
        let path = &directory.path;
        let warning = format!("cannot record in {}: {error}; missions continue", path.display());
        (self.log)(Level::Warn, &warning);
    }
}
