//! An executor that runs one mission through the shipped dispatcher.

use std::mem;

use navtree::dispatch::{Dispatcher, Driver, MissionRequest};
use navtree::mission::{Mission, Summary};
use navtree::protocol::{Action, Command, Event, GoalId, GoalResult};
use navtree::python::{HostOutput, LockstepHost};
use navtree::time::SteadyTime;

pub(super) struct Executor {
    pub(super) client: usize,
    dispatcher: Dispatcher,
    output: Output,
    python: LockstepHost,
}

#[derive(Default)]
struct Output {
    commands: Vec<Command>,
    python_commands: Vec<Command>,
    summary: Option<Summary>,
}

impl Executor {
    pub(super) fn start(
        now: SteadyTime,
        client: usize,
        orphaned_goals: Vec<(Action, GoalId)>,
        order: MissionRequest,
    ) -> Self {
        let (mut dispatcher, mut output) = (Dispatcher::new(orphaned_goals), Output::default());
        let python = LockstepHost::new(order.settings.clone(), order.seed as u64);
        dispatcher.submit(now, order, &mut output);
        let mut executor = Self { client, dispatcher, output, python };
        executor.run_python(now);
        executor
    }

    pub(super) fn handle(&mut self, now: SteadyTime, event: Event) {
        match event {
            Event::Pause => self.dispatcher.set_paused(now, true, &mut self.output),
            Event::Resume => self.dispatcher.set_paused(now, false, &mut self.output),
            event => self.dispatcher.handle(now, event, &mut self.output),
        }
        self.run_python(now);
    }

    pub(super) fn advance(&mut self, now: SteadyTime) {
        self.dispatcher.advance(now, &mut self.output);
        self.run_python(now);
    }

    /// Exchanges messages with the leaves in Python until neither side has more.
    fn run_python(&mut self, now: SteadyTime) {
        loop {
            self.output.python_commands.drain(..).for_each(|command| self.python.send(&command));
            if self.python.next_wake() > now.elapsed() {
                return;
            }
            for output in self.python.advance(now.elapsed()) {
                match output {
                    HostOutput::Log(level, line) => {
                        self.output.commands.push(Command::Log(level, line))
                    }
                    HostOutput::Event(event) => {
                        self.dispatcher.handle(now, Event::Python(event.into()), &mut self.output);
                    }
                }
            }
        }
    }

    pub(super) fn is_stop_pending(&self) -> bool {
        self.dispatcher.is_stop_pending()
    }

    pub(super) fn next_wake(&self) -> SteadyTime {
        self.dispatcher.next_wake().min(SteadyTime::ZERO + self.python.next_wake())
    }

    /// Returns the commands since the last call, and the summary once the mission has ended.
    pub(super) fn take_output(&mut self) -> (Vec<Command>, Option<Summary>) {
        (mem::take(&mut self.output.commands), self.output.summary.take())
    }
}

impl Driver for Output {
    fn begin_mission(&mut self, _: SteadyTime, _: &MissionRequest, _: &Mission) {}

    fn handle_step(
        &mut self,
        _: SteadyTime,
        _: Option<&Event>,
        commands: &[Command],
        mission: &mut Mission,
    ) {
        mission.drain_activity().for_each(drop);
        for command in commands.iter().cloned() {
            match command {
                Command::Python(_) => self.python_commands.push(command),
                _ => self.commands.push(command),
            }
        }
    }

    fn finish_mission(&mut self, summary: &Summary) {
        self.summary = Some(summary.clone());
    }

    fn send_goal_result(&mut self, id: GoalId, _: GoalResult) {
        panic!("goal {id} has a result, but the mission has no client");
    }
}
