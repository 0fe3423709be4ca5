# shellcheck shell=bash
# Finds Gazebo Harmonic, or installs it from conda-forge. Sourced by ./dev, after prefix.sh.

gazebo=${root:?}/.ros/gazebo

# Gazebo's Python and libraries must not mix with those of the ROS prefix.
write_gazebo_wrapper() {
  cat >"$gazebo/wrappers/$1" <<EOF
#!/usr/bin/env bash
export CONDA_PREFIX=${gazebo@Q}
export PATH=\$CONDA_PREFIX/bin:\$PATH
unset LD_LIBRARY_PATH PYTHONPATH
for script in "\$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do source "\$script"; done
exec "\$CONDA_PREFIX/bin/$2" "\$@"
EOF
  chmod +x "$gazebo/wrappers/$1"
}

install_gazebo() {
  command -v micromamba >/dev/null ||
    exit_with_error "Gazebo is missing: install Gazebo Harmonic, or micromamba for ./dev to use"
  log_step "No gz is on PATH: installing Gazebo Harmonic into .ros/ (3 GB, a few minutes)"
  rm -rf "$gazebo"
  run_with_log micromamba create --yes --prefix "$gazebo" --channel conda-forge \
    python=3.11 gz-sim8 gz-transport14-python gz-msgs11-python
  # Harmonic would load the next release's messages too, and print an error for each.
  rm -f "$gazebo/share/gz/protos/gz-msgs11.gz_desc"
  mkdir "$gazebo/wrappers"
  write_gazebo_wrapper gz gz
  write_gazebo_wrapper gz-python python3
}

# Puts the Gazebo that `./dev gazebo` installed on PATH, unless another gz is there.
find_gazebo() {
  if [[ -f $gazebo/installed.stamp ]] && ! command -v gz >/dev/null; then
    export PATH=$gazebo/wrappers:$PATH
  fi
}

set_up_gazebo() {
  command -v gz >/dev/null ||
    run_if_changed "$gazebo/installed.stamp" install_gazebo "$root/test/environment/gazebo.sh"
  find_gazebo
}
