//! Runs a scenario on a serving node, and keeps what its clients and its servers saw.

use std::fs;
use std::time::Duration;

use navtree::dispatch::scheduler::{MissionStatus, SubmissionState};
use navtree::protocol::Goal;
use navtree::settings::Settings;
use navtree::sim::{Scenario, Simulation, SimulationEvent};
use navtree::{Options, literal::Places};
use tempfile::TempDir;

/// Two drives, each followed by a grasp that is not repeatable. `tag` identifies the mission.
const ORDER: &str = r#"<Sequence>
  <NavigateToPose goal="{first}"/>
  <ForceSuccess><ExecuteGrasp position="{tag}" max_effort="1"/></ForceSuccess>
  <NavigateToPose goal="{second}"/>
  <ForceSuccess><ExecuteGrasp position="{tag}" max_effort="3"/></ForceSuccess>
  <Script code="answer := 2 * tag"/>
</Sequence>"#;
const OTHER_TREES: [(&str, &str); 5] = [
    ("limited.xml", r#"<Timeout msec="{limit}"><NavigateToPose goal="3;1"/></Timeout>"#),
    ("receipt.xml", r#"<Script code="receipt := 'no ' .. order .. '-' .. item; copy := code"/>"#),
    (
        "idle.xml",
        r#"<Sequence><NavigateToPose goal="2;-0.5"/><NavigateToPose goal="0;-0.5"/></Sequence>"#,
    ),
    ("failing.xml", r#"<Timeout msec="1s"><NavigateToPose name="Far" goal="3;1"/></Timeout>"#),
    ("timed.xml", r#"<Timeout msec="10s"><Sleep msec="1h"/></Timeout>"#),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Observation {
    /// The goal of a step of `ORDER`, from 0 to 3.
    Step {
        tag: usize,
        index: usize,
    },
    OtherGoal,
    Status(Box<MissionStatus>),
    Motion,
    Log(String),
}

pub(crate) struct History {
    pub(crate) observations: Vec<(f64, Observation)>,
    pub(crate) exit_code: u8,
}

/// Formats a scenario's mission `m<tag>` that runs `ORDER`, with the further `keys`.
pub(crate) fn format_order(tag: usize, keys: &str) -> String {
    let offset = tag as f64 / 1000.0;
    format!(
        "{{id: m{tag}, inputs: {{tag: {tag}, first: [{}, -1], second: [{offset}, -1]}}, {keys}}}",
        2.0 + offset
    )
}

/// `settings.idle_tree` may be `idle`.
pub(crate) fn run_scenario(scenario: &str, settings: Settings, seed: u64) -> History {
    let directory = TempDir::new().unwrap();
    for (name, text) in OTHER_TREES.into_iter().chain([("order.xml", ORDER)]) {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let options = Options {
        tree_directories: vec![directory.path().into()],
        places: Places::parse("places: {lab: 2;-1}", "places.yaml").unwrap(),
        ..Options::default()
    };
    let scenario = Scenario::parse(scenario, "scenario.yaml".as_ref()).unwrap();
    let (file, time_limit) = (directory.path().join("order.xml"), Duration::from_secs(400));
    let simulation = Simulation::load(&file, &options, settings, scenario, time_limit).unwrap();
    let mut observations = Vec::new();
    let run = simulation.run(seed, |time, event| {
        let observation = match event {
            SimulationEvent::GoalSent(_, goal) => identify_goal(goal),
            SimulationEvent::MissionStatus(status) => Observation::Status(status.clone().into()),
            SimulationEvent::PoseChanged(_) => Observation::Motion,
            SimulationEvent::Log(_, line) => Observation::Log(line.into()),
            _ => return,
        };
        observations.push((time.as_secs_f64(), observation));
    });
    History { observations, exit_code: run.summary.exit_code() }
}

fn identify_goal(goal: &Goal) -> Observation {
    match (goal, goal.destination()) {
        (Goal::Declared(_, fields), _) => {
            let read = |name| fields.json()["command"][name].as_f64().unwrap() as usize;
            Observation::Step { tag: read("position"), index: read("max_effort") }
        }
        (_, Some(pose)) if pose.y == -1.0 => Observation::Step {
            tag: (pose.x.fract() * 1000.0).round() as usize,
            index: if pose.x >= 2.0 { 0 } else { 2 },
        },
        _ => Observation::OtherGoal,
    }
}

impl History {
    /// Returns the time, the tag and the index of each step's goal.
    pub(crate) fn list_steps(&self) -> impl Iterator<Item = (f64, usize, usize)> {
        self.observations.iter().filter_map(|(time, observation)| match observation {
            Observation::Step { tag, index } => Some((*time, *tag, *index)),
            _ => None,
        })
    }

    pub(crate) fn format_steps(&self) -> String {
        self.list_steps()
            .map(|(_, tag, index)| format!("{tag}.{index}"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub(crate) fn list_statuses(&self, id: &str) -> Vec<(f64, &MissionStatus)> {
        let statuses =
            self.observations.iter().filter_map(|(time, observation)| match observation {
                Observation::Status(status) if status.id == id => Some((*time, &**status)),
                _ => None,
            });
        statuses.collect()
    }

    /// Returns the states of the mission `id`, without repetitions.
    pub(crate) fn list_states(&self, id: &str) -> Vec<SubmissionState> {
        let mut states: Vec<_> =
            self.list_statuses(id).iter().map(|(_, status)| status.state).collect();
        states.dedup();
        states
    }

    pub(crate) fn get_last_status(&self, id: &str) -> &MissionStatus {
        self.list_statuses(id).last().unwrap().1
    }

    pub(crate) fn format_log(&self) -> String {
        let lines = self.observations.iter().filter_map(|(time, observation)| match observation {
            Observation::Log(line) => Some(format!("{time:8.3} {line}\n")),
            _ => None,
        });
        lines.collect()
    }

    pub(crate) fn list_log_times(&self, text: &str) -> Vec<f64> {
        let lines = self
            .observations
            .iter()
            .filter(|(_, it)| matches!(it, Observation::Log(line) if line.contains(text)));
        lines.map(|(time, _)| *time).collect()
    }

    /// Returns whether the robot moves, or gets a goal, between `start` and `end`.
    pub(crate) fn is_active(&self, start: f64, end: f64) -> bool {
        self.observations.iter().any(|(time, observation)| {
            start < *time
                && *time < end
                && !matches!(observation, Observation::Log(_) | Observation::Status(_))
        })
    }
}
