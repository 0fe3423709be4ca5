//! Runs a trace's leaves in Python, between its ticks.

use std::io::{self, Write};
use std::time::Duration;

use crate::engine::Tree;
use crate::protocol::CommandQueue;
use crate::python::{HostOutput, LockstepHost};
use crate::robot::Robot;
use crate::time::TreeTime;

/// Independent of `--period`, so that each tick gets the result of the previous tick's call.
const READING_AGE_PER_TICK: Duration = Duration::from_millis(5);

pub(super) struct TracePython {
    host: LockstepHost,
    commands: CommandQueue,
}

impl TracePython {
    /// Returns `None` if `tree` has no leaf in Python.
    pub(super) fn start(tree: &Tree, robot: &mut Robot) -> Option<Self> {
        robot.python.open(tree.python_code()?.clone(), tree.places());
        let host = LockstepHost::new(robot.settings.clone(), 0);
        Some(Self { host, commands: CommandQueue::default() })
    }

    /// Runs the calls of the last tick, and gives `robot` their results for the tick at `now`.
    /// Returns an error if the process cannot import the code.
    pub(super) fn advance(&mut self, now: TreeTime, robot: &mut Robot) -> Result<(), String> {
        self.send_commands(robot);
        handle_outputs(self.host.advance(now.elapsed()), robot);
        robot.python.now = robot.python.now + READING_AGE_PER_TICK;
        robot.python.check_ready().map(drop)
    }

    pub(super) fn finish(mut self, now: TreeTime, robot: &mut Robot) {
        robot.python.close();
        self.send_commands(robot);
        handle_outputs(self.host.finish(now.elapsed()), robot);
    }

    fn send_commands(&mut self, robot: &mut Robot) {
        robot.python.step(&mut self.commands);
        std::iter::from_fn(|| self.commands.pop()).for_each(|command| self.host.send(&command));
    }
}

fn handle_outputs(outputs: Vec<HostOutput>, robot: &mut Robot) {
    for output in outputs {
        match output {
            HostOutput::Event(event) => robot.python.handle(event),
            HostOutput::Log(level, line) => _ = writeln!(io::stderr(), "{}: {line}", level.name()),
        }
    }
}
