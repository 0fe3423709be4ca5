//! `sim_robot_node`: the built-in robot behind Nav2's real interfaces.

mod body;
mod events;
mod joystick;
mod nav2_servers;
mod robot;
mod topics;

use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use uuid::Uuid;

use super::signals;
use crate::ros::middleware::{Arguments, EventLoop, logging, parameters, publish_log};
use crate::settings::{self, ParameterValue, SettingError, Settings};
use crate::sim::{FaultKind, Frames, ProcessHealth, Scenario, Stack};
use crate::suggest::format_suggestion;
use events::RobotEvent;
use joystick::Joystick;
use robot::{MAX_STEP_DURATION, Robot};
use topics::Topics;

/// The simulated time between `/clock` messages, subject to `MIN_STEP_INTERVAL`.
const CLOCK_PERIOD: Duration = Duration::from_millis(10);
/// The minimum real time between simulation steps.
const MIN_STEP_INTERVAL: Duration = Duration::from_millis(1);

struct Options {
    scenario_file: std::sync::Arc<str>,
    speed: f64,
    seed: u64,
    publish_clock: bool,
    external_body: bool,
    /// Only `global_frame` and `robot_base_frame` are used.
    settings: Settings,
}

pub(super) fn run() -> Result<u8> {
    let background = signals::start_background_runtime()?;
    let signals = signals::install_handlers(&background)?;
    let arguments = Arguments::parse("sim_robot")?;
    logging::set_logger_name(&arguments.full_node_name());
    let options = Options::read(&arguments)?;
    let mut scenario = match &*options.scenario_file {
        "" => Scenario::built_in(),
        file => Scenario::load(file.as_ref())?,
    };
    let Settings { global_frame, robot_base_frame, .. } = &options.settings;
    scenario.frames = Frames::new(global_frame.clone(), robot_base_frame.clone());
    let has_joystick = scenario.faults.iter().any(|fault| fault.kind == FaultKind::Joystick);

    let mut event_loop = EventLoop::with_main_node(&arguments.node_name, &arguments.namespace)?;
    publish_log(event_loop.node(), &arguments.resolve("/rosout")?)?;
    nav2_servers::serve_services(&mut event_loop, &arguments, &mut scenario.endpoints)?;
    let actions =
        nav2_servers::serve_actions(&mut event_loop, &arguments, &mut scenario.endpoints)?;
    let topics = Topics::create(&mut event_loop, &arguments, &scenario, options.publish_clock)?;
    let body =
        options.external_body.then(|| body::connect(&mut event_loop, &arguments)).transpose()?;
    let joystick =
        has_joystick.then(|| Joystick::create(event_loop.node(), &arguments)).transpose()?;
    parameters::serve(&mut event_loop, &arguments, options.values(), |change| {
        change.respond(Err("the robot has no inputs".into()))
    })?;
    signals::forward_events(
        &background,
        signals.map(|_| RobotEvent::Signal),
        event_loop.create_sender(),
    );
    tracing::info!("the robot stands at {}, and time runs at {}x", scenario.start, options.speed);

    let stack = Stack::new(&scenario, options.seed, Uuid::new_v4().as_u128());
    let mut robot = Robot::new(stack, actions, body, joystick);
    let mut pending_events = Vec::new();
    let mut last_step = event_loop.now();
    loop {
        let now = event_loop.now();
        let step = (now - last_step).mul_f64(options.speed).min(MAX_STEP_DURATION);
        last_step = now;
        if !options.external_body {
            robot.stack.advance_to(robot.stack.now() + step);
        }
        topics.publish_clock(robot.stack.now());
        robot.publish(&topics);
        while let Some(event) = event_loop.take() {
            if matches!(event, RobotEvent::Signal) {
                return Ok(0);
            }
            pending_events.push(event);
        }
        for event in std::mem::take(&mut pending_events) {
            match event.server().map_or(ProcessHealth::Up, |server| robot.stack.health(server)) {
                ProcessHealth::Up => robot.handle_event(event),
                ProcessHealth::Hung => pending_events.push(event),
                ProcessHealth::Down => {}
            }
            robot.publish(&topics);
        }
        let delay = robot.stack.next_wake().saturating_sub(robot.stack.now()).min(CLOCK_PERIOD);
        event_loop.wait(now + delay.div_f64(options.speed).max(MIN_STEP_INTERVAL));
    }
}

impl Options {
    fn read(arguments: &Arguments) -> Result<Self> {
        let mut options = Self {
            scenario_file: "".into(),
            speed: 1.0,
            seed: 0,
            publish_clock: true,
            external_body: false,
            settings: Settings::default(),
        };
        arguments.apply(|name, value| {
            let result = match name {
                "scenario_file" => {
                    settings::parse_string(value).map(|file| options.scenario_file = file)
                }
                "speed" => settings::parse_positive(value)
                    .map(|speed| options.speed = speed.clamp(1e-3, 1e6)),
                "seed" => value
                    .to_string()
                    .parse()
                    .map(|seed| options.seed = seed)
                    .or(Err("a non-negative integer")),
                "publish_clock" => {
                    settings::parse_bool(value).map(|flag| options.publish_clock = flag)
                }
                "external_body" => {
                    settings::parse_bool(value).map(|flag| options.external_body = flag)
                }
                "global_frame" | "robot_base_frame" => return options.settings.set(name, value),
                // Launch files pass it to every node.
                "use_sim_time" => settings::parse_bool(value).map(drop),
                _ => {
                    let known = options.values();
                    let suggestion = format_suggestion(name, known.iter().map(|(name, _)| &**name));
                    return Err(SettingError::Unknown(name.into(), suggestion));
                }
            };
            result.map_err(|expected| SettingError::Invalid {
                name: name.into(),
                value: value.to_string(),
                expected,
            })
        })?;
        Ok(options)
    }

    fn values(&self) -> Vec<(String, ParameterValue)> {
        vec![
            ("scenario_file".into(), self.scenario_file.clone().into()),
            ("speed".into(), self.speed.into()),
            ("seed".into(), ParameterValue::String(self.seed.to_string())),
            ("publish_clock".into(), self.publish_clock.into()),
            ("external_body".into(), self.external_body.into()),
            ("global_frame".into(), self.settings.global_frame.clone().into()),
            ("robot_base_frame".into(), self.settings.robot_base_frame.clone().into()),
        ]
    }
}
