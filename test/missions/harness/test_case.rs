//! A test case: a tree, a scenario, and the fault to inject into the executor.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use navtree::Options;
use navtree::engine::NodeType;
use navtree::literal::Places;
use navtree::nodes::declared::{Declarations, InterfaceTypes, NodesOrigin};
use navtree::protocol::Event;
use navtree::python::describe_python_files;
use navtree::settings::Settings;
use navtree::sim::Scenario;

use super::{Clock, ClockChange, History};

/// The built-in map without obstacles. The odometry frame is offset from the map frame.
static EMPTY_MAP_SCENARIO: LazyLock<Scenario> =
    LazyLock::new(|| parse_scenario("odom_origin: 1;2;90deg"));

pub(crate) struct TestCase {
    pub(crate) xml: String,
    pub(crate) options: Options,
    pub(crate) settings: Settings,
    pub(crate) scenario: Scenario,
    pub(crate) executor_fault: Option<(Duration, ExecutorFault)>,
    /// If set, `use_sim_time` is enabled.
    pub(crate) clock: Option<Clock>,
    /// Whether the driver detects a server restart. DDS discovery does not always report one.
    pub(crate) detects_restarts: bool,
    pub(crate) seed: u64,
    /// Events to inject into the executor, in addition to the robot's.
    pub(crate) scheduled_events: Vec<(Duration, Event)>,
    /// May modify an event from the robot. Returns whether the event is delivered.
    pub(crate) filter: fn(Duration, &mut Event) -> bool,
}

/// A fault to inject into the executor process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExecutorFault {
    /// Sends SIGINT, and SIGTERM after this interval.
    Signals(Duration),
    /// Kills the executor, so that the guard intervenes.
    Kill,
    /// Suspends the executor for this duration.
    Freeze(Duration),
    /// Suspends every process and the simulated robot for `duration`, while the steady clock runs.
    /// The guard resumes first, and the executor `executor_delay` later.
    FreezeAll { duration: Duration, executor_delay: Duration },
    /// Kills the executor and its guard, and starts a second executor after this interval.
    KillBoth(Duration),
}

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn parse_scenario(yaml: &str) -> Scenario {
    Scenario::parse(yaml, Path::new("scenario.yaml")).unwrap()
}

/// Returns the node types of the Python file `source`, and of `entries` of a nodes file in YAML.
pub(crate) fn load_python_types(source: &str, entries: &str) -> Vec<&'static NodeType> {
    let directory = tempfile::tempdir().unwrap();
    let paths = ["leaves.py", "nodes.yaml"].map(|name| directory.path().join(name));
    fs::write(&paths[0], source).unwrap();
    fs::write(&paths[1], format!("nodes: {{{entries}}}")).unwrap();
    let describe_python = |files| describe_python_files(files, &Settings::default());
    let origin = NodesOrigin::load(&paths, |_| None::<InterfaceTypes>, describe_python);
    origin.unwrap().options(&[]).unwrap().nodes
}

/// Builder methods. All times are in milliseconds.
impl TestCase {
    pub(crate) fn new(xml: &str) -> Self {
        Self {
            xml: xml.into(),
            options: Options::default(),
            settings: Settings::default(),
            scenario: EMPTY_MAP_SCENARIO.clone(),
            executor_fault: None,
            clock: None,
            detects_restarts: true,
            seed: 1,
            scheduled_events: Vec::new(),
            filter: |_, _| true,
        }
    }

    /// Loads `trees/{name}.xml`, with the shipped places.
    pub(crate) fn from_shipped_tree(name: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut test_case =
            Self::new(&fs::read_to_string(root.join(format!("trees/{name}.xml"))).unwrap());
        test_case.options.places = Places::load(&root.join("config/places.yaml")).unwrap();
        test_case
    }

    /// Sets the scenario from `yaml`.
    pub(crate) fn with_scenario_yaml(self, yaml: &str) -> Self {
        self.with_scenario(&parse_scenario(yaml))
    }

    /// Declares the leaves in `entries`, which are entries of a nodes file.
    pub(crate) fn with_declarations(mut self, entries: &str) -> Self {
        let file = Declarations::parse(&format!("nodes: {{{entries}}}"), "nodes.yaml").unwrap();
        self.options.nodes = file.create_node_types(None).unwrap();
        self
    }

    pub(crate) fn with_scenario(self, scenario: &Scenario) -> Self {
        Self { scenario: scenario.clone(), ..self }
    }

    /// Sets the scenario's `faults` from comma-separated `entries`.
    pub(crate) fn with_faults(mut self, entries: &str) -> Self {
        self.scenario.faults = yaml_serde::from_str(&format!("[{entries}]")).unwrap();
        self
    }

    /// Sets the scenario's `obstacles` from comma-separated `entries`.
    pub(crate) fn with_obstacles(mut self, entries: &str) -> Self {
        self.scenario.obstacles = yaml_serde::from_str(&format!("[{entries}]")).unwrap();
        self
    }

    pub(crate) fn with_input(mut self, key: &str, value: &str) -> Self {
        self.options.inputs.insert(key.into(), value.into());
        self
    }

    pub(crate) fn with_settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    pub(crate) fn with_tick_rate(self, rate: f64) -> Self {
        self.with_settings(|settings| settings.tick_rate = rate)
    }

    pub(crate) fn with_executor_fault(self, at: u64, executor_fault: ExecutorFault) -> Self {
        Self { executor_fault: Some((ms(at), executor_fault)), ..self }
    }

    /// Publishes `/clock` at 100 Hz, with `changes`.
    pub(crate) fn with_clock(self, changes: &[(u64, ClockChange)]) -> Self {
        let changes = changes.iter().map(|&(at, change)| (ms(at), change)).collect();
        Self { clock: Some(Clock { period: ms(10), changes }), ..self }
    }

    pub(crate) fn with_event(mut self, at: u64, event: Event) -> Self {
        self.scheduled_events.push((ms(at), event));
        self
    }

    pub(crate) fn filter(self, filter: fn(Duration, &mut Event) -> bool) -> Self {
        Self { filter, ..self }
    }

    pub(crate) fn run(&self) -> History {
        super::run(self)
    }
}
