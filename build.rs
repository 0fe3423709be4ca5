//! Tells the source which of rcl's options the sourced distribution has.

fn main() {
    println!("cargo::rerun-if-env-changed=ROS_DISTRO");
    println!("cargo::rustc-check-cfg=cfg(has_discovery_options)");
    if std::env::var("ROS_DISTRO").as_deref() != Ok("humble") {
        println!("cargo::rustc-cfg=has_discovery_options");
    }
}
