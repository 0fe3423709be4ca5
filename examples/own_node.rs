//! A node type of your own, in Rust, in a program that is otherwise navtree.
//!
//! ```sh
//! cargo run --example own_node -- sim examples/own_node.xml
//! cargo run --example own_node -- --ros-args -p tree_file:=examples/own_node.xml
//! ```

use std::process::ExitCode;

use clap::Parser;
use navtree::OwnNodes;
use navtree::engine::{Builder, Context, Input, Kind, Leaf, Node, NodeType, Port, Status};
use navtree::literal::Target;
use navtree::protocol::Server;

static OWN_NODES: OwnNodes = &[&IS_NEAR];

/// The single declaration of the node type, which `check`, `nodes` and the Groot2 palette use.
const IS_NEAR: NodeType =
    NodeType::new(Kind::Condition, "IsNear", "Whether the robot is near a pose.", build).ports(&[
        Port::new::<Target>("pose", "The pose."),
        Port::new::<f64>("radius", "In metres.").or("0.5"),
    ]);

/// Builds one `<IsNear>` at load time. An invalid literal is reported with its file and line.
fn build(node: &mut Builder) -> Node {
    node.needs(Server::Transforms);
    Node::leaf(IsNear { pose: node.input("pose"), radius: node.input("radius") })
}

#[derive(Clone)]
struct IsNear {
    pose: Input<Target>,
    radius: Input<f64>,
}

impl Leaf for IsNear {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let is_near = (|| {
            let (pose, radius) = (cx.read(&self.pose)?, cx.read(&self.radius)?);
            let frames = &mut cx.robot.frames;
            Ok(frames.place(&[pose])?.poses[0].distance(frames.placed_robot()?) <= radius)
        })();
        is_near.map_or_else(|failure| cx.fail(failure), Status::of)
    }
}

fn main() -> ExitCode {
    // The executor starts its guard from this same executable, with no arguments.
    #[cfg(feature = "ros")]
    if std::env::args().nth(1).is_none_or(|first| first == "--ros-args") {
        return navtree::ros::run_executor(OWN_NODES);
    }
    navtree::cli::Cli::parse().run(OWN_NODES)
}

#[test]
fn the_example_tree_passes_its_tests() {
    let cli = navtree::cli::Cli::parse_from(["navtree", "test", "examples/own_node.test.yaml"]);
    assert_eq!(cli.run(OWN_NODES), ExitCode::SUCCESS);
}
