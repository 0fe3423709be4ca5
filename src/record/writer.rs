//! Writes one MCAP file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::rc::Rc;

use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use mcap::{Compression, McapResult, WriteOptions};
use serde::Serialize;

use super::schemas::create_schema;
use super::{
    FORMAT_VERSION, FileSummary, METADATA_NAME, MissionTime, OUTLINE_TOPIC, Outline, SETUP_TOPIC,
    STEPS_TOPIC, SUMMARY_OFFSET_KEY, SUMMARY_TOPIC, Setup, StateUpdate, Step, encode_message_pack,
};

/// The chunk size before compression. A larger chunk would gain little, and cost memory.
const CHUNK_BYTES: u64 = 128 << 10;
const FLUSHES_PER_ENCODER: u64 = 256;

type Encoder = mcap::Writer<NoSeek<SharedBuffer>>;

/// A recording that is being written. The file only ever grows by whole chunks, so it can be
/// read at any time.
pub struct Writer {
    /// The encoder. It writes to `buffer`, because after an I/O error it cannot be used, or even
    /// dropped.
    mcap: Encoder,
    buffer: SharedBuffer,
    file: File,
    size: u64,
    flush_count: u64,
    start_nanos: u64,
    channels: BTreeMap<&'static str, u16>,
    message: Vec<u8>,
    summary: FileSummary,
}

#[derive(Clone, Default)]
struct SharedBuffer(Rc<RefCell<Vec<u8>>>);

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer {
    /// Starts a recording in `file`. Only a mission's first file has a `setup`.
    pub fn new(file: File, outline: &Outline, setup: Option<&Setup>) -> io::Result<Self> {
        let buffer = SharedBuffer::default();
        let mut mcap = create_encoder(&buffer)?;
        write_metadata(&mut mcap, METADATA_NAME, "version", FORMAT_VERSION.into())?;
        let mut writer = Self {
            mcap,
            buffer,
            file,
            size: 0,
            flush_count: 0,
            start_nanos: outline.start_nanos,
            channels: BTreeMap::new(),
            message: Vec::new(),
            summary: FileSummary::default(),
        };
        writer.write_json(OUTLINE_TOPIC, MissionTime::ZERO, outline)?;
        if let Some(setup) = setup {
            writer.write_json(SETUP_TOPIC, MissionTime::ZERO, setup)?;
        }
        writer.flush()?;
        Ok(writer)
    }

    /// Appends a step that occurred `elapsed` after the mission's start.
    pub fn write_step(&mut self, elapsed: MissionTime, step: &Step) -> io::Result<()> {
        encode_message_pack(step, &mut self.message);
        self.write_message(STEPS_TOPIC, elapsed)
    }

    /// Appends a step that is already encoded as MessagePack.
    pub(super) fn write_encoded_step(
        &mut self,
        elapsed: MissionTime,
        step: &[u8],
    ) -> io::Result<()> {
        self.message.extend_from_slice(step);
        self.write_message(STEPS_TOPIC, elapsed)
    }

    /// Appends a state update. It must follow the step that caused it.
    pub fn write_update(&mut self, elapsed: MissionTime, update: &StateUpdate) -> io::Result<()> {
        self.summary.add_update(elapsed, update);
        self.write_json(update.topic(), elapsed, update)
    }

    /// Writes all buffered messages to the kernel, so that they survive a crash of the process.
    pub fn flush(&mut self) -> io::Result<()> {
        let flushed = self.mcap.flush();
        self.write_buffer(flushed)?;
        self.flush_count += 1;
        if self.flush_count.is_multiple_of(FLUSHES_PER_ENCODER) {
            self.replace_encoder()?;
        }
        Ok(())
    }

    /// Writes the summary and the footer, and returns the file's size in bytes.
    pub fn finish(mut self) -> io::Result<u64> {
        self.flush()?;
        let (offset, summary) = (self.size, std::mem::take(&mut self.summary));
        let elapsed = MissionTime::from_millis(summary.span_millis.map_or(0, |[_, last]| last + 1));
        self.write_json(SUMMARY_TOPIC, elapsed, &summary)?;
        write_metadata(&mut self.mcap, "navtree_summary", SUMMARY_OFFSET_KEY, offset)?;
        let finished = self.mcap.finish().map(drop);
        self.write_buffer(finished).map(|()| self.size)
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    /// Replaces the encoder to bound memory: it keeps a record of every chunk, even with no index
    /// to write.
    fn replace_encoder(&mut self) -> io::Result<()> {
        self.mcap = create_encoder(&self.buffer)?;
        // Discards the new encoder's header and the old one's footer, which do not belong in the
        // middle of a file.
        self.buffer.0.take();
        for (topic, &id) in &self.channels {
            add_channel(&mut self.mcap, id, topic).map_err(io::Error::other)?;
        }
        Ok(())
    }

    fn write_json(
        &mut self,
        topic: &'static str,
        elapsed: MissionTime,
        value: &impl Serialize,
    ) -> io::Result<()> {
        serde_json::to_writer(&mut self.message, value)?;
        self.write_message(topic, elapsed)
    }

    fn write_message(&mut self, topic: &'static str, elapsed: MissionTime) -> io::Result<()> {
        let channel_id = match self.channels.get(topic) {
            Some(&id) => id,
            None => {
                let id = self.channels.len() as u16 + 1;
                add_channel(&mut self.mcap, id, topic).map_err(io::Error::other)?;
                *self.channels.entry(topic).or_insert(id)
            }
        };
        let log_time = self.start_nanos + elapsed.as_nanos() as u64;
        let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time };
        let written = self.mcap.write_to_known_channel(&header, &self.message);
        self.message.clear();
        // Nothing is written before the first flush, so that a file is either empty or has its
        // outline.
        if self.flush_count == 0 {
            written.map_err(io::Error::other)
        } else {
            self.write_buffer(written)
        }
    }

    fn write_buffer(&mut self, encoded: McapResult<()>) -> io::Result<()> {
        encoded.map_err(io::Error::other)?;
        let bytes = self.buffer.0.take();
        self.size += bytes.len() as u64;
        self.file.write_all(&bytes)
    }
}

/// Adds the channel of `topic`, and its schema under the same `id`.
fn add_channel(mcap: &mut Encoder, id: u16, topic: &str) -> McapResult<u16> {
    let (schema_id, encoding) = match create_schema(topic) {
        Some((name, text)) => {
            (mcap.add_schema_with_id(id, &name, "jsonschema", text.as_bytes())?, "json")
        }
        None => (0, "msgpack"),
    };
    mcap.add_channel_with_id(id, schema_id, topic, encoding, &BTreeMap::new())
}

fn write_metadata(mcap: &mut Encoder, name: &str, key: &str, value: u64) -> io::Result<()> {
    let metadata = [(key.into(), value.to_string())].into();
    mcap.write_metadata(&Metadata { name: name.into(), metadata }).map_err(io::Error::other)
}

/// Creates an encoder that writes no index, which would have to stay in memory until the file is
/// closed.
fn create_encoder(buffer: &SharedBuffer) -> io::Result<Encoder> {
    let options = WriteOptions::new()
        .library(concat!("navtree ", env!("CARGO_PKG_VERSION")))
        .compression(Some(Compression::Zstd))
        .compression_level(1)
        .compression_threads(0)
        .chunk_size(Some(CHUNK_BYTES))
        .disable_seeking(true)
        .emit_message_indexes(false)
        .emit_summary_records(false)
        .emit_summary_offsets(false)
        .calculate_data_section_crc(false);
    options.create(NoSeek::new(buffer.clone())).map_err(io::Error::other)
}
