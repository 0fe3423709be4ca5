//! `navtree_mission`: submits, queries and cancels missions through a serving node's topics.

mod args;
mod connection;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::mission_topics;
use crate::dispatch::scheduler::{MissionStatus, Submission, SubmissionState};
pub(super) use args::Args;
use args::Command;
use connection::Connection;

pub(super) fn run(args: &Args) -> Result<u8> {
    let connect = |topic| Connection::open(&args.node, topic, args.timeout);
    let print = |status: &MissionStatus| {
        let line = if args.json { status.to_json() } else { status.to_string() };
        _ = writeln!(std::io::stdout(), "{line}");
    };
    match &args.command {
        Command::Submit { tree, id, inputs, priority, wait } => {
            let id = id.clone().unwrap_or_else(|| Uuid::new_v4().simple().to_string()[..12].into());
            let inputs =
                BTreeMap::from_iter(inputs.iter().map(|(key, text)| (key, parse_input(text))));
            let request =
                json!({"id": id, "tree": tree, "inputs": inputs, "priority": priority}).to_string();
            let Submission { id, error, .. } = Submission::parse(&request);
            error.map_or(Ok(()), Err)?;
            let mut connection = connect(mission_topics::SUBMIT)?;
            let mut status = connection.request(&request, &id)?;
            if status.state.is_final() && status.state != SubmissionState::Rejected {
                let note = "had already ended; a known id never runs again";
                _ = writeln!(std::io::stderr(), "note: the mission {id:?} {note}");
            }
            print(&status);
            while *wait && !status.state.is_final() {
                status = connection.wait_for_change(&status)?;
                print(&status);
            }
            Ok(status.exit_code.unwrap_or(0))
        }
        Command::Status { id: Some(id) } => {
            let status = connect(mission_topics::STATUS_REQUEST)?.request(id, id.trim())?;
            print(&status);
            Ok(if status.state == SubmissionState::Rejected { 2 } else { 0 })
        }
        Command::Status { id: None } => {
            connect(mission_topics::STATUS_REQUEST)?.read_history()?.iter().for_each(print);
            Ok(0)
        }
        Command::Cancel { id } => {
            let mut connection = connect(mission_topics::CANCEL)?;
            let status =
                connection.request_until(id, id.trim(), |status| status.state.is_final())?;
            print(&status);
            Ok(match status.state {
                SubmissionState::Canceled => 0,
                SubmissionState::Rejected => 2,
                _ => 1,
            })
        }
    }
}

/// Reads a JSON list or object as such. Any other `text` is a literal as in a tree file.
fn parse_input(text: &str) -> Json {
    let is_compound = |json: &Json| json.is_array() || json.is_object();
    text.parse().ok().filter(is_compound).unwrap_or_else(|| text.into())
}
