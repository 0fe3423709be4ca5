//! Tree source files: text, XML elements and includes, with source spans for diagnostics.

mod ament_index;
mod diagnostic;
mod document;
mod element;
pub(crate) mod limits;
mod source;
mod xml;

pub use ament_index::find_package_share;
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub(crate) use document::{Document, ParseOptions};
pub use document::{TreeFile, find_tree_file};
pub use element::Version;
pub(crate) use element::{parse_key_reference, suggest_braces};
pub use source::Location;
pub(crate) use source::{Source, Span};
pub(crate) use xml::{Attribute, Element, ElementId, XmlFile};
