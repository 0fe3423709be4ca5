//! The latest mission's history and the executor's state, shared by the recorder and the server's
//! connections.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::executor_state::ExecutorState;
use super::history::History;
use crate::record::{ExecutorUpdate, MissionTime, Outline, StateUpdate, UpdateSink};

/// The interval between two events to a client.
pub(super) const STREAM_PERIOD: Duration = Duration::from_millis(100);
/// The longest interval between two `executor` events. A page without them is not live.
const HEARTBEAT_PERIOD: Duration = Duration::from_millis(500);
/// About five minutes of driving, for a client that connects late.
const MAX_HISTORY_BYTES: usize = 768 << 10;

/// A shared handle to the latest mission's history. The tick thread never takes its lock.
#[derive(Clone, Default)]
pub struct LiveHistory {
    mission: Arc<Mutex<Option<CurrentMission>>>,
    executor: Arc<Mutex<ExecutorState>>,
}

struct CurrentMission {
    sequence_number: u64,
    history: History,
    start_time: Instant,
    end_time: Option<MissionTime>,
    last_read: Option<Instant>,
}

/// What a client has been sent.
#[derive(Default)]
pub(super) struct StreamCursor {
    /// The mission's sequence number, and the count of its entries.
    mission: Option<(u64, u64)>,
    list_version: Option<u64>,
    /// The last `executor` event, and when it was sent.
    executor_event: Option<(String, Instant)>,
}

impl UpdateSink for LiveHistory {
    fn begin_mission(&self, outline: &Outline, elapsed: MissionTime) {
        let start_time = Instant::now().checked_sub(elapsed).unwrap_or_else(Instant::now);
        let (history, mut current) = (History::new(outline), self.lock());
        let sequence_number = current.as_ref().map_or(0, |last| last.sequence_number + 1);
        *current = Some(CurrentMission {
            sequence_number,
            history,
            start_time,
            end_time: None,
            last_read: None,
        });
    }

    fn add_update(&self, elapsed: MissionTime, update: &StateUpdate) {
        if let Some(CurrentMission { history, end_time, .. }) = &mut *self.lock() {
            history.push(elapsed, update);
            history.truncate_to(MAX_HISTORY_BYTES);
            *end_time = matches!(update, StateUpdate::End(_)).then_some(elapsed);
        }
    }

    fn update_executor(&self, update: &ExecutorUpdate) {
        self.lock_executor().apply_update(update);
    }

    fn create_snapshot(&self) -> Vec<StateUpdate> {
        self.lock().as_ref().map(|current| current.history.create_snapshot()).unwrap_or_default()
    }

    fn wait_for_clients(&self) {
        let last_read = self.lock().as_ref().and_then(|current| current.last_read);
        if last_read.is_some_and(|time| time.elapsed() < 10 * STREAM_PERIOD) {
            std::thread::sleep(2 * STREAM_PERIOD);
        }
    }
}

impl LiveHistory {
    /// Returns the server-sent events that are due for `cursor`, and advances it.
    pub(super) fn format_events(&self, cursor: &mut StreamCursor) -> String {
        let delta = self.format_delta(&mut cursor.mission);
        let mut events = delta.map(|delta| format!("data:{delta}\n\n")).unwrap_or_default();
        let has_mission = cursor.mission.is_some();
        let json = self.lock_executor().format_json(has_mission, &mut cursor.list_version);
        let is_due = |(sent_json, sent_time): &(String, Instant)| {
            *sent_json != json || sent_time.elapsed() >= HEARTBEAT_PERIOD
        };
        if cursor.executor_event.as_ref().is_none_or(is_due) {
            events += &format!("event:executor\ndata:{json}\n\n");
            cursor.executor_event = Some((json, Instant::now()));
        }
        events
    }

    /// Returns the updates after `cursor` as JSON, and advances it. Returns `None` if there is no
    /// mission, or if it has ended and everything has been sent.
    fn format_delta(&self, cursor: &mut Option<(u64, u64)>) -> Option<String> {
        let mut current = self.lock();
        let CurrentMission { sequence_number, history, start_time, end_time, last_read } =
            current.as_mut()?;
        *last_read = Some(Instant::now());
        let sent_count = cursor.replace((*sequence_number, history.total_count()));
        let sent_count = sent_count
            .filter(|(number, _)| number == sequence_number)
            .map(|(_, entry_count)| entry_count);
        let has_changed = end_time.is_none() || sent_count != Some(history.total_count());
        has_changed.then(|| {
            history.format_json(sent_count, end_time.unwrap_or_else(|| start_time.elapsed()))
        })
    }

    fn lock(&self) -> MutexGuard<'_, Option<CurrentMission>> {
        self.mission.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_executor(&self) -> MutexGuard<'_, ExecutorState> {
        self.executor.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
