//! The thread that reads the trees' topics and feedback.
//!
//! It takes each message and extracts the selected fields, so that the ticking thread's work does
//! not depend on a message's size. While that thread is behind, the middleware drops old messages.

mod subscriber;

use std::collections::BTreeMap;
use std::mem::DropGuard;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::Result;

use super::convert::from_id;
use super::event_loop::{EventLoop, EventSender};
use super::listener::SourceId;
use super::message::Shape;
use super::names::format_action_endpoint;
use super::nav2::{Payload, PayloadReader};
use super::qos::Qos;
use super::types::ActionType;
use crate::protocol::{Action, Endpoint, Event, MotionRole, Topic, TopicMode};
use crate::time::SteadyTime;
use subscriber::Subscriber;

enum ReaderCommand {
    Subscribe(Topic, Endpoint<TopicMode>),
    SubscribeToFeedback(Action, Endpoint<MotionRole>),
    UpdatePublishers,
    Stop,
}

pub(super) struct TopicReader(EventSender<ReaderCommand>);

impl TopicReader {
    /// Starts the thread, which sends its events to `main_loop` and ends with it.
    pub(super) fn start(main_loop: &mut EventLoop<impl From<Event> + 'static>) -> Self {
        let (node, output) = (main_loop.node().clone(), main_loop.create_sender());
        let (sender, receiver) = sync_channel(1);
        let thread = thread::spawn(move || {
            let mut event_loop = EventLoop::new(node);
            _ = sender.send(event_loop.create_sender());
            read_topics(event_loop, &output);
        });
        let commands: EventSender<ReaderCommand> =
            receiver.recv().expect("the thread sends its handle");
        let graph_commands = commands.clone();
        main_loop.observe_graph(move |_| graph_commands.send(ReaderCommand::UpdatePublishers));
        main_loop.retain(DropGuard::new((commands.clone(), thread), |(commands, thread)| {
            commands.send(ReaderCommand::Stop);
            _ = thread.join();
        }));
        Self(commands)
    }

    pub(super) fn subscribe(&self, topic: Topic, endpoint: &Endpoint<TopicMode>) {
        self.0.send(ReaderCommand::Subscribe(topic, endpoint.clone()));
    }

    /// Replaces any earlier subscription to the feedback of `action`.
    pub(super) fn subscribe_to_feedback(&self, action: Action, endpoint: &Endpoint<MotionRole>) {
        self.0.send(ReaderCommand::SubscribeToFeedback(action, endpoint.clone()));
    }
}

fn read_topics(mut event_loop: EventLoop<ReaderCommand>, output: &EventSender<Event>) {
    let (mut subscribers, mut feedback_sources) = (Vec::<Subscriber>::new(), BTreeMap::new());
    loop {
        while let Some(command) = event_loop.take() {
            match command {
                ReaderCommand::Subscribe(topic, endpoint) => {
                    subscribers.push(Subscriber::new(topic, endpoint, output.clone()));
                }
                ReaderCommand::SubscribeToFeedback(action, endpoint) => {
                    match subscribe_to_feedback(&mut event_loop, action, &endpoint, output.clone())
                    {
                        Ok(source) => {
                            _ = feedback_sources
                                .insert(action, source)
                                .map(|old| event_loop.remove_source(old))
                        }
                        Err(error) => tracing::error!("{error:#}"),
                    }
                }
                ReaderCommand::UpdatePublishers => {
                    subscribers.iter_mut().for_each(Subscriber::expire_publishers)
                }
                ReaderCommand::Stop => return,
            }
        }
        let wake_times = subscribers.iter_mut().map(|subscriber| subscriber.poll(&mut event_loop));
        let wake = wake_times.fold(SteadyTime::NEVER, SteadyTime::min);
        event_loop.wait(wake);
    }
}

fn subscribe_to_feedback(
    event_loop: &mut EventLoop<ReaderCommand>,
    action: Action,
    endpoint: &Endpoint<MotionRole>,
    output: EventSender<Event>,
) -> Result<SourceId> {
    let Endpoint { name, interface, feedback_fields, .. } = endpoint;
    let feedback = Shape::from(ActionType::load(interface)?.feedback).resolve("feedback");
    let reader = PayloadReader::new(feedback.shape, interface, feedback_fields.as_ref());
    let (topic, interface) =
        (format_action_endpoint(name, "feedback"), format!("{interface}_FeedbackMessage"));
    event_loop.subscribe(&topic, &interface, Qos::DEFAULT, move |message| {
        let (id, Payload { fields, path, byte_count }) =
            (from_id(message.get("goal_id")), reader.read(message.at(feedback)));
        output.send_sized(Event::Feedback { action, id, fields, path }, byte_count);
        None::<ReaderCommand>
    })
}
