//! A run's recordings and reports.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::args::Args;
use crate::cli::error::Error;
use crate::dispatch::MissionRequest;
use crate::engine::Tree;
use crate::mission::Mission;
use crate::protocol::{Command, Event};
use crate::record::{MapImage, MissionTime, Observer, Outline, Setup, StateUpdate, Step, Writer};
use crate::sim::{Simulation, StepObserver};
use crate::time::SteadyTime;
use crate::view::Report;

/// Writes the outputs of `--record` and `--report`. A queue gets numbered ones for each mission.
pub(super) struct Artifacts<'a> {
    args: &'a Args,
    map: Option<StateUpdate>,
    start_time: SystemTime,
    current: Option<MissionFiles>,
    mission_count: usize,
    first_error: Option<Error>,
}

struct MissionFiles {
    /// On the simulation's clock.
    start_time: Duration,
    observer: Observer,
    /// A failed write replaces the writer with its error.
    recording: Option<(PathBuf, io::Result<Writer>)>,
    report: Option<(PathBuf, Report)>,
}

impl<'a> Artifacts<'a> {
    /// Returns `None` if neither `--record` nor `--report` is given.
    pub(super) fn start(simulation: &Simulation, args: &'a Args) -> Option<Self> {
        args.record.as_ref().or(args.report.as_ref())?;
        let map = &simulation.scenario().map;
        let cells = map.cells.iter().map(|&cell| cell as i8);
        let mut artifacts = Self {
            args,
            map: MapImage::new(map.width, map.resolution, map.origin, cells).map(StateUpdate::Map),
            start_time: SystemTime::now(),
            current: None,
            mission_count: 0,
            first_error: None,
        };
        if !simulation.is_serving() {
            let (program, settings) = simulation.program_and_settings();
            let seed = args.seed.into();
            let setup = Setup::new(SteadyTime::ZERO, program, settings, program.endpoints(), seed);
            artifacts.open_files(
                Duration::ZERO,
                &setup,
                &program.instantiate(),
                None,
                Path::to_owned,
            );
        }
        Some(artifacts)
    }

    pub(super) fn finish(mut self) -> Result<(), Error> {
        self.close_files();
        self.first_error.map_or(Ok(()), Err)
    }

    /// Opens the outputs of a mission. `map_path` turns an argument into its file's path.
    fn open_files(
        &mut self,
        now: Duration,
        setup: &Setup,
        tree: &Tree,
        mission_id: Option<String>,
        map_path: impl Fn(&Path) -> PathBuf,
    ) {
        let outline = Outline { mission_id, ..Outline::new(tree, self.start_time + now) };
        let open = |path: &Path| Writer::new(File::create(path)?, &outline, Some(setup));
        let [recording, report] =
            [&self.args.record, &self.args.report].map(|path| path.as_deref().map(&map_path));
        let files = self.current.insert(MissionFiles {
            start_time: now,
            observer: Observer::new(tree),
            recording: recording.map(|path| (path.clone(), open(&path))),
            report: report.map(|path| (path, Report::new(&outline))),
        });
        self.map.iter().for_each(|map| files.add_update(MissionTime::ZERO, map));
    }

    fn close_files(&mut self) {
        if let Some(Err(error)) = self.current.take().map(MissionFiles::finish) {
            self.first_error.get_or_insert(error);
        }
    }
}

/// Returns `run.007.mcap` for `run.mcap` and 7.
fn insert_number(path: &Path, number: usize) -> PathBuf {
    let extension = path.extension().unwrap_or_default();
    path.with_extension(format!("{number:03}")).with_added_extension(extension)
}

impl MissionFiles {
    fn finish(self) -> Result<(), Error> {
        if let Some((path, writer)) = self.recording {
            writer.and_then(Writer::finish).map_err(|error| Error::File(path, error))?;
        }
        if let Some((path, report)) = self.report {
            fs::write(&path, report.into_html()).map_err(|error| Error::File(path, error))?;
        }
        Ok(())
    }

    fn add_update(&mut self, elapsed: MissionTime, update: &StateUpdate) {
        self.write_recording(|writer| writer.write_update(elapsed, update));
        if let Some((_, report)) = &mut self.report {
            report.add_update(elapsed, update);
        }
    }

    fn write_recording(&mut self, write: impl FnOnce(&mut Writer) -> io::Result<()>) {
        if let Some((_, result)) = &mut self.recording
            && let Ok(writer) = result
            && let Err(error) = write(writer)
        {
            *result = Err(error);
        }
    }
}

impl StepObserver for Artifacts<'_> {
    fn begin_mission(&mut self, now: Duration, request: &MissionRequest, mission: &Mission) {
        self.close_files();
        self.mission_count += 1;
        let (setup, number) =
            (Setup::from_request(SteadyTime::ZERO + now, request), self.mission_count);
        self.open_files(now, &setup, mission.tree(), request.submission_id.clone(), |path| {
            insert_number(path, number)
        });
    }

    fn step(
        &mut self,
        now: Duration,
        event: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    ) {
        let Some(files) = &mut self.current else { return };
        let elapsed = now - files.start_time;
        files.write_recording(|writer| writer.write_step(elapsed, &Step::new(event, commands)));
        let activity: Vec<_> = mission.drain_activity().collect();
        let updates: Vec<_> =
            files.observer.observe_step(elapsed, event, commands, &activity, mission).collect();
        updates.iter().for_each(|update| files.add_update(elapsed, update));
    }
}
