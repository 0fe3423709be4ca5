//! Sends `tracing` events to rcl's logger and to `/rosout` from a dedicated thread, so that a
//! blocked terminal never delays a cancel request.

use std::cell::Cell;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, thread};

use anyhow::Result;
use r2r_rcl::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::queue::ByteQueue;
use super::rcl::{check_return_code, default_allocator, is_success};

/// The queue's size in bytes above which it drops lines other than errors.
const QUEUE_CAPACITY: usize = 256 << 10;
const ERROR_QUEUE_CAPACITY: usize = 8 << 20;
/// The rate limit, which keeps a tree that fails in a loop from filling the disk. Errors are
/// exempt.
const MAX_LINES_PER_SECOND: u32 = 200;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// A line as `/rosout` takes it.
pub(super) struct LogLine<'a> {
    pub(super) logger_name: &'a str,
    pub(super) severity: u8,
    pub(super) message: &'a str,
    pub(super) time: SystemTime,
}

pub(super) type LogSink = Box<dyn FnMut(&LogLine) + Send>;

enum LogCommand {
    Line { level: Level, message: String, time: SystemTime },
    SetName(String),
    SetSink(Option<LogSink>),
    Flush(SyncSender<()>),
}

static QUEUE: ByteQueue<LogCommand> = ByteQueue::new();
/// The lines that a full queue has dropped since the last report.
static DROPPED_COUNT: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// `Some` while this thread's lines do not wake the log's thread.
    static HAS_DEFERRED_LINES: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Runs `work`, and only then wakes the log's thread for its lines. That thread would otherwise
/// compete with `work` for a core.
pub(in crate::ros) fn defer_during<T>(work: impl FnOnce() -> T) -> T {
    HAS_DEFERRED_LINES.set(Some(false));
    let result = work();
    if HAS_DEFERRED_LINES.take() == Some(true) {
        QUEUE.wake();
    }
    result
}

/// Locks rcl's logger, which is not thread-safe. A blocked terminal holds the lock.
fn lock_logger() -> MutexGuard<'static, ()> {
    static LOGGER: Mutex<()> = Mutex::new(());
    LOGGER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(in crate::ros) fn start() {
    // SAFETY: No other thread logs yet.
    is_success(unsafe { rcutils_logging_initialize() });
    let subscriber = Arc::new(tracing_subscriber::registry().with(RosLayer));
    _ = tracing::subscriber::set_global_default(subscriber);
    thread::spawn(write_lines);
}

/// Applies the logging flags in `arguments`. Only the first call has an effect.
pub(super) fn configure(arguments: &rcl_arguments_t) -> Result<()> {
    static IS_CONFIGURED: AtomicBool = AtomicBool::new(false);
    if IS_CONFIGURED.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let _lock = lock_logger();
    // SAFETY: The logger is locked.
    check_return_code(unsafe { rcl_logging_configure(arguments, &default_allocator()) })
}

/// Returns false after `--disable-rosout-logs`.
pub(super) fn is_rosout_enabled() -> bool {
    // SAFETY: It reads a flag that `configure` has set.
    unsafe { rcl_logging_rosout_enabled() }
}

fn send_command(command: LogCommand) {
    QUEUE.push(command, 0, usize::MAX);
}

/// Sets the logger's name from `full_node_name`.
pub(in crate::ros) fn set_logger_name(full_node_name: &str) {
    send_command(LogCommand::SetName(full_node_name.trim_start_matches('/').replace('/', ".")));
}

/// Passes each later line to `sink` as well, on the log's thread.
pub(super) fn set_sink(sink: Option<LogSink>) {
    send_command(LogCommand::SetSink(sink));
}

/// Waits up to `FLUSH_TIMEOUT` for the queued lines to be written, and resets the rate limit.
pub(in crate::ros) fn flush() {
    let (done, receiver) = sync_channel(1);
    send_command(LogCommand::Flush(done));
    _ = receiver.recv_timeout(FLUSH_TIMEOUT);
}

/// Resets the rate limit, without waiting for the queued lines.
pub(in crate::ros) fn reset_rate_limit() {
    QUEUE.push(LogCommand::Flush(sync_channel(1).0), 0, QUEUE_CAPACITY);
}

/// Logs a line from the core.
pub(in crate::ros) fn log(level: crate::protocol::Level, line: &str) {
    let line = crate::literal::escape_log_text(line);
    match level {
        crate::protocol::Level::Debug => tracing::debug!("{line}"),
        crate::protocol::Level::Info => tracing::info!("{line}"),
        crate::protocol::Level::Warn => tracing::warn!("{line}"),
        crate::protocol::Level::Error => tracing::error!("{line}"),
    }
}

struct RosLayer;

impl<S: Subscriber> Layer<S> for RosLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (level, mut message) = (*event.metadata().level(), String::new());
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message = format!("{value:?}"));
        let capacity = if level == Level::ERROR { ERROR_QUEUE_CAPACITY } else { QUEUE_CAPACITY };
        let (byte_count, time) = (message.len(), SystemTime::now());
        let line = LogCommand::Line { level, message, time };
        if !QUEUE.push_without_waking(line, byte_count, capacity) && level < Level::DEBUG {
            DROPPED_COUNT.fetch_add(1, Ordering::Relaxed);
        }
        match HAS_DEFERRED_LINES.get() {
            Some(_) => HAS_DEFERRED_LINES.set(Some(true)),
            None => QUEUE.wake(),
        }
    }
}

fn write_lines() {
    let mut writer = LogWriter { name: "navtree".into(), sink: None };
    let (mut window_start, mut line_count) = (Instant::now(), 0u32);
    while let Some(command) = QUEUE.pop(Duration::MAX) {
        if window_start.elapsed() >= Duration::from_secs(1)
            || matches!(command, LogCommand::Flush(_))
        {
            let dropped_count = line_count.saturating_sub(MAX_LINES_PER_SECOND)
                + DROPPED_COUNT.swap(0, Ordering::Relaxed);
            if dropped_count > 0 {
                let message = format!(
                    "{dropped_count} log lines were dropped (the limit is {MAX_LINES_PER_SECOND} per second)"
                );
                writer.write(Level::WARN, &message, SystemTime::now());
            }
            (window_start, line_count) = (Instant::now(), 0);
        }
        match command {
            LogCommand::Line { level, message, time } => {
                let is_rate_limited = matches!(level, Level::INFO | Level::WARN);
                line_count += u32::from(is_rate_limited);
                if !is_rate_limited || line_count <= MAX_LINES_PER_SECOND {
                    writer.write(level, &message, time);
                }
            }
            LogCommand::SetName(name) => writer.name = name,
            LogCommand::SetSink(sink) => writer.sink = sink,
            LogCommand::Flush(done) => _ = done.send(()),
        }
    }
}

struct LogWriter {
    name: String,
    sink: Option<LogSink>,
}

impl LogWriter {
    fn write(&mut self, level: Level, message: &str, time: SystemTime) {
        use RCUTILS_LOG_SEVERITY::*;
        let severity = match level {
            Level::ERROR => RCUTILS_LOG_SEVERITY_ERROR,
            Level::WARN => RCUTILS_LOG_SEVERITY_WARN,
            Level::INFO => RCUTILS_LOG_SEVERITY_INFO,
            _ => RCUTILS_LOG_SEVERITY_DEBUG,
        } as u8;
        // A server's message must not terminate a C string or inject terminal escape sequences.
        let message = message.replace(|c: char| c.is_control() && c != '\n', " ");
        let [name, text] =
            [&self.name, &message].map(|text| CString::new(&**text).unwrap_or_default());
        let location = rcutils_log_location_t {
            function_name: c"".as_ptr(),
            file_name: c"".as_ptr(),
            line_number: 0,
        };
        // SAFETY: The logger is locked, and the strings outlive the calls.
        unsafe {
            let _lock = lock_logger();
            if !rcutils_logging_logger_is_enabled_for(name.as_ptr(), severity.into()) {
                return;
            }
            rcutils_log(&location, severity.into(), name.as_ptr(), c"%s".as_ptr(), text.as_ptr());
        }
        if let Some(sink) = &mut self.sink {
            sink(&LogLine { logger_name: &self.name, severity, message: &message, time });
        }
    }
}
