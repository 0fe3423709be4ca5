//! Reads the queue from the mission database, and applies transactions to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::format::{decode, encode};
use crate::dispatch::scheduler::{
    MissionDefinition, MissionProgress, MissionStatus, StoredMission, StoredQueue, Transaction,
    TreeText,
};

/// The number of finished missions whose ids stay known.
const MAX_FINISHED_COUNT: i64 = 50_000;
/// The number of finished missions whose statuses are published again after a restart.
const RECENT_STATUS_COUNT: i64 = 20;

/// The column `request`.
#[derive(Serialize, Deserialize)]
struct StoredRequest {
    sequence: u64,
    inputs: BTreeMap<String, String>,
}

pub(super) fn read_queue(connection: &Connection) -> Result<StoredQueue> {
    let trees: BTreeMap<i64, Arc<TreeText>> = connection
        .prepare("SELECT id, text FROM trees")?
        .query_and_then([], |row| anyhow::Ok((row.get(0)?, decode(row.get_ref(1)?.as_str()?)?)))?
        .collect::<Result<_>>()?;
    let missions = connection
        .prepare("SELECT tree, request, progress FROM unfinished")?
        .query_and_then([], |row| {
            let tree = trees.get(&row.get(0)?).context("it is damaged: a tree is missing")?.clone();
            let StoredRequest { sequence, inputs } = decode(row.get_ref(1)?.as_str()?)?;
            let progress = decode(row.get_ref(2)?.as_str()?)?;
            Ok(StoredMission {
                sequence,
                definition: MissionDefinition { tree, inputs }.into(),
                progress,
            })
        })?
        .collect::<Result<_>>()?;
    let mut recent_statuses: Vec<_> = connection
        .prepare("SELECT status FROM finished ORDER BY number DESC LIMIT ?1")?
        .query_and_then([RECENT_STATUS_COUNT], |row| decode(row.get_ref(0)?.as_str()?))?
        .collect::<Result<_>>()?;
    recent_statuses.reverse();
    let holds = decode(
        &connection.query_row("SELECT holds FROM node", [], |row| row.get::<_, String>(0))?,
    )?;
    Ok(StoredQueue { missions, recent_statuses, holds })
}

/// Applies `changes`, and returns the statuses that it requests.
pub(super) fn commit(
    connection: &mut Connection,
    changes: &Transaction,
) -> Result<Vec<MissionStatus>> {
    let Transaction { removals, updates, lookups, inserts, holds } = changes;
    let transaction = connection.transaction()?;
    for id in removals {
        remove_unfinished(&transaction, id)?;
    }
    for progress in updates {
        update_mission(&transaction, progress)?;
    }
    let mut known_statuses = Vec::new();
    for id in lookups {
        known_statuses.extend(find_finished(&transaction, id)?);
    }
    for mission in inserts {
        match find_finished(&transaction, &mission.progress.status.id)? {
            Some(status) => known_statuses.push(status),
            None => insert_mission(&transaction, mission)?,
        }
    }
    if let Some(holds) = holds {
        transaction.execute("UPDATE node SET holds = ?1", [encode(holds)?])?;
    }
    transaction.commit()?;
    Ok(known_statuses)
}

fn find_finished(connection: &Connection, id: &str) -> Result<Option<MissionStatus>> {
    let mut query = connection.prepare_cached("SELECT status FROM finished WHERE id = ?1")?;
    let text: Option<String> = query.query_row([id], |row| row.get(0)).optional()?;
    text.as_deref().map(decode).transpose()
}

fn insert_mission(connection: &Connection, mission: &StoredMission) -> Result<()> {
    let StoredMission { sequence, definition, progress } = mission;
    let tree = encode(&definition.tree)?;
    let request =
        encode(&StoredRequest { sequence: *sequence, inputs: definition.inputs.clone() })?;
    connection
        .prepare_cached("INSERT OR IGNORE INTO trees (text) VALUES (?1)")?
        .execute([&tree])?;
    connection
        .prepare_cached(
            "INSERT OR REPLACE INTO unfinished SELECT ?1, id, ?2, ?3 FROM trees WHERE text = ?4",
        )?
        .execute([&progress.status.id, &request, &encode(progress)?, &tree])?;
    Ok(())
}

fn update_mission(connection: &Connection, progress: &MissionProgress) -> Result<()> {
    let status = &progress.status;
    if !status.state.is_final() {
        connection
            .prepare_cached("UPDATE unfinished SET progress = ?2 WHERE id = ?1")?
            .execute([&status.id, &encode(progress)?])?;
        return Ok(());
    }
    remove_unfinished(connection, &status.id)?;
    connection
        .prepare_cached("INSERT OR REPLACE INTO finished (id, status) VALUES (?1, ?2)")?
        .execute([&status.id, &encode(status)?])?;
    connection
        .prepare_cached("DELETE FROM finished WHERE number <= ?1")?
        .execute([connection.last_insert_rowid() - MAX_FINISHED_COUNT])?;
    Ok(())
}

/// Removes the unfinished mission `id`, and its tree if no other mission has that.
fn remove_unfinished(connection: &Connection, id: &str) -> Result<()> {
    let mut removal =
        connection.prepare_cached("DELETE FROM unfinished WHERE id = ?1 RETURNING tree")?;
    if let Some(tree) = removal.query_one([id], |row| row.get::<_, i64>(0)).optional()? {
        connection
            .prepare_cached(
                "DELETE FROM trees WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM unfinished WHERE tree = ?1)",
            )?
            .execute([tree])?;
    }
    Ok(())
}
