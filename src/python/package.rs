//! The Python package `navtree`, which is embedded so that users install nothing.

macro_rules! embed_files {
    ($($name:literal),+) => {
        &[$((concat!("navtree/", $name), include_str!(concat!("../../python/navtree/", $name)))),+]
    };
}

/// The relative path and the text of each file of the package.
pub const PACKAGE_FILES: &[(&str, &str)] = embed_files![
    "__init__.py",
    "_connection.py",
    "_decorators.py",
    "_leaf.py",
    "_loader.py",
    "_ports.py",
    "_pose.py",
    "_process.py",
    "_robot.py",
    "_schedulers.py",
    "_usage.py",
    "_values.py",
    "_worker.py",
    "py.typed",
    "testing.py"
];

/// The program that imports [`PACKAGE_FILES`] from its standard input.
pub(super) const BOOTSTRAP: &str = include_str!("../../python/bootstrap.py");
