//! navtree's Fast DDS settings. They apply only if the user has no XML profile.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io, process};

use r2r_rcl::rmw_init_options_t;

use super::rcl::get_middleware_name;

/// The variables that name a profile, in Fast DDS 2 and 3.
const PROFILE_VARIABLES: [&str; 2] =
    ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"];
/// The profiles that they read from the working directory.
const PROFILE_FILES: [&str; 2] = ["DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"];
const TRANSPORTS_VARIABLE: &str = "FASTDDS_BUILTIN_TRANSPORTS";
const MAX_SEND_BUFFER_SIZE: usize = 4 << 20;
const PROFILE: &str = include_str!("../../../config/fastdds.xml");
/// What `bringup.launch.py` selects for every process. It is not a user's profile.
const NAV2_PROFILE: &str = include_str!("../../../config/nav2_fastdds.xml");
/// What rmw sets up for `ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST`, without its shared memory.
const LOCALHOST_TRANSPORT: &str = "<transport_descriptors><transport_descriptor>\
    <transport_id>localhost</transport_id><type>UDPv4</type>\
    <maxInitialPeersRange>32</maxInitialPeersRange>\
    </transport_descriptor></transport_descriptors>";
const LOCALHOST_DISCOVERY: &str = "<userTransports><transport_id>localhost</transport_id></userTransports>\
    <useBuiltinTransports>false</useBuiltinTransports><builtin>\
    <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>\
    <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>\
    </builtin>";

static INSTALLED: OnceLock<InstalledProfile> = OnceLock::new();

struct InstalledProfile {
    /// Whether the profile limits discovery to localhost, instead of rmw.
    limits_discovery: bool,
}

/// Selects navtree's profile and transport, unless the user has selected them. The profile is a file
/// in `directory`; if that cannot be written, Fast DDS keeps its defaults.
///
/// Shared memory is disabled, since a killed process can leave it corrupt. Its peers then block for
/// seconds, or never reach its replacement, just when a stop must be delivered.
///
/// Call it before the process starts a second thread, because it sets environment variables.
pub(in crate::ros) fn install(directory: Option<PathBuf>) {
    let has_user_transports =
        env::var_os(TRANSPORTS_VARIABLE).is_some_and(|value| value != "UDPv4");
    if !has_user_transports {
        // SAFETY: The program has no other thread yet.
        unsafe { env::set_var(TRANSPORTS_VARIABLE, "UDPv4") };
    }
    let has_user_profile = PROFILE_VARIABLES.into_iter().any(names_user_profile)
        || PROFILE_FILES.iter().any(|file| Path::new(file).exists());
    if has_user_profile || !get_middleware_name().starts_with("rmw_fast") {
        return;
    }
    // A Fast DDS that rejected the profile would discover the whole subnet, so only a tested one
    // gets that part.
    let limits_discovery = env::var("ROS_DISTRO").is_ok_and(|distribution| distribution == "jazzy")
        && !has_user_transports
        && env::var("ROS_AUTOMATIC_DISCOVERY_RANGE").is_ok_and(|range| range == "LOCALHOST")
        && !["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"].into_iter().any(is_set)
        && env::var("ROS_LOCALHOST_ONLY").as_deref() != Ok("1");
    if let Some(Ok(path)) =
        directory.map(|directory| write_profile(&directory, &format_profile(limits_discovery)))
    {
        for variable in PROFILE_VARIABLES {
            // SAFETY: The program has no other thread yet.
            unsafe { env::set_var(variable, &path) };
        }
        _ = INSTALLED.set(InstalledProfile { limits_discovery });
    }
}

/// Returns the variables that a helper process must not inherit, so that it installs its own profile.
pub(super) fn list_private_variables() -> &'static [&'static str] {
    if INSTALLED.get().is_some() { &PROFILE_VARIABLES } else { &[] }
}

/// Leaves discovery to the profile, if that limits it to localhost.
#[cfg_attr(not(has_discovery_options), expect(unused_variables))]
pub(super) fn configure_discovery(options: &mut rmw_init_options_t) {
    if INSTALLED.get().is_some_and(|profile| profile.limits_discovery) {
        #[cfg(has_discovery_options)]
        {
            options.discovery_options.automatic_discovery_range =
                r2r_rcl::rmw_automatic_discovery_range_e::RMW_AUTOMATIC_DISCOVERY_RANGE_SYSTEM_DEFAULT;
        }
    }
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn names_user_profile(variable: &str) -> bool {
    let content = env::var_os(variable).and_then(|path| fs::read_to_string(path).ok());
    is_set(variable) && content.as_deref() != Some(NAV2_PROFILE)
}

/// Returns `PROFILE` with a participant profile for this machine.
fn format_profile(limits_discovery: bool) -> String {
    // Packets for a peer that has lost its link stay in the send buffer for seconds.
    let max_size = fs::read_to_string("/proc/sys/net/core/wmem_max").ok();
    let buffer_size =
        max_size.and_then(|size| size.trim().parse().ok()).unwrap_or(0).min(MAX_SEND_BUFFER_SIZE);
    let (transport, discovery) =
        if limits_discovery { (LOCALHOST_TRANSPORT, LOCALHOST_DISCOVERY) } else { ("", "") };
    // `NAV2_PROFILE` explains the send buffers.
    let participant = format!(
        "<profiles>{transport}<participant profile_name=\"navtree\" is_default_profile=\"true\"><rtps>\
         <allocation><send_buffers><dynamic>true</dynamic></send_buffers></allocation>\
         <sendSocketBufferSize>{buffer_size}</sendSocketBufferSize>{discovery}</rtps></participant>"
    );
    PROFILE.replacen("<profiles>", &participant, 1)
}

/// Writes `content` to a file in `directory` that is named by its hash, and returns the path.
fn write_profile(directory: &Path, content: &str) -> io::Result<PathBuf> {
    let path = directory.join(format!("fastdds_{:08x}.xml", crc32fast::hash(content.as_bytes())));
    if fs::read_to_string(&path).ok().as_deref() != Some(content) {
        // The rename keeps another process from reading a part of it.
        let temporary_path = path.with_extension(process::id().to_string());
        fs::create_dir_all(directory)?;
        fs::write(&temporary_path, content)?;
        fs::rename(temporary_path, &path)?;
    }
    path.canonicalize()
}
