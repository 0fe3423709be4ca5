//! A thread for `std_msgs/String` topics, so that no large or frequent message delays a tick.

use std::mem::DropGuard;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::Result;
use serde_json::json;

use super::endpoints::Publisher;
use super::event_loop::{EventLoop, EventSender};
use super::qos::Qos;
use crate::time::SteadyTime;

/// The type of these topics.
pub(in crate::ros) const STRING_TYPE: &str = "std_msgs/msg/String";

/// A topic's name, and the conversion of its messages.
pub(in crate::ros) type StringInput<T> = (String, fn(&str) -> T);

enum ThreadEvent<T> {
    /// The index of the topic, the converted message and its size.
    Received(usize, T, usize),
    Publish(String),
    Stop,
}

pub(in crate::ros) struct StringTopics<T>(EventSender<ThreadEvent<T>>);

impl<T: Send + 'static> StringTopics<T> {
    /// Subscribes to `inputs`, and publishes on `output`. The thread ends with `main_loop`, to which
    /// it sends messages that arrive together in the order of `inputs`.
    pub(in crate::ros) fn start(
        main_loop: &mut EventLoop<impl From<T> + 'static>,
        inputs: Vec<StringInput<T>>,
        (output, qos): (&str, Qos),
    ) -> Result<Self> {
        let (node, events) = (main_loop.node().clone(), main_loop.create_sender());
        let publisher = Publisher::new(&node, output, STRING_TYPE, qos)?;
        let (sender, receiver) = sync_channel(1);
        let thread = thread::Builder::new().name("string_topics".into()).spawn(move || {
            let mut event_loop = EventLoop::new(node);
            let result = subscribe(&mut event_loop, inputs).map(|()| event_loop.create_sender());
            let is_open = result.is_ok();
            _ = sender.send(result);
            if is_open {
                forward_messages(event_loop, &events, &publisher);
            }
        })?;
        let commands: EventSender<ThreadEvent<T>> = receiver.recv()??;
        main_loop.retain(DropGuard::new((commands.clone(), thread), |(commands, thread)| {
            commands.send(ThreadEvent::Stop);
            _ = thread.join();
        }));
        Ok(Self(commands))
    }

    pub(in crate::ros) fn publish(&self, text: String) {
        self.0.send(ThreadEvent::Publish(text));
    }
}

fn subscribe<T: 'static>(
    event_loop: &mut EventLoop<ThreadEvent<T>>,
    inputs: Vec<StringInput<T>>,
) -> Result<()> {
    for (index, (topic, convert)) in inputs.into_iter().enumerate() {
        event_loop.subscribe(&topic, STRING_TYPE, Qos::SERVICE, move |message| {
            let text = message.get("data").string();
            [ThreadEvent::Received(index, convert(&text), text.len())]
        })?;
    }
    Ok(())
}

fn forward_messages<T: 'static>(
    mut event_loop: EventLoop<ThreadEvent<T>>,
    events: &EventSender<T>,
    publisher: &Publisher,
) {
    let mut received = Vec::new();
    loop {
        while let Some(event) = event_loop.take() {
            match event {
                ThreadEvent::Received(index, event, size) => received.push((index, event, size)),
                ThreadEvent::Publish(text) => {
                    if let Err(error) = publisher.publish_json(&json!({"data": text})) {
                        tracing::error!("{error:#}");
                    }
                }
                ThreadEvent::Stop => return,
            }
        }
        received.sort_by_key(|(index, ..)| *index);
        received.drain(..).for_each(|(_, event, size)| events.send_sized(event, size));
        event_loop.wait(SteadyTime::NEVER);
    }
}
