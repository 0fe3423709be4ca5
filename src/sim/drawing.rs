//! Plots one run as an SVG: the map, its zones and obstacles, and the trajectory of each goal.

use std::fmt::{self, Write};
use std::io::Cursor;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{GrayImage, ImageFormat, Luma};
use quick_xml::escape::escape;

use super::{Cell, Map, Scenario, Shape, SimulationEvent, StackOutput, TimeWindow};
use crate::geometry::Pose;
use crate::protocol::GoalId;

const IMAGE_WIDTH: f64 = 900.0;
const MAX_MAP_HEIGHT: f64 = 700.0;
const MARGIN: f64 = 20.0;
const LINE_HEIGHT: f64 = 22.0;
/// The margin of map that is shown around the trajectory, in metres.
const MAP_PADDING: f64 = 5.0;
const MAX_LEGEND_LINES: usize = 20;
/// The Okabe-Ito palette, which colour-blind readers can distinguish.
const COLOURS: [&str; 5] = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00"];
const STYLE: &str = "text{font:14px sans-serif;fill:#222}.small{font-size:11px;text-anchor:middle}\
    .number{font-size:11px;font-weight:bold;text-anchor:middle;fill:#fff}\
    .way{fill:none;stroke-width:3;stroke-linejoin:round;stroke-linecap:round}\
    .slow{fill:#56b4e9;fill-opacity:.25}.obstacle{fill:#555;fill-opacity:.35;stroke:#555}";

/// Collects the trajectory, goals and collisions of a run, and renders them as an SVG.
#[derive(Debug)]
pub struct TrajectoryPlot<'a> {
    scenario: &'a Scenario,
    /// Never empty: the first segment covers the time before the mission's first goal.
    segments: Vec<Segment>,
    collisions: Vec<Pose>,
}

/// The trajectory from the start of one goal to the start of the next.
#[derive(Debug)]
struct Segment {
    id: Option<GoalId>,
    caption: String,
    target: Option<Pose>,
    trajectory: Vec<Pose>,
}

/// The visible rectangle of the map, and its scale in pixels per metre.
struct Viewport {
    min: Pose,
    max: Pose,
    scale: f64,
}

impl<'a> TrajectoryPlot<'a> {
    /// Creates an empty plot, with the robot at the start pose of `scenario`.
    pub fn new(scenario: &'a Scenario) -> Self {
        let initial = Segment {
            id: None,
            caption: String::new(),
            target: None,
            trajectory: vec![scenario.start],
        };
        Self { scenario, segments: vec![initial], collisions: Vec::new() }
    }

    /// Records `event`, which occurred at `time`.
    pub fn record_event(&mut self, time: Duration, event: &SimulationEvent) {
        let segment = self.segments.last_mut().expect("`segments` is never empty");
        let (current_pose, seconds) =
            (segment.trajectory[segment.trajectory.len() - 1], time.as_secs_f64());
        match *event {
            SimulationEvent::PoseChanged(pose) if pose.distance(current_pose) > 0.02 => {
                segment.trajectory.push(pose)
            }
            SimulationEvent::GoalSent(id, goal) => self.segments.push(Segment {
                id: Some(id),
                caption: format!(
                    "{} at {seconds:.2} s",
                    self.scenario.endpoints.action(goal.action()).name
                ),
                target: goal.destination(),
                trajectory: vec![current_pose],
            }),
            SimulationEvent::GroundTruth(StackOutput::Collision(pose)) => {
                self.collisions.push(*pose)
            }
            SimulationEvent::GroundTruth(StackOutput::GoalEnded { id, result, .. })
                if segment.id == Some(*id) =>
            {
                segment.caption += &format!(", {} at {seconds:.2} s", result.status);
            }
            _ => {}
        }
    }

    /// Renders the SVG document. `obstacles` are those sampled for the run.
    pub fn to_svg(&self, title: &str, obstacles: &[(Shape, TimeWindow)]) -> String {
        let mut svg = String::new();
        self.write_svg(&mut svg, title, obstacles).expect("writing to a String cannot fail");
        svg
    }

    fn write_svg(
        &self,
        svg: &mut String,
        title: &str,
        obstacles: &[(Shape, TimeWindow)],
    ) -> fmt::Result {
        let (viewport, segments) = (self.compute_viewport(), &self.segments[1..]);
        let (_, map_bottom) = viewport.to_pixels(viewport.min);
        let height =
            map_bottom + LINE_HEIGHT * (segments.len().min(MAX_LEGEND_LINES + 1) + 2) as f64;
        writeln!(
            svg,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{IMAGE_WIDTH}" height="{height:.0}" viewBox="0 0 {IMAGE_WIDTH} {height:.0}">
<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>
<text x="{MARGIN}" y="26" font-weight="bold">{}</text>"##,
            escape(title.replace(char::is_control, " "))
        )?;
        viewport.draw_map(svg, &self.scenario.map)?;
        for zone in &self.scenario.slow_zones {
            viewport.draw_shape(svg, zone.shape, "slow", &format!("{} m/s", zone.speed))?;
        }
        for &(shape, TimeWindow { start, end }) in obstacles {
            let label = match (start.as_secs_f64(), end) {
                (0.0, Duration::MAX) => String::new(),
                (start, Duration::MAX) => format!("from {start:.0} s"),
                (start, end) => format!("{start:.0} to {:.0} s", end.as_secs_f64()),
            };
            viewport.draw_shape(svg, shape, "obstacle", &label)?;
        }
        let colours = || COLOURS.into_iter().cycle();
        for (segment, colour) in self.segments.iter().zip(["#888"].into_iter().chain(colours())) {
            write!(svg, r#"<polyline class="way" stroke="{colour}" points=""#)?;
            for (x, y) in segment.trajectory.iter().map(|&pose| viewport.to_pixels(pose)) {
                write!(svg, "{x:.1},{y:.1} ")?;
            }
            writeln!(svg, r#""/>"#)?;
            if let Some((x, y)) = segment.target.map(|pose| viewport.to_pixels(pose)) {
                writeln!(
                    svg,
                    r#"<path d="M{x:.1} {y:.1}m-7 0h14m-7-7v14" stroke="{colour}" stroke-width="2"/>"#
                )?;
            }
        }
        for (x, y) in self.collisions.iter().map(|&pose| viewport.to_pixels(pose)) {
            writeln!(
                svg,
                r##"<path d="M{x:.1} {y:.1}m-7-7l14 14m0-14l-14 14" stroke="#d00" stroke-width="3"/>"##
            )?;
        }
        self.draw_robot(svg, &viewport)?;

        let (metres, bar_y) = (viewport.scale_bar_length(), map_bottom + LINE_HEIGHT);
        let (bar, right) = (metres * viewport.scale, IMAGE_WIDTH - MARGIN);
        writeln!(
            svg,
            r##"<path d="M{right} {bar_y:.1}h-{bar:.1}" stroke="#222" stroke-width="2"/><text class="small" x="{:.1}" y="{:.1}">{metres} m</text>"##,
            right - bar / 2.0,
            bar_y + 14.0
        )?;
        for ((number, segment), colour) in (1..).zip(segments).zip(colours()) {
            let y = map_bottom + LINE_HEIGHT * number as f64;
            if number > MAX_LEGEND_LINES {
                let omitted_count = segments.len() - MAX_LEGEND_LINES;
                writeln!(
                    svg,
                    r#"<text x="{MARGIN}" y="{:.1}">and {omitted_count} more</text>"#,
                    y + 5.0
                )?;
                break;
            }
            draw_badge(svg, viewport.to_pixels(segment.trajectory[0]), number, colour)?;
            draw_badge(svg, (MARGIN + 8.0, y), number, colour)?;
            writeln!(
                svg,
                r#"<text x="{}" y="{:.1}">{}</text>"#,
                MARGIN + 24.0,
                y + 5.0,
                escape(&segment.caption)
            )?;
        }
        writeln!(svg, "</svg>")
    }

    /// Draws the robot at its final pose, with a line for its heading.
    fn draw_robot(&self, svg: &mut String, viewport: &Viewport) -> fmt::Result {
        let pose = self.poses().last().unwrap_or(self.scenario.start);
        let ((x, y), radius) =
            (viewport.to_pixels(pose), self.scenario.robot.radius * viewport.scale);
        writeln!(
            svg,
            r##"<g fill="none" stroke="#222" stroke-width="1.5" transform="translate({x:.1} {y:.1}) rotate({:.0})"><circle r="{radius:.1}"/><path d="M0 0h{radius:.1}"/></g>"##,
            -pose.yaw.to_degrees()
        )
    }

    fn poses(&self) -> impl Iterator<Item = Pose> {
        self.segments.iter().flat_map(|segment| segment.trajectory.iter().copied())
    }

    fn compute_viewport(&self) -> Viewport {
        let (map, start) = (&self.scenario.map, self.scenario.start);
        let (mut min, mut max) = (start, start);
        for pose in self.poses().chain(self.segments.iter().filter_map(|segment| segment.target)) {
            (min.x, min.y) = (min.x.min(pose.x), min.y.min(pose.y));
            (max.x, max.y) = (max.x.max(pose.x), max.y.max(pose.y));
        }
        // Snap the bounds to cell borders, so that the image is aligned.
        let snap = |value: f64, origin: f64, cells: usize| {
            origin
                + ((value - origin) / map.resolution).round().clamp(0.0, cells as f64)
                    * map.resolution
        };
        let corner = |pose: Pose, offset: f64| Pose {
            x: snap(pose.x + offset, map.origin.x, map.width),
            y: snap(pose.y + offset, map.origin.y, map.height),
            yaw: 0.0,
        };
        let padding = MAP_PADDING.max(map.resolution);
        let (min, max) = (corner(min, -padding), corner(max, padding));
        let scale =
            ((IMAGE_WIDTH - 2.0 * MARGIN) / (max.x - min.x)).min(MAX_MAP_HEIGHT / (max.y - min.y));
        Viewport { min, max, scale }
    }
}

impl Viewport {
    fn to_pixels(&self, pose: Pose) -> (f64, f64) {
        (
            MARGIN + (pose.x - self.min.x) * self.scale,
            2.0 * MARGIN + (self.max.y - pose.y) * self.scale,
        )
    }

    fn scale_bar_length(&self) -> f64 {
        10f64.powf((200.0 / self.scale).log10().floor())
    }

    fn draw_map(&self, svg: &mut String, map: &Map) -> fmt::Result {
        let cells = |metres: f64| (metres / map.resolution).round() as u32;
        let (left, top) = (cells(self.min.x - map.origin.x), cells(self.max.y - map.origin.y));
        let (columns, rows) = (cells(self.max.x - self.min.x), cells(self.max.y - self.min.y));
        let image = GrayImage::from_fn(columns, rows, |column, row| {
            Luma([
                match map.cells[(top - 1 - row) as usize * map.width + (left + column) as usize] {
                    Cell::Free => 250,
                    Cell::Unknown => 220,
                    Cell::Occupied => 50,
                },
            ])
        });
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).map_err(|_| fmt::Error)?;
        let [width, height] = [columns, rows].map(|n| f64::from(n) * map.resolution * self.scale);
        writeln!(
            svg,
            r#"<image x="{MARGIN}" y="{}" width="{width:.1}" height="{height:.1}" style="image-rendering:pixelated" href="data:image/png;base64,{}"/>"#,
            2.0 * MARGIN,
            BASE64_STANDARD.encode(png.get_ref())
        )
    }

    fn draw_shape(&self, svg: &mut String, shape: Shape, class: &str, label: &str) -> fmt::Result {
        let Pose { x, y, .. } = shape.centre;
        if !(self.min.x..self.max.x).contains(&x) || !(self.min.y..self.max.y).contains(&y) {
            return Ok(());
        }
        let ((x, y), radius) = (self.to_pixels(shape.centre), shape.radius * self.scale);
        let [width, height] = shape.size.map(|side| side * self.scale + 2.0 * radius);
        let (left, top) = (x - width / 2.0, y - height / 2.0);
        writeln!(
            svg,
            r#"<rect class="{class}" x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}" rx="{radius:.1}"/><text class="small" x="{x:.1}" y="{:.1}">{label}</text>"#,
            top - 4.0
        )
    }
}

fn draw_badge(svg: &mut String, (x, y): (f64, f64), number: usize, colour: &str) -> fmt::Result {
    writeln!(
        svg,
        r#"<circle cx="{x:.1}" cy="{y:.1}" r="8" fill="{colour}"/><text class="number" x="{x:.1}" y="{:.1}">{number}</text>"#,
        y + 4.0
    )
}
