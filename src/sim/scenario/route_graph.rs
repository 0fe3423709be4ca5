//! The graph of the route server.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::geometry::Pose;
use crate::sim::deserialize::{MapPose, deserialize_mapping};

/// The key `route_graph`. Every edge joins two of its nodes, and can be driven in both directions.
#[derive(Clone, Debug, PartialEq)]
pub struct RouteGraph {
    /// The position of each node, by its id.
    pub(in crate::sim) nodes: BTreeMap<u16, Pose>,
    /// Pairs of node ids. An edge's id is its index plus one.
    pub(in crate::sim) edges: Vec<[u16; 2]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RouteGraphKeys {
    nodes: BTreeMap<u16, MapPose>,
    edges: Vec<[u16; 2]>,
}

impl<'de> Deserialize<'de> for RouteGraph {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_mapping(deserializer, |RouteGraphKeys { nodes, edges }| {
            if let Some(id) = edges.as_flattened().iter().find(|id| !nodes.contains_key(id)) {
                return Err(format!("an edge names the node {id}, which is not under `nodes`"));
            }
            let nodes = nodes.into_iter().map(|(id, MapPose(pose))| (id, pose)).collect();
            Ok(Self { nodes, edges })
        })
    }
}
