//! The TF tree with its recent history, for a mission and for the dispatcher's cache.

mod error;
mod history;
mod isometry;
mod trail;

use std::sync::Arc;
use std::time::Duration;
use std::{iter, ptr};

use foldhash::HashMap;

use crate::geometry::Transform;
use crate::time::{Freshness, SampleTime, SensorTime, Stamp};
use error::EdgeError;
pub(crate) use error::LookupError;
use history::History;
pub(crate) use isometry::Isometry;
pub(crate) use trail::{Trail, TrailCursor};

/// The default of [`Query::max_base_age`], and its lower limit.
const MAX_BASE_AGE: Duration = Duration::from_secs(1);
/// The maximum age of a dynamic transform that does not follow the motion of the base, as in tf2.
const MAX_AGE: Duration = Duration::from_secs(10);
/// A stamp that precedes the oldest sample by at most this duration uses that sample.
const MAX_EXTRAPOLATION: Duration = Duration::from_millis(100);

/// The transforms of every frame. An insertion takes constant time.
#[derive(Debug, Default)]
pub(crate) struct TransformBuffer {
    edges: Vec<Edge>,
    index_by_child: HashMap<Arc<str>, usize>,
}

#[derive(Debug)]
struct Edge {
    parent: Arc<str>,
    child: Arc<str>,
    is_static: bool,
    first_received: SensorTime,
    freshness: Freshness,
    history: History,
}

/// The context of a lookup.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) now: SensorTime,
    pub(crate) base_frame: &'a str,
    /// The maximum age of a transform that follows the motion of the base.
    pub(crate) max_base_age: Duration,
    /// `None` is the latest time.
    pub(crate) stamp: Option<Stamp>,
}

impl TransformBuffer {
    pub(crate) fn insert(&mut self, now: SensorTime, transform: &Transform) {
        let (parent, child) = (strip_slash(&transform.parent), strip_slash(&transform.child));
        let index = self.index_by_child.get(child).copied().unwrap_or_else(|| {
            self.index_by_child.insert(child.into(), self.edges.len());
            self.edges.push(Edge {
                parent: parent.into(),
                child: child.into(),
                is_static: transform.is_static,
                first_received: now,
                freshness: Freshness::default(),
                history: History::default(),
            });
            self.edges.len() - 1
        });
        let edge = &mut self.edges[index];
        if *edge.parent != *parent || edge.is_static != transform.is_static {
            (edge.parent, edge.is_static) = (parent.into(), transform.is_static);
            edge.history.clear();
        }
        if edge.history.latest().is_none() {
            edge.first_received = now;
        }
        edge.freshness.update(now, transform.time);
        let stamp = transform.time.stamp.filter(|_| !transform.is_static);
        edge.history.push(stamp, transform.into());
    }

    /// Removes the dynamic transforms. Static ones stay, because they are never sent again.
    pub(crate) fn remove_dynamic(&mut self) {
        self.edges.iter_mut().filter(|edge| !edge.is_static).for_each(|edge| edge.history.clear());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.live_edges().next().is_none()
    }

    pub(crate) fn contains_frame(&self, frame: &str) -> bool {
        let frame = strip_slash(frame);
        self.live_edges().any(|edge| *edge.parent == *frame || *edge.child == *frame)
    }

    /// Returns whether `ancestor` is `frame` or lies above it.
    pub(crate) fn is_ancestor(&self, ancestor: &str, frame: &str) -> bool {
        self.ancestors(frame).any(|candidate| candidate == strip_slash(ancestor))
    }

    /// Returns whether `frame` moves when the base does, as `base_footprint` and a camera do.
    pub(crate) fn is_attached_to_base(&self, frame: &str, base_frame: &str) -> bool {
        self.is_ancestor(base_frame, frame)
            || self.chain(frame).any(|edge| self.is_base_edge(edge, base_frame))
    }

    /// Returns the pose of the frame `source` in the frame `target`.
    pub(crate) fn look_up(
        &self,
        target: &str,
        source: &str,
        query: Query,
    ) -> Result<Isometry, LookupError> {
        let is_shared = |frame: &&str| self.is_ancestor(frame, target);
        let ancestor = self.ancestors(source).find(is_shared).ok_or(LookupError::Disconnected)?;
        let pose = self.compose(target, ancestor, query)?.inverse()
            * self.compose(source, ancestor, query)?;
        if pose.is_finite() { Ok(pose) } else { Err(LookupError::NotFinite) }
    }

    /// Returns the transforms from which another buffer answers lookups as this one does.
    ///
    /// Each history is reduced to its keyframes. A frame with no children, such as a wheel, has
    /// only its latest sample, unless it is `base_frame` or one of `goal_frames`.
    pub(crate) fn export(
        &self,
        now: SensorTime,
        base_frame: &str,
        goal_frames: &[Arc<str>],
    ) -> Vec<Transform> {
        let parents = self.live_edges().map(|edge| &*edge.parent);
        let frames_with_history: foldhash::HashSet<_> = parents
            .chain(goal_frames.iter().map(|frame| &**frame))
            .chain([base_frame])
            .map(strip_slash)
            .collect();
        let query = Query { now, base_frame, max_base_age: MAX_BASE_AGE, stamp: None };
        let mut transforms = Vec::new();
        for edge in self.live_edges() {
            let (age, max_age) = self.get_age_and_max_age(edge, query);
            let samples = match frames_with_history.contains(&*edge.child) {
                true => edge.history.select_keyframes(max_age),
                false => edge.history.latest().into_iter().collect(),
            };
            let latest_stamp = samples.last().map_or(Stamp::ZERO, |sample| sample.stamp);
            transforms.extend(samples.into_iter().map(|sample| Transform {
                parent: edge.parent.clone(),
                child: edge.child.clone(),
                translation: sample.pose.translation(),
                rotation: sample.pose.rotation(),
                is_static: edge.is_static,
                time: SampleTime {
                    stamp: edge.history.has_stamps().then_some(sample.stamp),
                    age: age.map(|age| age + (latest_stamp - sample.stamp)),
                },
            }));
        }
        transforms
    }

    /// Returns the pose of `frame` in its `ancestor`.
    fn compose(
        &self,
        frame: &str,
        ancestor: &str,
        mut query: Query,
    ) -> Result<Isometry, LookupError> {
        let (mut pose, mut observation_stamp) = (Isometry::IDENTITY, None);
        let mut is_first_dynamic = true;
        let edges = self.chain(frame).take_while(|edge| *edge.child != *ancestor);
        for (index, edge) in edges.enumerate() {
            let latest = edge.history.latest().ok_or(LookupError::Disconnected)?;
            if edge.is_static {
                pose = latest.pose * pose;
                continue;
            }
            let edge_pose = self.sample_edge(edge, query, observation_stamp).map_err(|cause| {
                LookupError::Edge { parent: edge.parent.clone(), child: edge.child.clone(), cause }
            })?;
            pose = edge_pose * pose;
            // A frame such as a tag's is where it was last observed, so the transforms above it
            // are taken at that time.
            if std::mem::take(&mut is_first_dynamic)
                && !latest.stamp.is_zero()
                && query.stamp.is_none_or(|stamp| index == 0 && stamp > latest.stamp)
                && !self.is_above_base(edge, query.base_frame)
            {
                (query.stamp, observation_stamp) = (None, Some(latest.stamp));
            }
        }
        Ok(pose)
    }

    /// Returns the value of a dynamic edge at `query.stamp`, else at `observation_stamp`, else its
    /// latest value.
    fn sample_edge(
        &self,
        edge: &Edge,
        query: Query,
        observation_stamp: Option<Stamp>,
    ) -> Result<Isometry, EdgeError> {
        let latest = edge.history.latest().ok_or(EdgeError::NeverAdvanced)?;
        let stamp = query.stamp.or(observation_stamp).filter(|_| edge.history.has_stamps());
        if stamp.is_none() && edge.freshness.is_fresh(query.now, query.max_base_age) {
            return Ok(latest.pose);
        }
        let (age, max_age) = self.get_age_and_max_age(edge, query);
        if let Some(stamp) = stamp.filter(|stamp| *stamp < latest.stamp) {
            // A localiser may post-date its stamps, so its first transform covers earlier times.
            let is_localiser = max_age == MAX_AGE && self.is_above_base(edge, query.base_frame);
            let max_extrapolation = if is_localiser { MAX_AGE } else { MAX_EXTRAPOLATION };
            return edge.history.interpolate(stamp, max_age, max_extrapolation);
        }
        let age = age.ok_or(EdgeError::NeverAdvanced)?;
        match stamp.and(query.stamp).map(|stamp| stamp - latest.stamp) {
            _ if age > max_age => Err(EdgeError::Stale { age, max_age }),
            Some(offset) if offset > max_age => Err(EdgeError::StampTooNew(offset)),
            _ => Ok(latest.pose),
        }
    }

    /// A base edge has no age until its stamp has advanced. Any other counts from its first sample.
    fn get_age_and_max_age(&self, edge: &Edge, query: Query) -> (Option<Duration>, Duration) {
        let Query { now, base_frame, max_base_age, .. } = query;
        let age = edge.freshness.age(now);
        match self.is_base_edge(edge, base_frame) {
            true => (age, max_base_age),
            false => (age.or(Some(now - edge.first_received)), MAX_AGE),
        }
    }

    /// Returns whether `edge` follows the motion of the base: it is the first dynamic edge above
    /// `base_frame`, or a dynamic edge between that frame and REP 105's `odom`.
    fn is_base_edge(&self, edge: &Edge, base_frame: &str) -> bool {
        let is_odom = |frame: &str| frame.rsplit('/').next() == Some("odom");
        let odom_index = self.chain(base_frame).position(|edge| is_odom(&edge.parent));
        let dynamic_edges = self.chain(base_frame).enumerate().filter(|(_, edge)| !edge.is_static);
        dynamic_edges.enumerate().any(|(dynamic_index, (index, candidate))| {
            ptr::eq(candidate, edge) && (dynamic_index == 0 || Some(index) <= odom_index)
        })
    }

    fn is_above_base(&self, edge: &Edge, base_frame: &str) -> bool {
        self.chain(base_frame).any(|candidate| ptr::eq(candidate, edge))
    }

    fn live_edges(&self) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(|edge| edge.history.latest().is_some())
    }

    /// Returns the edges from `frame` to its root. The count is bounded, as TF may have a cycle.
    fn chain(&self, frame: &str) -> impl Iterator<Item = &Edge> {
        let find_edge = |child: &str| self.index_by_child.get(child).map(|&i| &self.edges[i]);
        iter::successors(find_edge(strip_slash(frame)), move |edge| find_edge(&edge.parent))
            .take(self.edges.len())
    }

    /// Returns `frame` and the frames above it.
    fn ancestors<'a>(&'a self, frame: &'a str) -> impl Iterator<Item = &'a str> {
        iter::once(strip_slash(frame)).chain(self.chain(frame).map(|edge| &*edge.parent))
    }
}

/// Removes the leading slash that tf2 ignores.
pub(crate) fn strip_slash(frame: &str) -> &str {
    frame.trim_start_matches('/')
}
