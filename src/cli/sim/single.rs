//! A single run: its timeline, its summary and its SVG image.

use std::fs;
use std::io::{self, Write};

use serde_json::json;

use super::args::Args;
use super::artifacts::Artifacts;
use crate::cli::error::{Error, SetupError};
use crate::sim::{Simulation, SimulationRun, StepObserver, TimelineEntry, TrajectoryPlot};

/// Runs one simulation and returns its exit code. The timeline is streamed, so an endless mission
/// uses constant memory.
pub(super) fn run_single(
    simulation: &Simulation,
    args: &Args,
    out: &mut impl Write,
) -> Result<u8, Error> {
    let mut drawing =
        args.svg.as_ref().map(|path| (path, TrajectoryPlot::new(simulation.scenario())));
    let mut written = if args.json { write!(out, r#"{{"timeline":["#) } else { Ok(()) };
    let mut separator = "";
    let mut artifacts = Artifacts::start(simulation, args);
    let observer = artifacts.as_mut().map(|artifacts| artifacts as &mut dyn StepObserver);
    let run = simulation.run_with_observer(args.seed, observer, |time, observation| {
        if let Some((_, drawing)) = &mut drawing {
            drawing.record_event(time, &observation);
        }
        if let (Ok(()), Some(entry)) = (&written, TimelineEntry::from_event(time, observation)) {
            written = match args.json {
                true => write_json_entry(&entry, std::mem::replace(&mut separator, ","), out),
                false => writeln!(out, "{entry}"),
            };
        }
    });
    artifacts.map(Artifacts::finish).transpose()?;
    if let Some((path, drawing)) = drawing {
        let tree = args.tree.file_name().unwrap_or_default().display();
        let outcome = run.failure().map_or("succeeded", |(reason, _)| reason);
        let seconds = run.summary.duration.as_secs_f64();
        let title = format!("{tree}, seed {}: {outcome} after {seconds:.2} s", run.seed);
        fs::write(path, drawing.to_svg(&title, &run.obstacles))
            .map_err(|error| SetupError::Svg(path.clone(), error))?;
    }
    written?;
    if args.json {
        writeln!(out, "\n],\n\"run\":{}}}", to_json(&run))?;
    } else {
        let SimulationRun { summary, distance, pose, collision_count: collisions, .. } = &run;
        writeln!(out)?;
        run.missions.iter().try_for_each(|status| writeln!(out, "{status}"))?;
        if !simulation.is_serving() || summary.exit_code() > 2 {
            writeln!(out, "{summary}")?;
        }
        writeln!(out, "the robot drove {distance:.2} m to {pose}; collisions: {collisions}")?;
    }
    Ok(run.summary.exit_code())
}

fn write_json_entry(
    entry: &TimelineEntry,
    separator: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "{separator}")?;
    Ok(serde_json::to_writer(out, entry)?)
}

fn to_json(run: &SimulationRun) -> serde_json::Value {
    let (reason, node) = run.failure().unzip();
    let nodes = run.summary.nodes.iter().map(|node| {
        let failures = node.failures.iter().map(|(reason, &count)| (reason.name(), count));
        json!({
            "name": node.name,
            "place": node.location,
            "count": node.count,
            "successes": node.success_count,
            "halts": node.halt_count(),
            "seconds": node.duration.as_secs_f64(),
            "failures": serde_json::Value::from_iter(failures),
        })
    });
    json!({
        "seed": run.seed,
        "exit_code": run.summary.exit_code(),
        "reason": reason,
        "node": node.flatten(),
        "verdict": run.summary.format_result(),
        "mission_seconds": run.summary.duration.as_secs_f64(),
        "pose": {"x": run.pose.x, "y": run.pose.y, "yaw": run.pose.yaw},
        "distance": run.distance,
        "collisions": run.collision_count,
        "missions": run.missions,
        "nodes": nodes.collect::<Vec<_>>(),
    })
}
