//! Stores targets field by field, through `#[serde(with)]`. `Target`'s own `Deserialize` reads the
//! literals that users write.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::geometry::Quaternion;
use crate::literal::Target;
use crate::time::Stamp;

/// A target, or a container of targets.
pub(crate) trait Targets {
    type Stored: Serialize + DeserializeOwned;

    fn to_stored(&self) -> Self::Stored;
    fn from_stored(stored: Self::Stored) -> Self;
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredTarget {
    frame: Option<Arc<str>>,
    position: [f64; 3],
    orientation: Option<Quaternion>,
    #[serde(default)]
    stamp: Option<Stamp>,
}

impl Targets for Target {
    type Stored = StoredTarget;

    fn to_stored(&self) -> StoredTarget {
        let Self { frame, position, orientation, stamp } = self.clone();
        StoredTarget { frame, position, orientation, stamp }
    }

    fn from_stored(StoredTarget { frame, position, orientation, stamp }: StoredTarget) -> Self {
        Self { frame, position, orientation, stamp }
    }
}

impl<T: Targets> Targets for Vec<T> {
    type Stored = Vec<T::Stored>;

    fn to_stored(&self) -> Self::Stored {
        self.iter().map(T::to_stored).collect()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        stored.into_iter().map(T::from_stored).collect()
    }
}

impl<T: Targets> Targets for Option<T> {
    type Stored = Option<T::Stored>;

    fn to_stored(&self) -> Self::Stored {
        self.as_ref().map(T::to_stored)
    }

    fn from_stored(stored: Self::Stored) -> Self {
        stored.map(T::from_stored)
    }
}

/// A target with a value that belongs to it.
impl<T: Clone + Serialize + DeserializeOwned> Targets for (Target, T) {
    type Stored = (StoredTarget, T);

    fn to_stored(&self) -> Self::Stored {
        (self.0.to_stored(), self.1.clone())
    }

    fn from_stored((target, value): Self::Stored) -> Self {
        (Target::from_stored(target), value)
    }
}

pub(crate) fn serialize<S: Serializer>(targets: &impl Targets, to: S) -> Result<S::Ok, S::Error> {
    targets.to_stored().serialize(to)
}

pub(crate) fn deserialize<'de, T: Targets, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Stored::deserialize(from).map(T::from_stored)
}
