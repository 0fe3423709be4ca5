//! An occupancy grid as a downsampled PNG image.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{GrayImage, ImageFormat};
use serde::{Deserialize, Serialize};

use crate::geometry::Pose;

const MAX_SIDE_PIXELS: usize = 1024;

/// An image of a map, whose size is bounded regardless of the grid's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapImage {
    /// The x, y and yaw of the first pixel's outer corner.
    origin: [f64; 3],
    /// A pixel's side in metres.
    resolution: f64,
    /// The PNG file in Base64. The first row has the lowest y. 0 is unknown, 1 free and 2 occupied.
    png: String,
}

impl MapImage {
    pub(super) fn encoded_size(&self) -> usize {
        self.png.len()
    }

    /// Renders the `cells` of a `nav_msgs/OccupancyGrid`. Returns `None` if the grid is empty,
    /// `resolution` is not positive, or a value is not finite.
    pub fn new(
        width: usize,
        resolution: f64,
        origin: Pose,
        cells: impl ExactSizeIterator<Item = i8>,
    ) -> Option<Self> {
        let origin = [origin.x, origin.y, origin.yaw];
        let is_valid = resolution > 0.0 && (origin.iter().sum::<f64>() + resolution).is_finite();
        let height = cells.len().checked_div(width).filter(|&rows| rows > 0 && is_valid)?;
        let scale = width.max(height).div_ceil(MAX_SIDE_PIXELS);
        let [columns, rows] = [width, height].map(|side| side.div_ceil(scale) as u32);
        let mut image = GrayImage::new(columns, rows);
        for (index, cell) in cells.take(width * height).enumerate() {
            let [x, y] =
                [index % width, index / width].map(|coordinate| (coordinate / scale) as u32);
            // Takes the maximum, so that a thin wall survives downsampling.
            let [pixel] = &mut image.get_pixel_mut(x, y).0;
            *pixel = (u8::from(cell >= 0) + u8::from(cell >= 50)).max(*pixel);
        }
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).ok()?;
        let png = BASE64_STANDARD.encode(png.into_inner());
        Some(Self { origin, resolution: resolution * scale as f64, png })
    }
}
