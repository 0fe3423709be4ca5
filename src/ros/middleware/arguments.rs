//! Parses `--ros-args` with rcl's parser before the node exists.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::{env, fs, ptr};

use anyhow::{Context, Result, bail, ensure};
use r2r_rcl::*;

use super::dds_profile;
use super::names::{format_action_endpoint, join};
use super::rcl::{check_return_code, default_allocator, to_slice, to_string};
use crate::protocol::EndpointTable;
use crate::settings::{
    BT_NAVIGATOR, ParameterOverride, ParameterSource, ParameterValue, SettingError,
};

type Remap = unsafe extern "C" fn(
    local: *const rcl_arguments_t,
    global: *const rcl_arguments_t,
    node: *const c_char,
    allocator: rcl_allocator_t,
    output: *mut *mut c_char,
) -> rcl_ret_t;

type RemapName = unsafe extern "C" fn(
    local: *const rcl_arguments_t,
    global: *const rcl_arguments_t,
    name: *const c_char,
    node: *const c_char,
    namespace: *const c_char,
    allocator: rcl_allocator_t,
    output: *mut *mut c_char,
) -> rcl_ret_t;

// From rcl/remap.h, which r2r_rcl does not bind.
unsafe extern "C" {
    fn rcl_remap_node_name(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        node: *const c_char,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
    fn rcl_remap_node_namespace(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        node: *const c_char,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
    fn rcl_remap_topic_name(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        topic: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
    fn rcl_remap_service_name(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        service: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
}

/// The process's arguments. They are parsed once, and their memory is never freed.
pub(in crate::ros) struct Arguments {
    parsed: rcl_arguments_t,
    argv: Vec<String>,
    pub(in crate::ros) node_name: String,
    pub(in crate::ros) namespace: String,
}

// SAFETY: The data behind `parsed` is immutable after parsing, and is never freed.
unsafe impl Send for Arguments {}
// SAFETY: The data behind `parsed` is immutable after parsing, so threads may share it.
unsafe impl Sync for Arguments {}

impl Arguments {
    pub(in crate::ros) fn parse(default_name: &str) -> Result<Self> {
        let c_argv: Vec<_> = env::args_os()
            .map(|argument| CString::new(argument.into_vec()))
            .collect::<Result<_, _>>()?;
        let argv: Vec<_> = c_argv
            .iter()
            .map(|argument| argument.to_str().map(String::from))
            .collect::<Result<_, _>>()
            .context("an argument is not valid UTF-8")?;
        let pointers: Vec<_> = c_argv.iter().map(|argument| argument.as_ptr()).collect();
        // SAFETY: The pointers outlive the calls, and `parsed` is zeroed as rcl requires.
        let (parsed, non_ros, unknown) = unsafe {
            let mut parsed = rcl_get_zero_initialized_arguments();
            check_return_code(rcl_parse_arguments(
                pointers.len() as _,
                pointers.as_ptr(),
                default_allocator(),
                &mut parsed,
            ))?;
            let (mut non_ros, mut unknown) = (ptr::null_mut(), ptr::null_mut());
            check_return_code(rcl_arguments_get_unparsed(
                &parsed,
                default_allocator(),
                &mut non_ros,
            ))?;
            check_return_code(rcl_arguments_get_unparsed_ros(
                &parsed,
                default_allocator(),
                &mut unknown,
            ))?;
            let non_ros = to_slice(non_ros, rcl_arguments_get_count_unparsed(&parsed) as usize);
            let unknown = to_slice(unknown, rcl_arguments_get_count_unparsed_ros(&parsed) as usize);
            (parsed, non_ros, unknown)
        };
        // The first non-ROS argument is the program's name.
        if let Some(&index) = non_ros.iter().skip(1).chain(unknown).next() {
            bail!(
                "unknown argument `{}`; parameters are given as --ros-args -p name:=value",
                argv[index as usize]
            );
        }
        let mut arguments =
            Self { parsed, argv, node_name: default_name.into(), namespace: "/".into() };
        arguments.node_name =
            arguments.remap_node(default_name, rcl_remap_node_name)?.unwrap_or(default_name.into());
        arguments.namespace = arguments
            .remap_node(&arguments.node_name, rcl_remap_node_namespace)?
            .unwrap_or("/".into());
        Ok(arguments)
    }

    pub(in crate::ros) fn full_node_name(&self) -> String {
        join(&self.namespace, &self.node_name)
    }

    /// Returns a command that runs this program with `name` as `argv[0]`, in the same security
    /// enclave and with the same logs disabled.
    pub(in crate::ros) fn create_helper_command(&self, name: &str) -> tokio::process::Command {
        // This path is valid even if the program was started through a link, or has been upgraded.
        let mut command = tokio::process::Command::new("/proc/self/exe");
        command.arg0(name);
        if let Some(enclave) = self.find_flag_values(&["-e", "--enclave"]).next_back() {
            command.args(["--ros-args", "--enclave", enclave, "--"]);
        }
        let disabled_logs = self.argv.iter().filter(|flag| flag.starts_with("--disable-"));
        command.arg("--ros-args").args(disabled_logs);
        for variable in dds_profile::list_private_variables() {
            command.env_remove(variable);
        }
        command
    }

    /// Returns the arguments that follow any of `flags`.
    fn find_flag_values<'a>(
        &'a self,
        flags: &'a [&str],
    ) -> impl DoubleEndedIterator<Item = &'a str> {
        self.argv
            .array_windows()
            .filter(|[flag, _]| flags.contains(&&**flag))
            .map(|[_, value]| &**value)
    }

    /// Returns the fully qualified, remapped `name` of a topic.
    pub(in crate::ros) fn resolve(&self, name: &str) -> Result<String> {
        self.resolve_with(name, rcl_remap_topic_name)
    }

    pub(in crate::ros) fn resolve_service(&self, name: &str) -> Result<String> {
        self.resolve_with(name, rcl_remap_service_name)
    }

    fn resolve_with(&self, name: &str, remap: RemapName) -> Result<String> {
        let full_name = match name.strip_prefix("~/") {
            Some(private) => join(&self.full_node_name(), private),
            None if name.starts_with('/') => name.into(),
            None => join(&self.namespace, name),
        };
        let is_valid_token = |part: &str| {
            part.starts_with(|c: char| !c.is_ascii_digit())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        ensure!(
            full_name.split('/').skip(1).all(is_valid_token),
            "`{name}` is not a valid ROS name"
        );
        let [topic, node, namespace] =
            [&full_name, &self.node_name, &self.namespace].map(|name| CString::new(&**name));
        let (topic, node, namespace, mut output) = (topic?, node?, namespace?, ptr::null_mut());
        // SAFETY: The strings outlive the call, and `output` stays null unless a rule applies.
        unsafe {
            check_return_code(remap(
                ptr::null(),
                &self.parsed,
                topic.as_ptr(),
                node.as_ptr(),
                namespace.as_ptr(),
                default_allocator(),
                &mut output,
            ))?;
            Ok(take_string(output).unwrap_or(full_name))
        }
    }

    /// Returns the fully qualified, remapped `name` of an action. Older ROS distributions cannot
    /// remap an action, so their users remap each of its services.
    pub(in crate::ros) fn resolve_action(&self, name: &str) -> Result<String> {
        let name = self.resolve(name)?;
        let remapped = self.resolve_service(&format_action_endpoint(&name, "send_goal"))?;
        Ok(remapped
            .strip_suffix(&format_action_endpoint("", "send_goal"))
            .map_or(name, String::from))
    }

    pub(in crate::ros) fn resolve_all(&self, endpoints: &mut EndpointTable) -> Result<()> {
        endpoints.resolve(
            |name| self.resolve_action(name),
            |name| self.resolve_service(name),
            |name| self.resolve(name),
        )
    }

    /// Passes each of this node's parameters to `set`, and returns all its errors as one.
    pub(in crate::ros) fn apply(
        &self,
        mut set: impl FnMut(&str, &ParameterValue) -> Result<(), SettingError>,
    ) -> Result<()> {
        let mut errors = Vec::new();
        for ParameterOverride { name, value, source } in self.list_parameters()? {
            match set(&name, &value) {
                Ok(()) => {}
                Err(SettingError::Unknown(..)) if source == ParameterSource::Wildcard => {}
                Err(error) => errors.push((name, error)),
            }
        }
        self.report_errors(&errors)
    }

    /// Returns the `errors` of the named parameters as one error, each with its location.
    pub(in crate::ros) fn report_errors(&self, errors: &[(String, SettingError)]) -> Result<()> {
        let lines =
            errors.iter().map(|(name, error)| format!("{}: {error}", self.find_location(name)));
        ensure!(errors.is_empty(), "{}", lines.collect::<Vec<_>>().join("\n"));
        Ok(())
    }

    /// Returns this node's parameters. A later one overrides an earlier one of the same name.
    pub(in crate::ros) fn list_parameters(&self) -> Result<Vec<ParameterOverride>> {
        let (mut parameters, mut overrides) = (Vec::new(), ptr::null_mut());
        let (mut others, mut has_own_section) = (Vec::new(), false);
        // SAFETY: rcl fills `all` with arrays of the lengths that it states, or leaves it null.
        unsafe {
            check_return_code(rcl_arguments_get_param_overrides(&self.parsed, &mut overrides))?;
            let Some(overrides) = overrides.as_ref() else { return Ok(parameters) };
            for (&nodes, section) in to_slice(overrides.node_names, overrides.num_nodes)
                .iter()
                .zip(to_slice(overrides.params, overrides.num_nodes))
            {
                let nodes = to_string(nodes);
                if !self.matches_section(&nodes) {
                    others.push(nodes);
                    continue;
                }
                has_own_section |= !nodes.ends_with('*');
                let values = to_slice(section.parameter_values, section.num_params);
                for (&name, value) in
                    to_slice(section.parameter_names, section.num_params).iter().zip(values)
                {
                    let name = to_string(name);
                    let source = match nodes.rsplit('/').next() {
                        _ if nodes == "/**" && self.is_on_command_line(&name) => {
                            ParameterSource::CommandLine
                        }
                        Some("*" | "**") => ParameterSource::Wildcard,
                        Some(BT_NAVIGATOR) => ParameterSource::BtNavigator,
                        _ => ParameterSource::OwnSection,
                    };
                    parameters.push(ParameterOverride { name, value: read_value(value), source });
                }
            }
        }
        for section in others.iter().filter(|_| !has_own_section) {
            self.check_other_section(section)?;
        }
        // rcl stores `-p` under `/**`, which a file's later section would otherwise override.
        parameters.sort_by_key(|parameter| parameter.source == ParameterSource::CommandLine);
        Ok(parameters)
    }

    /// Reports a `section` that was probably intended for this node, which ROS would silently
    /// ignore.
    fn check_other_section(&self, section: &str) -> Result<()> {
        let (name, full_name) =
            (section.rsplit('/').next().unwrap_or(section), self.full_node_name());
        if name == self.node_name {
            tracing::warn!(
                "the parameters under `{section}` do not apply to {full_name}; `/**/{name}` would"
            );
        } else if is_typo(name, &self.node_name) {
            bail!(
                "{}: `{section}` is not this node; did you mean `{}`?",
                self.find_location(section),
                self.node_name
            );
        }
        Ok(())
    }

    /// Returns the location of parameter `name` for an error message. rcl keeps no line numbers, so
    /// the files are searched for the key.
    fn find_location(&self, name: &str) -> String {
        let last_part = name.rsplit('.').next().unwrap_or(name);
        let find_in_file = |path: &str| {
            let content = fs::read_to_string(path).ok()?;
            let keys: Vec<_> =
                content.lines().map(|line| line.split(':').next().unwrap_or("").trim()).collect();
            let line = [name, last_part]
                .iter()
                .find_map(|key| keys.iter().position(|known| known == key))?;
            Some(format!("{path}:{}", line + 1))
        };
        let file = self.find_flag_values(&["--params-file"]).rev().find_map(find_in_file);
        file.filter(|_| !self.is_on_command_line(name)).unwrap_or("command line".into())
    }

    fn is_on_command_line(&self, name: &str) -> bool {
        self.find_flag_values(&["-p", "--param"]).any(|rule| rule.split(":=").next() == Some(name))
    }

    /// Returns whether the parameter file section `nodes` applies to this node. The unqualified
    /// node name matches in any namespace, so that one file serves a fleet.
    fn matches_section(&self, nodes: &str) -> bool {
        let is_for = |node_name: &str| {
            let full_name = join(&self.namespace, node_name);
            let [pattern, parts] = [nodes, &full_name]
                .map(|name| name.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
            nodes == node_name || matches_pattern(&pattern, &parts)
        };
        // Running as `bt_navigator` must not silently drop the `navtree` sections.
        is_for(&self.node_name) || (self.node_name == BT_NAVIGATOR && is_for("navtree"))
    }

    fn remap_node(&self, name: &str, remap: Remap) -> Result<Option<String>> {
        let (node, mut output) = (CString::new(name)?, ptr::null_mut());
        // SAFETY: The string outlives the call, and `output` stays null unless a rule applies.
        unsafe {
            check_return_code(remap(
                ptr::null(),
                &self.parsed,
                node.as_ptr(),
                default_allocator(),
                &mut output,
            ))?;
            Ok(take_string(output))
        }
    }
}

/// Returns the id of the domain that rcl will join.
pub(in crate::ros) fn domain_id() -> Result<usize> {
    let mut id = 0;
    // SAFETY: It writes one integer.
    check_return_code(unsafe { rcl_get_default_domain_id(&mut id) }).context("ROS_DOMAIN_ID")?;
    Ok(id)
}

/// Returns whether `section` is a likely typo of `node`. A name that ends in a digit is assumed to
/// be another node's.
fn is_typo(section: &str, node: &str) -> bool {
    let [section, node] = [section, node].map(str::to_lowercase);
    let is_one_edit_apart = strsim::osa_distance(&section, &node) == 1;
    section == node
        || section == format!("{node}_node")
        || is_one_edit_apart && !section.ends_with(char::is_numeric)
}

fn matches_pattern(pattern: &[&str], parts: &[&str]) -> bool {
    match (pattern, parts) {
        (["**", rest @ ..], _) => {
            (0..=parts.len()).any(|skip| matches_pattern(rest, &parts[skip..]))
        }
        ([expected, rest @ ..], [part, others @ ..]) => {
            (*expected == "*" || expected == part) && matches_pattern(rest, others)
        }
        _ => pattern.is_empty() && parts.is_empty(),
    }
}

/// Returns the string at `start`, and frees it.
///
/// # Safety
/// `start` is null, or a terminated string from the default allocator.
unsafe fn take_string(start: *mut c_char) -> Option<String> {
    // SAFETY: By the caller. The default allocator is the C library's.
    unsafe {
        let string = (!start.is_null()).then(|| to_string(start));
        libc::free(start.cast());
        string
    }
}

/// # Safety
/// `variant` comes from rcl's parser.
unsafe fn read_value(variant: &rcl_variant_t) -> ParameterValue {
    fn list<T: Copy>(values: &[T], read: impl Fn(T) -> ParameterValue) -> ParameterValue {
        ParameterValue::List(values.iter().copied().map(read).collect())
    }
    // SAFETY: Each pointer is null or valid, and each array has its stated size.
    unsafe {
        let read_string = |start: *mut c_char| ParameterValue::String(to_string(start));
        None.or(variant.bool_value.as_ref().map(|&flag| ParameterValue::Bool(flag)))
            .or(variant.integer_value.as_ref().map(|&number| ParameterValue::Integer(number)))
            .or(variant.double_value.as_ref().map(|&number| ParameterValue::Float(number)))
            .or(variant
                .bool_array_value
                .as_ref()
                .map(|a| list(to_slice(a.values, a.size), ParameterValue::Bool)))
            .or(variant
                .integer_array_value
                .as_ref()
                .map(|a| list(to_slice(a.values, a.size), ParameterValue::Integer)))
            .or(variant
                .double_array_value
                .as_ref()
                .map(|a| list(to_slice(a.values, a.size), ParameterValue::Float)))
            .or(variant
                .string_array_value
                .as_ref()
                .map(|a| list(to_slice(a.data, a.size), read_string)))
            .unwrap_or_else(|| read_string(variant.string_value))
    }
}
