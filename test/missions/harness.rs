//! Runs a test case on virtual time: an executor, its guard and a restarted executor, against the
//! simulated robot.

mod assertions;
mod clock;
mod executor;
mod history;
mod test_case;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use navtree::dispatch::MissionRequest;
use navtree::goals::Guard;
use navtree::protocol::{Action, Command, CommandQueue, Event, GoalId, Server};
use navtree::settings::Settings;
use navtree::sim::{Delivery, Network, ProcessHealth, ServerProcess, StackOutput};
use navtree::time::SteadyTime;
use navtree::{Program, load_text};

pub(crate) use clock::{Clock, ClockChange};
use executor::Executor;
pub(crate) use history::{
    FIRST_EXECUTOR, GUARD, GoalRecord, History, NEVER, SECOND_EXECUTOR, TraceEntry,
};
pub(crate) use test_case::{ExecutorFault, TestCase, load_python_types, ms, parse_scenario};

/// How long the network runs after the last exit. Exceeds every delay, so that in-flight goals
/// arrive.
const DRAIN_DURATION: Duration = ms(8200);
const RUN_TIMEOUT: Duration = ms(400_000);

struct Harness<'a> {
    test_case: &'a TestCase,
    program: Arc<Program>,
    settings: Arc<Settings>,
    network: Network,
    history: History,
    now: Duration,
    /// How long everything was frozen. The steady clock is ahead of `now` by this much.
    steady_offset: Duration,
    executor: Option<Executor>,
    /// The events queued while the executor is frozen. `None` while it runs.
    queued_events: Option<Vec<Event>>,
    /// The first executor's guard.
    guard: Option<Guard>,
    last_heartbeat: SteadyTime,
    has_guard_intervened: bool,
    was_stop_pending: bool,
    journal: BTreeMap<GoalId, Action>,
    /// A `ServerReady` event for each running server, and the latest status lists, which the guard
    /// holds.
    durable_events: Vec<Event>,
    /// The (client, server) pairs that discovery has reported.
    discovered: BTreeSet<(usize, Server)>,
    /// Pending steps, in descending order of time.
    schedule: Vec<(Duration, ScheduledStep)>,
    next_clock_time: Duration,
}

enum ScheduledStep {
    SendEvent(Event),
    Kill,
    Freeze,
    AdvanceSteadyClock(Duration),
    KillGuard,
    Unfreeze,
    Restart,
}

fn run(test_case: &TestCase) -> History {
    let program = load_text(&test_case.xml, "tree.xml", &test_case.options).unwrap();
    let mut scenario = test_case.scenario.clone();
    scenario.endpoints = program.endpoints().clone();
    let mut harness = Harness {
        test_case,
        settings: Arc::new(Settings {
            use_sim_time: test_case.clock.is_some(),
            ..test_case.settings.clone()
        }),
        network: Network::new(&scenario, test_case.seed),
        history: History::new(test_case.scenario.faults.clone(), &program),
        program: program.into(),
        now: Duration::ZERO,
        steady_offset: Duration::ZERO,
        executor: None,
        queued_events: None,
        guard: None,
        last_heartbeat: SteadyTime::ZERO,
        has_guard_intervened: false,
        was_stop_pending: false,
        journal: BTreeMap::new(),
        durable_events: Vec::new(),
        discovered: BTreeSet::new(),
        schedule: build_schedule(test_case),
        next_clock_time: if test_case.clock.is_some() { Duration::ZERO } else { Duration::MAX },
    };
    harness.guard = Some(Guard::new(
        harness.steady_now(),
        harness.settings.clone(),
        harness.program.endpoints().clone(),
        u128::from(test_case.seed) + 1000,
    ));
    harness.start_executor(FIRST_EXECUTOR);
    harness.step(Duration::ZERO);
    while (harness.executor.is_some() || harness.guard.is_some() || !harness.schedule.is_empty())
        && harness.now < RUN_TIMEOUT
    {
        harness.step(Duration::MAX);
    }
    harness.history.pose = harness.network.stack().pose();
    let end = harness.now + DRAIN_DURATION;
    while harness.history.has_goals_in_flight() && harness.now < end {
        harness.step(end);
    }
    harness.history
}

fn build_schedule(test_case: &TestCase) -> Vec<(Duration, ScheduledStep)> {
    let signal = |number| ScheduledStep::SendEvent(Event::Signal(number));
    let mut schedule = match test_case.executor_fault {
        None => vec![],
        Some((at, ExecutorFault::Signals(interval))) => {
            vec![(at, signal(2)), (at + interval, signal(15))]
        }
        Some((at, ExecutorFault::Kill)) => vec![(at, ScheduledStep::Kill)],
        Some((at, ExecutorFault::KillBoth(interval))) => {
            vec![
                (at, ScheduledStep::KillGuard),
                (at, ScheduledStep::Kill),
                (at + interval, ScheduledStep::Restart),
            ]
        }
        Some((at, ExecutorFault::Freeze(duration))) => {
            vec![(at, ScheduledStep::Freeze), (at + duration, ScheduledStep::Unfreeze)]
        }
        Some((at, ExecutorFault::FreezeAll { duration, executor_delay })) => vec![
            (at, ScheduledStep::Freeze),
            (at, ScheduledStep::AdvanceSteadyClock(duration)),
            (at + executor_delay, ScheduledStep::Unfreeze),
        ],
    };
    schedule.extend(
        test_case
            .scheduled_events
            .iter()
            .map(|(at, event)| (*at, ScheduledStep::SendEvent(event.clone()))),
    );
    schedule.sort_by_key(|&(at, _)| at);
    schedule.reverse();
    schedule
}

fn find_source_process(event: &Event) -> Option<ServerProcess> {
    match *event {
        Event::ServerReady(server) => Some(ServerProcess::from_server(server)),
        Event::Status { action, .. } => Some(action.into()),
        _ => None,
    }
}

impl Harness<'_> {
    fn steady_now(&self) -> SteadyTime {
        SteadyTime::ZERO + self.now + self.steady_offset
    }

    fn step(&mut self, deadline: Duration) {
        let running_executor = self.executor.as_ref().filter(|_| self.queued_events.is_none());
        let to_network_time = |time: SteadyTime| time.elapsed().saturating_sub(self.steady_offset);
        let wake_times = [
            running_executor.map(|executor| to_network_time(executor.next_wake())),
            running_executor
                .filter(|_| self.guard.is_some())
                .map(|_| to_network_time(self.last_heartbeat + Guard::HEARTBEAT_PERIOD)),
            self.guard.as_ref().map(|guard| to_network_time(guard.next_wake())),
            self.schedule.last().map(|&(at, _)| at),
            Some(self.next_clock_time),
        ];
        let wake_time = wake_times.into_iter().flatten().fold(deadline, Duration::min);
        self.now = self.network.advance_towards(wake_time.max(self.now));
        self.history.record_velocity(self.now, self.network.stack().twist());
        while let Some(delivery) = self.network.poll() {
            self.route_delivery(delivery);
        }
        if let Some(clock) =
            self.test_case.clock.as_ref().filter(|_| self.now >= self.next_clock_time)
        {
            self.next_clock_time += clock.period;
            if let (stamp, true) = clock.read(self.now) {
                self.history.clock_messages.push((self.now, stamp));
                self.send_to_guard(Event::Clock(stamp));
                self.send_to_executor(Event::Clock(stamp));
            }
        }
        while let Some((_, step)) = self.schedule.pop_if(|(at, _)| *at <= self.now) {
            self.apply_step(step);
        }
        let steady_now = self.steady_now();
        if let Some(executor) = self.executor.as_mut().filter(|_| self.queued_events.is_none()) {
            executor.advance(steady_now);
            assert!(
                executor.next_wake() > steady_now,
                "the executor's next wake-up is not in the future:\n{}",
                self.history
            );
            self.process_executor_output();
        }
        self.step_guard();
    }

    fn route_delivery(&mut self, delivery: Delivery) {
        let (recipient, mut event) = match delivery {
            Delivery::GroundTruth(output) => {
                if let StackOutput::Health(process, ProcessHealth::Down) = output {
                    self.durable_events.retain(|event| find_source_process(event) != Some(process));
                }
                return self.history.record(self.now, TraceEntry::GroundTruth(output));
            }
            Delivery::Reply(client, event) => (Some(usize::from(client.0)), event),
            Delivery::Broadcast(event) => (None, event),
        };
        self.convert_stamps(&mut event);
        if !(self.test_case.filter)(self.now, &mut event) {
            return;
        }
        match &event {
            Event::ServerReady(_) => self.durable_events.push(event.clone()),
            Event::Status { action, .. } => {
                self.durable_events
                    .retain(|old| !matches!(old, Event::Status { action: a, .. } if a == action));
                self.durable_events.push(event.clone());
            }
            _ => {}
        }
        if recipient.is_none_or(|recipient| recipient == GUARD) {
            self.send_to_guard(event.clone());
        }
        if recipient.is_none()
            || recipient == self.executor.as_ref().map(|executor| executor.client)
        {
            self.send_to_executor(event);
        }
    }

    /// Converts the goal stamps in `event` to `/clock` time, jumps included, as servers stamp them.
    fn convert_stamps(&self, event: &mut Event) {
        if self.test_case.clock.is_none() {
            return;
        }
        let clock_stamp_at = |time| {
            let message_count =
                self.history.clock_messages.partition_point(|&(sent_at, _)| sent_at < time);
            self.history.clock_messages[..message_count]
                .last()
                .map_or(Duration::ZERO, |&(_, stamp)| stamp)
        };
        match event {
            Event::GoalReply { accepted: Some(stamp), .. } => *stamp = clock_stamp_at(*stamp),
            Event::Status { goals, .. } => {
                goals.iter_mut().for_each(|goal| goal.accepted = clock_stamp_at(goal.accepted));
            }
            _ => {}
        }
    }

    fn apply_step(&mut self, step: ScheduledStep) {
        match step {
            ScheduledStep::Restart => self.start_executor(SECOND_EXECUTOR),
            ScheduledStep::KillGuard => {
                if self.guard.take().is_some_and(|guard| guard.is_intervening()) {
                    self.history.record(self.now, TraceEntry::Killed(GUARD));
                }
            }
            _ if self.executor.is_none() => {}
            ScheduledStep::SendEvent(event) => {
                self.send_to_executor(event.project(self.program.endpoints()))
            }
            ScheduledStep::Kill => {
                self.executor = None;
                self.history.record(self.now, TraceEntry::Killed(FIRST_EXECUTOR));
            }
            ScheduledStep::Freeze => {
                self.queued_events = Some(Vec::new());
                self.history.record(self.now, TraceEntry::Frozen(FIRST_EXECUTOR));
            }
            ScheduledStep::AdvanceSteadyClock(duration) => self.steady_offset += duration,
            ScheduledStep::Unfreeze => {
                let queued_events = self.queued_events.take().unwrap_or_default();
                let stall_event = Guard::create_stall_event(
                    self.steady_now() - self.last_heartbeat,
                    std::mem::take(&mut self.has_guard_intervened),
                );
                for event in stall_event.into_iter().chain(queued_events) {
                    self.send_to_executor(event);
                }
            }
        }
    }

    fn start_executor(&mut self, client: usize) {
        let seed = u128::from(self.test_case.seed) + client as u128;
        let order =
            MissionRequest::new(None, None, self.program.clone(), self.settings.clone(), seed);
        self.executor =
            Some(Executor::start(self.steady_now(), client, self.read_journal(), order.unwrap()));
        self.history.record(self.now, TraceEntry::Started(client));
        self.process_executor_output();
        let ready_events =
            self.durable_events.iter().filter(|event| matches!(event, Event::ServerReady(_)));
        let status_events = self.program.endpoints().actions().filter_map(|action| {
            let goals = self.network.stack().status_list(action);
            (client != FIRST_EXECUTOR && !goals.is_empty())
                .then_some(Event::Status { action, goals })
        });
        let events: Vec<_> =
            status_events.chain(ready_events.cloned()).chain([Event::GuardReady]).collect();
        for mut event in events {
            self.convert_stamps(&mut event);
            self.send_to_executor(event);
        }
    }

    fn send_to_executor(&mut self, event: Event) {
        let steady_now = self.steady_now();
        if let Some(queued_events) = &mut self.queued_events {
            queued_events.push(event);
        } else if let Some(executor) = &mut self.executor {
            if let Event::ServerReady(server) = event
                && !self.discovered.insert((executor.client, server))
                && !self.test_case.detects_restarts
            {
                return;
            }
            self.history.record_event(self.now, executor.client, &event);
            executor.handle(steady_now, event);
            self.process_executor_output();
        }
    }

    fn process_executor_output(&mut self) {
        let Some(executor) = &mut self.executor else { return };
        let (client, (commands, summary)) = (executor.client, executor.take_output());
        let is_stop_pending = executor.is_stop_pending();
        let has_changed =
            std::mem::replace(&mut self.was_stop_pending, is_stop_pending) != is_stop_pending;
        let steady_now = self.steady_now();
        if has_changed || steady_now >= self.last_heartbeat + Guard::HEARTBEAT_PERIOD {
            self.last_heartbeat = steady_now;
            self.guard.iter_mut().for_each(|guard| guard.on_heartbeat(steady_now, is_stop_pending));
        }
        commands.into_iter().for_each(|command| self.execute_command(client, command));
        if let Some(summary) = summary {
            self.history.record(self.now, TraceEntry::Exited(client, Some(summary.into())));
            self.executor = None;
        }
    }

    fn read_journal(&self) -> Vec<(Action, GoalId)> {
        self.journal.iter().map(|(&id, &action)| (action, id)).collect()
    }

    /// Delivers `event` to the guard. An idle guard reads only status lists.
    fn send_to_guard(&mut self, event: Event) {
        let steady_now = self.steady_now();
        match &mut self.guard {
            Some(guard) if guard.is_intervening() => {
                guard.handle(steady_now, &event);
                self.history.record_event(self.now, GUARD, &event);
            }
            Some(guard) if matches!(event, Event::Status { .. }) => {
                guard.handle(steady_now, &event)
            }
            _ => {}
        }
    }

    fn step_guard(&mut self) {
        let (steady_now, mut command_queue) = (self.steady_now(), CommandQueue::default());
        let Some(mut guard) = self.guard.take() else { return };
        if self.executor.is_none() {
            guard.on_executor_exit(steady_now);
        }
        let was_intervening = guard.is_intervening();
        self.has_guard_intervened |=
            guard.step(steady_now, |_| self.read_journal(), &mut command_queue);
        assert!(
            guard.next_wake() > steady_now,
            "the guard's next wake-up is not in the future:\n{}",
            self.history
        );
        if guard.is_intervening() && !was_intervening {
            self.history.record(self.now, TraceEntry::Started(GUARD));
            self.durable_events
                .iter()
                .for_each(|event| self.history.record_event(self.now, GUARD, event));
        }
        std::iter::from_fn(|| command_queue.pop())
            .for_each(|command| self.execute_command(GUARD, command));
        if was_intervening && !guard.is_intervening() {
            self.history.record(self.now, TraceEntry::Exited(GUARD, None));
        }
        self.guard = Some(guard).filter(|guard| !guard.is_finished());
    }

    fn execute_command(&mut self, client: usize, command: Command) {
        match command {
            // The guard does not write the journal.
            _ if client == GUARD => {}
            Command::InsertIntoJournal { action, id } => _ = self.journal.insert(id, action),
            Command::RemoveFromJournal { id } => _ = self.journal.remove(&id),
            _ => {}
        }
        if !matches!(command, Command::Log(..)) {
            self.network.send(navtree::sim::ClientId(client as u8), command.clone());
        }
        self.history.record(self.now, TraceEntry::Sent(client, command));
    }
}
