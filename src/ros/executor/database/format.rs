//! The mission database's schema, and the encoding of its values.

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::dispatch::scheduler::Holds;

/// SQLite's `application_id`: "navt".
const APPLICATION_ID: i32 = 0x6e61_7674;
/// SQLite's `user_version`.
const VERSION: i32 = 1;

const SCHEMA: &str = "
    CREATE TABLE trees (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
    CREATE TABLE unfinished (
        id TEXT PRIMARY KEY, tree INTEGER NOT NULL, request TEXT NOT NULL, progress TEXT NOT NULL
    );
    CREATE INDEX unfinished_by_tree ON unfinished (tree);
    CREATE TABLE finished (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL);
    CREATE TABLE node (holds TEXT NOT NULL);";

pub(super) fn create_schema(connection: &Connection) -> Result<()> {
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", VERSION)?;
    connection.execute_batch(SCHEMA)?;
    connection.execute("INSERT INTO node VALUES (?1)", [encode(&Holds::default())?])?;
    Ok(())
}

/// Checks that the file is an undamaged mission database of this release's version.
pub(super) fn check_database(connection: &Connection, file_size: u64) -> Result<()> {
    let read_integer = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    ensure!(read_integer("application_id")? == APPLICATION_ID, "it is not navtree's");
    let version = read_integer("user_version")?;
    ensure!(version == VERSION, "its version is {version}, and this release reads {VERSION}");
    let expected_size = read_integer("page_count")? as u64 * read_integer("page_size")? as u64;
    ensure!(
        file_size >= expected_size,
        "it is cut off: {file_size} bytes, expected {expected_size}"
    );
    let result: String =
        connection.pragma_query_value(None, "integrity_check", |row| row.get(0))?;
    ensure!(result == "ok", "it is damaged: {}", result.replace('\n', " "));
    Ok(())
}

/// Encodes `value` as a CRC-32 in hexadecimal, a space and JSON. SQLite has no checksums.
pub(super) fn encode(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    Ok(format!("{:08x} {json}", crc32fast::hash(json.as_bytes())))
}

pub(super) fn decode<T: DeserializeOwned>(text: &str) -> Result<T> {
    let is_intact = |(checksum, json): &(&str, &str)| {
        u32::from_str_radix(checksum, 16) == Ok(crc32fast::hash(json.as_bytes()))
    };
    let (_, json) =
        text.split_once(' ').filter(is_intact).context("it is damaged: a checksum is wrong")?;
    Ok(serde_json::from_str(json)?)
}
