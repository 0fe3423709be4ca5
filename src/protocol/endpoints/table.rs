//! The endpoint table, which gives each endpoint its index.

use serde::{Deserialize, Serialize};

use super::{
    Action, Endpoint, MotionRole, NAV2_ACTIONS, NAV2_SERVICES, RequiredEndpoints, Server, Service,
    Topic, TopicMode,
};

/// The table of all endpoints. The default has Nav2's, and loading a tree adds those that it names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndpointTable {
    actions: Vec<Endpoint<MotionRole>>,
    services: Vec<Endpoint<()>>,
    topics: Vec<Endpoint<TopicMode>>,
    #[serde(skip)]
    tree_services: Vec<Endpoint<()>>,
    /// For `actions`, `services` and `topics`.
    #[serde(skip)]
    name_indexes: [NameIndex; 3],
}

/// The indices of a list's endpoints by declared name, so that a load takes linear time.
#[derive(Clone, Debug, Default, Eq)]
struct NameIndex {
    indices: foldhash::HashMap<String, Vec<usize>>,
    indexed_count: usize,
}

/// An index is a cache, and no part of a table's value.
impl PartialEq for NameIndex {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl NameIndex {
    /// Indexes the endpoints that were appended to `all`, and returns the indices of `name`.
    fn find<R>(&mut self, all: &[Endpoint<R>], name: &str) -> &[usize] {
        for (index, endpoint) in all.iter().enumerate().skip(self.indexed_count) {
            self.indices.entry(endpoint.declared_name.clone()).or_default().push(index);
        }
        self.indexed_count = all.len();
        self.indices.get(name).map_or(&[], Vec::as_slice)
    }
}

impl Default for EndpointTable {
    fn default() -> Self {
        let action = |(name, type_name, role)| {
            Endpoint::new(name, &format!("nav2_msgs/action/{type_name}"), role)
        };
        let service =
            |(name, type_name)| Endpoint::new(name, &format!("nav2_msgs/srv/{type_name}"), ());
        Self {
            actions: NAV2_ACTIONS.map(action).into(),
            services: NAV2_SERVICES.map(service).into(),
            topics: Vec::new(),
            tree_services: Vec::new(),
            name_indexes: Default::default(),
        }
    }
}

impl EndpointTable {
    /// Returns every action.
    pub fn actions(&self) -> impl Iterator<Item = Action> + use<> {
        (0..self.actions.len()).map(Action)
    }

    /// Returns the actions whose goals a tree that requires `needs` may have to cancel.
    pub fn list_monitored_actions(
        &self,
        needs: &RequiredEndpoints,
    ) -> impl Iterator<Item = Action> {
        let is_needed = |action| needs.contains(&Server::Action(action));
        // A navigator may start a goal on any that moves, and an earlier run may have left one.
        self.actions().filter(move |&action| {
            self.action(action).role != MotionRole::NonMotion
                || is_needed(action)
                || self.action(action).was_found
        })
    }

    /// Returns the services that trees serve.
    pub fn tree_services(&self) -> &[Endpoint<()>] {
        &self.tree_services
    }

    /// Adds a `std_srvs/Trigger` service to [`tree_services`](Self::tree_services), if it is new.
    pub fn add_tree_service(&mut self, name: &str) {
        if self.tree_services.iter().all(|service| service.declared_name != name) {
            self.tree_services.push(Endpoint::new(name, "std_srvs/srv/Trigger", ()));
        }
    }

    /// Returns every topic.
    pub fn topics(&self) -> impl Iterator<Item = Topic> + use<> {
        (0..self.topics.len()).map(Topic)
    }

    /// Returns every action and service.
    pub fn all(&self) -> impl Iterator<Item = Server> + use<> {
        let services = (0..self.services.len()).map(Service).map(Server::Service);
        self.actions().map(Server::Action).chain(services)
    }

    /// Returns whether `server` is in the table.
    pub fn contains(&self, server: Server) -> bool {
        match server {
            Server::Action(action) => action.0 < self.actions.len(),
            Server::Service(service) => service.0 < self.services.len(),
            Server::Topic(topic) => topic.0 < self.topics.len(),
            Server::Transforms => true,
        }
    }

    /// Returns an action's name, type and role.
    pub fn action(&self, action: Action) -> &Endpoint<MotionRole> {
        &self.actions[action.0]
    }

    /// Returns a service's name and type.
    pub fn service(&self, service: Service) -> &Endpoint<()> {
        &self.services[service.0]
    }

    /// Returns a topic's name, type and mode.
    pub fn topic(&self, topic: Topic) -> &Endpoint<TopicMode> {
        &self.topics[topic.0]
    }

    /// Returns Nav2's action of the same type as `action`, or else `action` itself.
    pub fn find_default_action(&self, action: Action) -> Action {
        let interface = &self.action(action).interface;
        let nav2 = &self.actions[..NAV2_ACTIONS.len()];
        nav2.iter().position(|known| known.interface == *interface).map_or(action, Action)
    }

    /// Returns an endpoint's name on the graph.
    pub fn name(&self, server: Server) -> &str {
        match server {
            Server::Action(action) => &self.action(action).name,
            Server::Service(service) => &self.service(service).name,
            Server::Topic(topic) => &self.topic(topic).name,
            Server::Transforms => "tf",
        }
    }

    /// Returns the name by which trees know an endpoint.
    pub fn declared_name(&self, server: Server) -> &str {
        match server {
            Server::Action(action) => &self.action(action).declared_name,
            Server::Service(service) => &self.service(service).declared_name,
            Server::Topic(topic) => &self.topic(topic).declared_name,
            Server::Transforms => "tf",
        }
    }

    /// Renames an action or a service.
    pub fn rename(&mut self, server: Server, name: String) {
        match server {
            Server::Action(action) => self.actions[action.0].name = name,
            Server::Service(service) => self.services[service.0].name = name,
            Server::Topic(_) | Server::Transforms => {}
        }
    }

    /// Changes what an action's goals do to the base.
    pub fn set_role(&mut self, action: Action, role: MotionRole) {
        self.actions[action.0].role = role;
    }

    /// Removes the roles that leaves have declared, so that the next load sets them afresh.
    /// Indices stay valid, and an action that only a journal names keeps its role.
    pub fn reset_roles(&mut self) {
        for (index, action) in self.actions.iter_mut().enumerate() {
            action.role = match NAV2_ACTIONS.get(index) {
                Some(&(.., role)) => role,
                None if action.was_found => action.role,
                None => MotionRole::NonMotion,
            };
        }
    }

    /// Resolves each unresolved name: with the function for its kind.
    pub fn resolve<E>(
        &mut self,
        action: impl Fn(&str) -> Result<String, E>,
        service: impl Fn(&str) -> Result<String, E>,
        topic: impl Fn(&str) -> Result<String, E>,
    ) -> Result<(), E> {
        self.actions.iter_mut().try_for_each(|one| one.resolve(&action))?;
        self.services
            .iter_mut()
            .chain(&mut self.tree_services)
            .try_for_each(|one| one.resolve(&service))?;
        self.topics.iter_mut().try_for_each(|one| one.resolve(&topic))
    }

    /// Returns the action of this name and type, and inserts it if it is new.
    pub fn add_action(&mut self, action: Endpoint<MotionRole>) -> Action {
        let Endpoint { role, was_found, .. } = action;
        let index =
            find_or_insert(&mut self.actions, &mut self.name_indexes[0], action, |_, _| true);
        self.actions[index].was_found |= was_found;
        // If two declarations disagree on whether it moves the base, or navigates, it does.
        let known_role = &mut self.actions[index].role;
        match (*known_role, role) {
            (MotionRole::NonMotion, _) => *known_role = role,
            (MotionRole::Navigator, MotionRole::NavigatorClient) if !Action(index).is_nav2() => {
                *known_role = role
            }
            _ => {}
        }
        Action(index)
    }

    /// Subscribes to the feedback of `action`, and adds `paths` to its selected fields.
    pub fn select_feedback<'a>(
        &mut self,
        action: Action,
        paths: impl IntoIterator<Item = &'a str>,
    ) {
        self.actions[action.0].feedback_fields.get_or_insert_default().extend(paths);
    }

    /// Returns the service of this name and type, and inserts it if it is new.
    pub fn add_service(&mut self, service: Endpoint<()>) -> Service {
        Service(find_or_insert(&mut self.services, &mut self.name_indexes[1], service, |_, _| true))
    }

    /// Returns the topic of this name, type and mode, and inserts it if it is new.
    ///
    /// The selection of a resolved topic is final, because a driver may have subscribed to it, and
    /// its cached message lacks any other field. More fields get a new topic and subscription.
    pub fn add_topic(&mut self, topic: Endpoint<TopicMode>) -> Topic {
        Topic(find_or_insert(&mut self.topics, &mut self.name_indexes[2], topic, |known, new| {
            known.role == new.role && (!known.is_resolved || known.selects_all_fields_of(new))
        }))
    }
}

fn find_or_insert<R>(
    all: &mut Vec<Endpoint<R>>,
    name_index: &mut NameIndex,
    new: Endpoint<R>,
    is_match: impl Fn(&Endpoint<R>, &Endpoint<R>) -> bool,
) -> usize {
    let is_same = |index: &usize| all[*index].is(&new) && is_match(&all[*index], &new);
    // A journal's entry has no type, and is matched by its name on the graph.
    let found = match new.interface.is_empty() {
        true => (0..all.len()).find(is_same),
        false => name_index.find(all, &new.declared_name).iter().copied().find(is_same),
    };
    match found {
        Some(index) => {
            all[index].merge_selected_fields(&new);
            index
        }
        None => {
            all.push(new);
            all.len() - 1
        }
    }
}
