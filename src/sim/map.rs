//! A ROS map: the YAML file and image that `map_server` reads.

use std::f32::consts::SQRT_2;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use image::{DynamicImage, ImageReader, Limits};
use serde::Deserialize;

use super::ScenarioError;
use super::deserialize::{
    deserialize_bool, deserialize_fraction, deserialize_pose, deserialize_positive,
    deserialize_variant,
};
use crate::geometry::Pose;
use crate::literal::{parse_yaml, read_text};

/// The maximum width and height of a map: 400 m at a resolution of 5 cm.
const MAX_SIDE_CELLS: u32 = 8192;

/// An occupancy grid, laid out like `nav_msgs/OccupancyGrid`.
#[derive(Debug, Default, PartialEq)]
pub struct Map {
    /// The number of cells along x.
    pub width: usize,
    /// The number of cells along y.
    pub height: usize,
    /// The side length of a cell in metres.
    pub resolution: f64,
    /// The outer corner of the first cell. As in Nav2's costmaps, its yaw is zero.
    pub origin: Pose,
    /// The cells in row-major order, from the lowest y.
    pub cells: Vec<Cell>,
    /// The distance from each cell to the nearest occupied cell, in cells.
    clearances: Vec<f32>,
}

/// The occupancy of a cell. The discriminants are the values of `nav_msgs/OccupancyGrid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i8)]
#[expect(missing_docs)]
pub enum Cell {
    Unknown = -1,
    Free = 0,
    Occupied = 100,
}

/// A map's YAML file. Unknown keys are ignored, as in `map_server`.
#[derive(Deserialize)]
#[serde(expecting = "a ROS map file, with `image`, `resolution` and `origin`")]
struct MapFile {
    image: PathBuf,
    #[serde(deserialize_with = "deserialize_positive")]
    resolution: f64,
    #[serde(deserialize_with = "deserialize_pose")]
    origin: Pose,
    #[serde(deserialize_with = "deserialize_bool")]
    negate: bool,
    #[serde(deserialize_with = "deserialize_fraction")]
    occupied_thresh: f64,
    #[serde(deserialize_with = "deserialize_fraction")]
    free_thresh: f64,
    #[serde(default, deserialize_with = "deserialize_variant")]
    mode: MapMode,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum MapMode {
    #[default]
    Trinary,
    Scale,
    Raw,
}

impl Map {
    /// Reads a map's YAML file and the image that it names.
    pub fn load(path: &Path) -> Result<Self, ScenarioError> {
        let file: MapFile = parse_yaml(&read_text(path)?, path)?;
        let image_path = path.with_file_name("").join(&file.image);
        let bytes = fs::read(&image_path)
            .map_err(|error| ScenarioError::Unreadable(image_path.clone(), error))?;
        Self::decode(&file, &bytes).map_err(|error| ScenarioError::Image(image_path, error))
    }

    /// Returns the demo's map, which is decoded once.
    pub(crate) fn built_in() -> Arc<Self> {
        static MAP: LazyLock<Arc<Map>> = LazyLock::new(|| {
            let text = include_str!("../../config/scenarios/depot_map.yaml");
            let file = yaml_serde::from_str(text).expect("the built-in map file is valid");
            let map = Map::decode(&file, include_bytes!("../../config/scenarios/depot_map.png"));
            map.expect("the built-in map image is valid").into()
        });
        MAP.clone()
    }

    fn decode(file: &MapFile, bytes: &[u8]) -> image::ImageResult<Self> {
        let mut limits = Limits::default();
        limits.max_image_width = Some(MAX_SIDE_CELLS);
        limits.max_image_height = Some(MAX_SIDE_CELLS);
        let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        reader.limits(limits);
        Ok(Self::from_image(file, reader.decode()?))
    }

    fn from_image(file: &MapFile, image: DynamicImage) -> Self {
        let image = image.into_luma_alpha8();
        let cell_by_gray_level: Vec<Cell> =
            (0..=u8::MAX).map(|gray_level| file.classify_pixel(gray_level)).collect();
        let cells: Vec<Cell> = (image.rows().rev().flatten())
            .map(|pixel| match pixel.0 {
                [gray_level, u8::MAX] => cell_by_gray_level[usize::from(gray_level)],
                _ => Cell::Unknown,
            })
            .collect();
        let width = image.width() as usize;
        Self {
            width,
            height: image.height() as usize,
            resolution: file.resolution,
            origin: Pose { yaw: 0.0, ..file.origin },
            clearances: compute_chamfer_distances(&cells, width),
            cells,
        }
    }

    /// Returns the distance in metres from `pose` to the nearest occupied cell, or `None` outside
    /// the map.
    #[inline]
    pub fn clearance(&self, pose: Pose) -> Option<f64> {
        let column = (pose.x - self.origin.x) / self.resolution;
        let row = (pose.y - self.origin.y) / self.resolution;
        let is_inside =
            (0.0..self.width as f64).contains(&column) && (0.0..self.height as f64).contains(&row);
        is_inside.then(|| {
            f64::from(self.clearances[row as usize * self.width + column as usize])
                * self.resolution
        })
    }
}

impl MapFile {
    fn classify_pixel(&self, gray_level: u8) -> Cell {
        let occupancy = match self.mode {
            MapMode::Raw if gray_level > 100 => return Cell::Unknown,
            MapMode::Raw => f64::from(gray_level) / 100.0,
            _ if self.negate => f64::from(gray_level) / 255.0,
            _ => 1.0 - f64::from(gray_level) / 255.0,
        };
        match self.mode {
            _ if occupancy > self.occupied_thresh => Cell::Occupied,
            MapMode::Trinary if occupancy >= self.free_thresh => Cell::Unknown,
            _ => Cell::Free,
        }
    }
}

/// Returns each cell's distance to the nearest occupied cell, by a forward and a backward chamfer
/// pass.
fn compute_chamfer_distances(cells: &[Cell], width: usize) -> Vec<f32> {
    let mut distances: Vec<f32> =
        cells.iter().map(|&cell| if cell == Cell::Occupied { 0.0 } else { f32::MAX }).collect();
    for _ in 0..2 {
        let mut previous = vec![f32::MAX; width + 2];
        for row in distances.chunks_mut(width.max(1)) {
            let mut previous_in_row = f32::MAX;
            for (distance, &[left, straight, right]) in row.iter_mut().zip(previous.array_windows())
            {
                previous_in_row =
                    distance.min(left.min(right) + SQRT_2).min(straight.min(previous_in_row) + 1.0);
                *distance = previous_in_row;
            }
            previous[1..=width].copy_from_slice(row);
        }
        distances.reverse();
    }
    distances
}
