//! Finds the entries of a scenario that would have no effect on a tree.

use crate::literal::{OneOrMany, YamlError, YamlLocation};
use crate::load::Program;
use crate::nodes::declared::InterfaceType;
use crate::protocol::{
    Action, DynamicMessage, EndpointTable, FieldType, OptionalAction, Server, Topic,
};
use crate::sim::{Scenario, ServerScript, Simulation};
use crate::suggest::{find_nearest, format_suggestion};

/// An entry of a scenario that does not fit the tree.
#[derive(Clone, Debug)]
pub(crate) struct ScenarioIssue {
    pub(crate) kind: IssueKind,
    /// The keys and list indices that lead to the entry.
    path: Vec<String>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IssueKind {
    /// The simulator cannot do what the entry says.
    Invalid,
    /// The entry is probably a typo.
    Suspicious,
    /// The tree does not use the entry, which may be for another tree.
    Unused,
}

impl ScenarioIssue {
    /// Returns the issue as an error in the scenario at `location`.
    pub(crate) fn to_error(&self, location: &YamlLocation) -> YamlError {
        let location = self.path.iter().fold(location.clone(), |location, key| location.get(key));
        location.create_error(&self.message)
    }

    fn new(kind: IssueKind, path: &[&str], message: String) -> Self {
        Self { kind, path: path.iter().map(|&key| key.into()).collect(), message }
    }
}

/// Returns the issues of the `servers` and `messages` of `scenario`, which is all or a part of that
/// of `simulation`.
pub(crate) fn find_scenario_issues(
    scenario: &Scenario,
    simulation: &Simulation,
) -> Vec<ScenarioIssue> {
    let (endpoints, program) =
        (&simulation.scenario().endpoints, simulation.program_and_settings().0);
    let mut issues = Vec::new();
    check_servers(scenario, endpoints, program, &mut issues);
    check_messages(scenario, endpoints, program, &mut issues);
    issues
}

fn check_servers(
    scenario: &Scenario,
    endpoints: &EndpointTable,
    program: &Program,
    issues: &mut Vec<ScenarioIssue>,
) {
    let servers: foldhash::HashMap<_, _> =
        endpoints.all().map(|server| (endpoints.declared_name(server), server)).collect();
    let unscripted =
        || servers.keys().copied().filter(|name| !scenario.servers.contains_key(*name));
    let defaults = EndpointTable::default();
    let has_unscripted_leaf = unscripted().any(|name| !defaults.contains(servers[name]));
    for (name, OneOrMany(scripts)) in &scenario.servers {
        let Some(&server) = servers.get(name.as_str()) else {
            let message = format!("the scenario scripts `{name}`, which no leaf uses");
            let mut issue =
                create_unused_issue(&["servers", name], message, find_nearest(name, unscripted()));
            if has_unscripted_leaf {
                issue.kind = IssueKind::Suspicious;
            }
            issues.push(issue);
            continue;
        };
        for (index, script) in scripts.iter().enumerate() {
            // A single script has no index, and a missing key is skipped.
            let index = if scripts.len() > 1 { index.to_string() } else { String::new() };
            if let Some((key, cause)) = find_ineffective_key(script, server, endpoints) {
                let message = format!("`{key}` has no effect on `{name}`, {cause}");
                let path = ["servers", name, &index, key];
                issues.push(ScenarioIssue::new(IssueKind::Invalid, &path, message));
            }
            issues.extend(script.result.as_ref().and_then(|result| {
                find_field_typo(&["servers", name, &index, "result"], result, server, endpoints)
            }));
            let Some(InterfaceType { received, feedback, .. }) =
                find_interface(endpoints, program, server)
            else {
                continue;
            };
            let mut check = |key, message_type, message| {
                issues.extend(check_fields(
                    &["servers", name, &index, key],
                    name,
                    message_type,
                    message,
                ))
            };
            script.result.iter().for_each(|result| check("result", received, result));
            for (entry, feedback) in script.feedback.iter().zip(feedback.iter().cycle()) {
                check("feedback", feedback, &entry.message);
            }
        }
    }
}

/// Returns a key of `script` that `server` would ignore, and the cause.
fn find_ineffective_key(
    script: &ServerScript,
    server: Server,
    endpoints: &EndpointTable,
) -> Option<(&'static str, &'static str)> {
    let (has_abort, has_result) = (script.abort_code.is_some(), script.result.is_some());
    let (has_duration, has_feedback) = (script.duration.is_some(), !script.feedback.is_empty());
    let find_given = |keys: &[(&'static str, bool)], cause| {
        keys.iter().find(|(_, is_given)| *is_given).map(|&(key, _)| (key, cause))
    };
    let Server::Action(action) = server else {
        return find_given(
            &[("abort", has_abort), ("reject", script.is_rejecting), ("feedback", has_feedback)],
            "which is a service; to make it fail, give a `result` such as {success: false}",
        );
    };
    let computed_types = [
        OptionalAction::COMPUTE_ROUTE,
        OptionalAction::COMPUTE_AND_TRACK_ROUTE,
        OptionalAction::SMOOTH_PATH,
        OptionalAction::FOLLOW_OBJECT,
    ];
    let interface = &endpoints.action(action).interface;
    let served = endpoints.find_default_action(action);
    if script.is_rejecting {
        let keys = [
            ("takes", has_duration),
            ("abort", has_abort),
            ("result", has_result),
            ("feedback", has_feedback),
        ];
        find_given(&keys, "since `reject` is true")
    } else if served.is_nav2() {
        let is_timed = served == Action::ASSISTED_TELEOP && !has_abort;
        find_given(
            &[("takes", has_duration && !is_timed), ("result", has_result && !has_abort)],
            "which the simulated Nav2 executes; use `abort`, `reject` or a fault",
        )
    } else {
        let is_computed = computed_types.iter().any(|known| known.interface == interface);
        find_given(
            &[("takes", has_duration && is_computed && !has_abort && !has_result)],
            "unless `result` or `abort` replaces the simulated server's own answer",
        )
    }
}

fn check_messages(
    scenario: &Scenario,
    endpoints: &EndpointTable,
    program: &Program,
    issues: &mut Vec<ScenarioIssue>,
) {
    let list_topics = |is_outgoing| {
        let has_direction =
            move |topic: &Topic| endpoints.topic(*topic).role.is_outgoing() == is_outgoing;
        endpoints.topics().filter(has_direction).map(Server::Topic)
    };
    let get_name = |server| endpoints.declared_name(server);
    let subscriptions: foldhash::HashMap<_, _> =
        list_topics(false).map(|topic| (get_name(topic), topic)).collect();
    let triggers: foldhash::HashSet<_> =
        endpoints.all().chain(list_topics(true)).map(get_name).collect();
    let published: foldhash::HashSet<_> =
        scenario.messages.iter().map(|entry| entry.topic.as_str()).collect();
    for (index, entry) in scenario.messages.iter().enumerate() {
        let (index, topic) = (index.to_string(), entry.topic.as_str());
        let Some(&subscription) = subscriptions.get(topic) else {
            let message = format!("the scenario publishes `{topic}`, which no leaf reads");
            let unpublished =
                subscriptions.keys().copied().filter(|name| !published.contains(name));
            let path = ["messages", &index, "topic"];
            issues.push(create_unused_issue(&path, message, find_nearest(topic, unpublished)));
            continue;
        };
        if let Some(name) = entry.trigger.as_deref().filter(|name| !triggers.contains(name)) {
            let suggestion = format_suggestion(name, triggers.iter().copied());
            let message = format!(
                "`after` is `{name}`, to which no leaf sends a goal, a call or a message{suggestion}"
            );
            let path = ["messages", &index, "after"];
            issues.push(ScenarioIssue::new(IssueKind::Suspicious, &path, message));
        }
        let path = ["messages", &index, "message"];
        issues.extend(find_field_typo(&path, &entry.message, subscription, endpoints));
        if let Some(InterfaceType { received, .. }) =
            find_interface(endpoints, program, subscription)
        {
            issues.extend(check_fields(
                &["messages", &index, "message"],
                topic,
                received,
                &entry.message,
            ));
        }
    }
}

fn create_unused_issue(path: &[&str], message: String, intended: Option<&str>) -> ScenarioIssue {
    match intended {
        Some(name) => {
            ScenarioIssue::new(IssueKind::Suspicious, path, format!("{message}, but not `{name}`"))
        }
        None => ScenarioIssue::new(IssueKind::Unused, path, message),
    }
}

/// Returns an issue if `message` lacks a field that the leaves of `server` read, and has one that
/// differs from it only in case or by one edit. This needs no installed type.
fn find_field_typo(
    path: &[&str],
    message: &DynamicMessage,
    server: Server,
    endpoints: &EndpointTable,
) -> Option<ScenarioIssue> {
    let selection = match server {
        Server::Action(action) => &endpoints.action(action).selected_fields,
        Server::Service(service) => &endpoints.service(service).selected_fields,
        Server::Topic(topic) => &endpoints.topic(topic).selected_fields,
        Server::Transforms => &None,
    };
    let read_names = selection.as_ref()?.paths().filter_map(|path| path.split('.').next());
    let (read_names, fields) = (Vec::from_iter(read_names), message.json().as_object()?);
    let unread_names = || fields.keys().filter(|name| !read_names.contains(&name.as_str()));
    let is_typo = |name: &str, intended: &str| {
        name.eq_ignore_ascii_case(intended)
            || intended.len() > 3 && strsim::osa_distance(name, intended) == 1
    };
    let mut missing_names = read_names.iter().filter(|name| !fields.contains_key(**name));
    let (actual, expected) = missing_names.find_map(|expected| {
        Some((unread_names().find(|name| is_typo(name, expected))?, expected))
    })?;
    let name = endpoints.declared_name(server);
    let message = format!(
        "the scenario gives `{name}` the field `{actual}`, but its leaves read `{expected}`"
    );
    Some(ScenarioIssue::new(IssueKind::Suspicious, path, message))
}

/// Returns the installed types of a declared leaf's `server`.
fn find_interface<'a>(
    endpoints: &EndpointTable,
    program: &'a Program,
    server: Server,
) -> Option<&'a InterfaceType> {
    let interface = match server {
        Server::Action(action) => &endpoints.action(action).interface,
        Server::Service(service) => &endpoints.service(service).interface,
        Server::Topic(topic) => &endpoints.topic(topic).interface,
        Server::Transforms => return None,
    };
    program.options().nodes_origin.find_interface(interface)
}

/// Returns an issue if no real server or publisher could send `message`.
fn check_fields(
    path: &[&str],
    name: &str,
    message_type: &FieldType,
    message: &DynamicMessage,
) -> Option<ScenarioIssue> {
    let (error, key) = (message_type.check_message(message).err()?, path.last()?);
    let message = format!("in the scenario's `{key}` for `{name}`, {error}");
    Some(ScenarioIssue::new(IssueKind::Suspicious, path, message))
}
