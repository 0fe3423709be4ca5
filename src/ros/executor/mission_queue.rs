//! The mission queue's topics and database.

use std::sync::mpsc;

use anyhow::Result;

use super::database::Database;
use super::events::ExecutorEvent;
use crate::dispatch::scheduler::{
    MissionStatus, SchedulerEvent, StoredQueue, Submission, Transaction, is_valid_id,
};
use crate::ros::middleware::{Arguments, EventLoop, StringInput, StringTopics};
use crate::ros::{home, mission_topics};

pub(super) struct MissionQueue {
    topics: StringTopics<SchedulerEvent>,
    transactions: mpsc::Sender<Transaction>,
}

/// Opens this node's database, and returns its queue if it has one.
pub(super) fn open_database(arguments: &Arguments) -> Result<(Database, Option<StoredQueue>)> {
    let directory = home::find_directory("missions", &arguments.namespace)?;
    Database::open(directory.join(format!("{}.sqlite", arguments.node_name)))
}

impl MissionQueue {
    pub(super) fn start(
        event_loop: &mut EventLoop<ExecutorEvent>,
        arguments: &Arguments,
        database: Database,
    ) -> Result<Self> {
        let resolve = |name| arguments.resolve(&format!("~/{name}"));
        let inputs: Vec<StringInput<SchedulerEvent>> = vec![
            (resolve(mission_topics::SUBMIT)?, |text| {
                SchedulerEvent::Submit(Submission::parse(text))
            }),
            (resolve(mission_topics::CANCEL)?, |text| SchedulerEvent::Cancel(read_id(text))),
            (resolve(mission_topics::STATUS_REQUEST)?, |text| {
                SchedulerEvent::StatusRequest(read_id(text))
            }),
        ];
        let status_topic = resolve(mission_topics::STATUS)?;
        Ok(Self {
            topics: StringTopics::start(
                event_loop,
                inputs,
                (&status_topic, mission_topics::STATUS_QOS),
            )?,
            transactions: database.into_background(event_loop.create_sender())?,
        })
    }

    pub(super) fn publish_status(&self, status: &MissionStatus) {
        self.topics.publish(status.to_json());
    }

    pub(super) fn start_commit(&self, transaction: Transaction) {
        self.transactions
            .send(transaction)
            .expect("a panic of the database thread ends the process");
    }
}

/// Returns the id in `text`, or the empty id, which no mission has.
fn read_id(text: &str) -> String {
    Some(text.trim()).filter(|id| is_valid_id(id)).unwrap_or_default().into()
}
