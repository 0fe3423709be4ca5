//! Reads the messages of an MCAP file sequentially, so that a truncated file opens too.
//!
//! The `mcap` crate's readers allocate by the lengths in the file before they can be checked. This
//! one allocates only as bytes arrive, and validates each chunk before its use.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use mcap::MAGIC;
use mcap::records::op;

use super::error::ReadError;
use super::{FORMAT_VERSION, METADATA_NAME, SUMMARY_OFFSET_KEY};

/// Larger than the outline of the largest tree that loads.
const MAX_RECORD_BYTES: u64 = 256 << 20;
/// The part of a file's end that is searched for the summary's offset.
const TAIL_BYTES: u64 = 256;
const RECORD_HEADER_BYTES: usize = 9;

/// One message, which borrows from its reader.
pub(super) struct Message<'a> {
    pub(super) topic: &'a str,
    pub(super) log_time: u64,
    pub(super) data: &'a [u8],
}

pub(super) struct ContainerReader {
    file: BufReader<File>,
    decompressor: zstd::bulk::Decompressor<'static>,
    topics: BTreeMap<u16, String>,
    /// The body of the last top-level record.
    body: Vec<u8>,
    /// The records of the current chunk, and the offset of the first unread one.
    chunk: Vec<u8>,
    chunk_offset: usize,
    /// Whether navtree wrote the file. Another tool may add records of other kinds.
    is_own_file: bool,
    /// The format's version, or 0 until it has been read.
    pub(super) version: u32,
    /// Whether the end of the data section has been read.
    pub(super) is_complete: bool,
}

impl ContainerReader {
    pub(super) fn new(file: File) -> Result<Self, ReadError> {
        let mut reader = Self {
            file: BufReader::with_capacity(1 << 16, file),
            decompressor: zstd::bulk::Decompressor::new()?,
            topics: BTreeMap::new(),
            body: Vec::new(),
            chunk: Vec::new(),
            chunk_offset: 0,
            is_own_file: false,
            version: 0,
            is_complete: false,
        };
        reader.read_body(MAGIC.len() as u64)?;
        if MAGIC.starts_with(&reader.body) { Ok(reader) } else { Err(ReadError::Foreign) }
    }

    /// Returns the next message, or `None` at the end of the file, even a truncated one.
    pub(super) fn next_message(&mut self) -> Result<Option<Message<'_>>, ReadError> {
        loop {
            if self.chunk_offset == self.chunk.len() {
                if self.is_complete || !self.read_top_level_record()? {
                    return Ok(None);
                }
                continue;
            }
            let (opcode, range) = self.take_chunk_record()?;
            if opcode == op::MESSAGE {
                let mut fields = Fields(&self.chunk[range]);
                let channel = u16::from_le_bytes(fields.take_array()?);
                let topic = self.topics.get(&channel);
                let topic = topic.ok_or_else(|| ReadError::corrupt("a message has no channel"))?;
                let (_sequence, log_time) = (fields.take_u32()?, fields.take_u64()?);
                let _publish_time = fields.take_u64()?;
                return Ok(Some(Message { topic, log_time, data: fields.0 }));
            } else if opcode == op::CHANNEL {
                let mut fields = Fields(&self.chunk[range]);
                let (channel, _schema) = (fields.take_array()?, fields.take(2)?);
                self.topics.insert(u16::from_le_bytes(channel), fields.take_string()?.into());
            }
        }
    }

    /// Continues at the chunk that holds the summary. Returns false if the file's end names none.
    pub(super) fn seek_to_summary(&mut self) -> Result<bool, ReadError> {
        let size = self.file.seek(SeekFrom::End(0))?;
        self.file.seek(SeekFrom::Start(size.saturating_sub(TAIL_BYTES)))?;
        self.read_body(TAIL_BYTES)?;
        let key = SUMMARY_OFFSET_KEY.as_bytes();
        let Some(index) = self.body.windows(key.len()).rposition(|window| window == key) else {
            return Ok(false);
        };
        let offset = Fields(&self.body[index + key.len()..]).take_string()?;
        self.file.seek(SeekFrom::Start(offset.parse().map_err(ReadError::corrupt)?))?;
        self.chunk_offset = self.chunk.len();
        Ok(true)
    }

    fn take_chunk_record(&mut self) -> Result<(u8, Range<usize>), ReadError> {
        let mut fields = Fields(&self.chunk[self.chunk_offset..]);
        let ([opcode], length) = (fields.take_array()?, fields.take_u64()?);
        let start = self.chunk_offset + RECORD_HEADER_BYTES;
        self.chunk_offset = start + fields.take(length)?.len();
        Ok((opcode, start..self.chunk_offset))
    }

    /// Reads a record outside the chunks. Returns false if the file ends first.
    fn read_top_level_record(&mut self) -> Result<bool, ReadError> {
        let mut header = [0; RECORD_HEADER_BYTES];
        if !self.read_body(RECORD_HEADER_BYTES as u64)? {
            return Ok(false);
        }
        header.copy_from_slice(&self.body);
        let [opcode, length @ ..] = header;
        let length = u64::from_le_bytes(length);
        // After a power cut, a file may end with blocks of zeros.
        if (opcode, length) == (0, 0) && self.is_rest_zero()? {
            return Ok(false);
        }
        check_size(length)?;
        if !self.read_body(length)? {
            return match self.body.ends_with(MAGIC) {
                true => Err(ReadError::corrupt("a record extends beyond the end of the file")),
                false => Ok(false),
            };
        }
        match opcode {
            op::HEADER if self.version == 0 => {
                let mut fields = Fields(&self.body);
                let (_profile, library) = (fields.take_string()?, fields.take_string()?);
                self.is_own_file = library.starts_with("navtree ");
            }
            op::METADATA => self.read_version()?,
            op::CHUNK | op::CHANNEL | op::DATA_END if self.version == 0 => {
                return Err(ReadError::Foreign);
            }
            op::CHUNK => self.unpack_chunk()?,
            op::DATA_END if length == 4 => self.is_complete = true,
            _ if self.is_own_file => {
                return Err(ReadError::corrupt(format!("unexpected record type {opcode:#04x}")));
            }
            _ => (self.chunk, self.chunk_offset) = ([&header, &self.body[..]].concat(), 0),
        }
        Ok(true)
    }

    /// Reads up to `length` bytes into `body`, and returns whether the file had them all.
    fn read_body(&mut self, length: u64) -> Result<bool, ReadError> {
        self.body.clear();
        Ok(self.file.by_ref().take(length).read_to_end(&mut self.body)? as u64 == length)
    }

    fn is_rest_zero(&mut self) -> Result<bool, ReadError> {
        loop {
            let has_more = self.read_body(1 << 16)?;
            let is_zero = self.body.iter().all(|&byte| byte == 0);
            if !(has_more && is_zero) {
                return Ok(is_zero);
            }
        }
    }

    fn read_version(&mut self) -> Result<(), ReadError> {
        let mut fields = Fields(&self.body);
        if fields.take_string()? != METADATA_NAME {
            return Ok(());
        }
        let (_map_length, _key) = (fields.take_u32()?, fields.take_string()?);
        let version = fields.take_string()?;
        let supported = version.parse().ok().filter(|number| (1..=FORMAT_VERSION).contains(number));
        self.version = supported.ok_or_else(|| ReadError::Version(version.into()))?;
        Ok(())
    }

    fn unpack_chunk(&mut self) -> Result<(), ReadError> {
        let mut fields = Fields(&self.body);
        let (_time_range, size) = (fields.take(16)?, fields.take_u64()?);
        let (checksum, compression) = (fields.take_u32()?, fields.take_string()?);
        let stored_size = fields.take_u64()?;
        let stored = fields.take(stored_size)?;
        check_size(size)?;
        self.chunk.clear();
        self.chunk_offset = 0;
        let result = match compression {
            _ if !fields.0.is_empty() => Err("a chunk is longer than its content".into()),
            "" => {
                self.chunk.extend_from_slice(stored);
                Ok(())
            }
            "zstd" => {
                self.chunk.try_reserve_exact(size as usize).map_err(ReadError::corrupt)?;
                let result = self.decompressor.decompress_to_buffer(stored, &mut self.chunk);
                result.map(drop).map_err(|error| format!("cannot decompress a chunk: {error}"))
            }
            _ => Err(format!("a chunk's compression is {compression:?}, expected \"zstd\"")),
        };
        // Without this, corruption would appear as a different decision. A checksum of 0 is unset.
        let is_intact = self.chunk.len() as u64 == size
            && (checksum == 0 || checksum == crc32fast::hash(&self.chunk));
        if result.is_err() || !is_intact {
            self.chunk.clear();
            let cause = result.err().unwrap_or("a chunk's size or checksum is wrong".into());
            return Err(ReadError::Corrupt(cause));
        }
        Ok(())
    }
}

fn check_size(byte_count: u64) -> Result<(), ReadError> {
    if byte_count > MAX_RECORD_BYTES {
        let cause = format!("a record has {byte_count} bytes, expected at most {MAX_RECORD_BYTES}");
        return Err(ReadError::Corrupt(cause));
    }
    Ok(())
}

/// The unread fields of a record.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, byte_count: u64) -> Result<&'a [u8], ReadError> {
        let taken = self.0.split_off(..usize::try_from(byte_count).unwrap_or(usize::MAX));
        taken.ok_or_else(|| ReadError::corrupt("a field extends beyond its record"))
    }

    fn take_array<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        Ok(self.take(N as u64)?.try_into().expect("`take` returns N bytes"))
    }

    fn take_u32(&mut self) -> Result<u32, ReadError> {
        self.take_array().map(u32::from_le_bytes)
    }

    fn take_u64(&mut self) -> Result<u64, ReadError> {
        self.take_array().map(u64::from_le_bytes)
    }

    fn take_string(&mut self) -> Result<&'a str, ReadError> {
        let length = self.take_u32()?;
        str::from_utf8(self.take(length.into())?).map_err(ReadError::corrupt)
    }
}
