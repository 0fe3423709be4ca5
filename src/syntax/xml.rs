//! One XML file as flat lists of elements and attributes.

use std::borrow::Cow;
use std::error::Error;
use std::range::Range;

use quick_xml::events::attributes::AttrError;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::limits::{MAX_ATTRIBUTE_COUNT, MAX_DEPTH, MAX_NODE_COUNT};
use super::{Diagnostics, Source, Span};

/// A parsed XML file. Its elements are in the order of their start tags.
#[derive(Debug)]
pub(crate) struct XmlFile {
    pub(crate) source: Source,
    file_index: u32,
    elements: Vec<StoredElement>,
    attributes: Vec<StoredAttribute>,
}

#[derive(Debug)]
struct StoredElement {
    tag: Range<u32>,
    attributes: Range<u32>,
    /// The index of the first later element that is not a descendant.
    end: u32,
}

#[derive(Debug)]
struct StoredAttribute {
    name: Range<u32>,
    raw_value: Range<u32>,
    /// The value, if unescaping changes the raw text.
    unescaped: Option<Box<str>>,
}

/// A fatal parse error: its byte range, diagnostic code and message.
struct XmlError(Range<u32>, &'static str, String);

impl XmlError {
    fn at(offset: usize, code: &'static str, message: String) -> Self {
        Self((offset as u32..offset as u32 + 1).into(), code, message)
    }
}

impl XmlFile {
    /// Parses `source` as the document's file at `file_index`. A malformed file is reported, and
    /// has no elements.
    pub(crate) fn parse(source: Source, file_index: u32, diagnostics: &mut Diagnostics) -> Self {
        let mut parser = Parser { text: &source.text, elements: vec![], attributes: vec![] };
        if let Err(XmlError(bytes, code, message)) = parser.run() {
            diagnostics.error(code, source.span(bytes), message);
            parser.elements.clear();
        }
        let Parser { elements, attributes, .. } = parser;
        Self { source, file_index, elements, attributes }
    }

    /// Returns the elements that have no parent.
    pub(crate) fn top_level(&self) -> impl Iterator<Item = Element<'_>> + Clone {
        self.siblings(0, self.elements.len() as u32)
    }

    pub(crate) fn element(&self, index: u32) -> Element<'_> {
        Element { file: self, index }
    }

    fn siblings(&self, first: u32, end: u32) -> impl Iterator<Item = Element<'_>> + Clone {
        let element_at = move |index| (index < end).then(|| self.element(index));
        std::iter::successors(element_at(first), move |element| element_at(element.stored().end))
    }
}

struct Parser<'a> {
    text: &'a str,
    elements: Vec<StoredElement>,
    attributes: Vec<StoredAttribute>,
}

impl Parser<'_> {
    fn run(&mut self) -> Result<(), XmlError> {
        let mut reader = Reader::from_str(self.text);
        let mut open_elements: Vec<usize> = Vec::new();
        loop {
            let position = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|error| {
                let causes =
                    std::iter::successors(Some(&error as &dyn Error), |&outer| outer.source());
                let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
                XmlError::at(reader.error_position() as usize, "bad-xml", message)
            })?;
            match event {
                Event::Start(_) if open_elements.len() >= MAX_DEPTH => {
                    let message = format!("elements are nested more than {} deep", MAX_DEPTH);
                    return Err(XmlError::at(position, "too-large", message));
                }
                Event::Start(tag) => {
                    open_elements.push(self.elements.len());
                    self.add_element(&tag)?;
                }
                Event::Empty(tag) => self.add_element(&tag)?,
                Event::End(_) => {
                    let index = open_elements.pop().expect("the reader matches end tags");
                    self.elements[index].end = self.elements.len() as u32;
                }
                Event::DocType(text) if text.contains("<!ENTITY") => {
                    let message = "a tree file may not define XML entities".into();
                    return Err(XmlError::at(position, "bad-xml", message));
                }
                Event::Eof => break,
                _ => {}
            }
        }
        match open_elements.pop() {
            Some(index) => {
                let tag = self.elements[index].tag;
                let name = &self.text[tag.start as usize..tag.end as usize];
                Err(XmlError(tag, "bad-xml", format!("`<{name}>` is never closed")))
            }
            None if self.elements.is_empty() => {
                Err(XmlError::at(0, "no-tree", "the file holds no tree".into()))
            }
            None => Ok(()),
        }
    }

    fn add_element(&mut self, start: &BytesStart) -> Result<(), XmlError> {
        let tag = self.range_of(start.name().into_inner());
        if self.elements.len() >= 2 * MAX_NODE_COUNT {
            let message = format!("the file has more than {} nodes", MAX_NODE_COUNT);
            return Err(XmlError(tag, "too-large", message));
        }
        let first = self.attributes.len();
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|error| convert_attribute_error(&error, tag))?;
            let name = self.range_of(attribute.key.into_inner());
            let raw_value = self.range_of(&attribute.value);
            if self.attributes.len() - first >= MAX_ATTRIBUTE_COUNT {
                let message =
                    format!("an element has more than {} attributes", MAX_ATTRIBUTE_COUNT);
                return Err(XmlError(name, "too-large", message));
            }
            let unescaped = match attribute.normalized_value(XmlVersion::Implicit1_0) {
                Ok(Cow::Borrowed(_)) => None,
                Ok(Cow::Owned(value)) => Some(value.into()),
                // BehaviorTree.CPP accepts an unescaped `&`, which is common in scripts.
                Err(_) => Some(unescape_leniently(&attribute.value).into()),
            };
            self.attributes.push(StoredAttribute { name, raw_value, unescaped });
        }
        let attributes = (first as u32..self.attributes.len() as u32).into();
        self.elements.push(StoredElement { tag, attributes, end: self.elements.len() as u32 + 1 });
        Ok(())
    }

    /// Returns the byte range of `part`, which must be a slice of the source text.
    fn range_of(&self, part: &str) -> Range<u32> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        (start as u32..(start + part.len()) as u32).into()
    }
}

fn convert_attribute_error(error: &AttrError, tag: Range<u32>) -> XmlError {
    let (offset, message) = match *error {
        AttrError::ExpectedEq(offset) => (offset, "an attribute needs `=` and a value in quotes"),
        AttrError::ExpectedValue(offset) | AttrError::UnquotedValue(offset) => {
            (offset, "an attribute's value needs straight quotes around it")
        }
        AttrError::ExpectedQuote(offset, _) => (offset, "an attribute's closing quote is missing"),
        AttrError::Duplicated(offset, _) => (offset, "this attribute is given twice"),
        AttrError::ExpectedName(offset) => (offset, "an attribute needs a name before its `=`"),
    };
    XmlError::at(tag.start as usize + offset, "bad-xml", message.into())
}

/// Resolves the well-formed entity references in `raw_value`, and keeps any other `&`.
fn unescape_leniently(raw_value: &str) -> String {
    let mut value = String::new();
    let mut rest = raw_value;
    while let Some(last) = rest.rfind('&') {
        let (before, chunk) = rest.split_at(last);
        let chunk = quick_xml::escape::unescape(chunk).unwrap_or(chunk.into());
        value.extend(chunk.chars().rev());
        rest = before;
    }
    rest.chars().chain(value.chars().rev()).collect()
}

/// Identifies an element without borrowing the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ElementId {
    pub(crate) file: u32,
    pub(crate) index: u32,
}

/// An XML element of a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element<'a> {
    file: &'a XmlFile,
    index: u32,
}

impl<'a> Element<'a> {
    pub(crate) fn id(self) -> ElementId {
        ElementId { file: self.file.file_index, index: self.index }
    }

    pub(crate) fn tag(self) -> &'a str {
        self.span().text()
    }

    /// Returns the span of the tag name.
    pub(crate) fn span(self) -> Span<'a> {
        self.file.source.span(self.stored().tag)
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.file.siblings(self.index + 1, self.stored().end)
    }

    /// Returns this element and its descendants, in source order.
    pub(crate) fn with_descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.stored().end).map(|index| self.file.element(index))
    }

    /// Returns the size of the tag name and the attributes.
    pub(crate) fn byte_count(self) -> usize {
        let StoredElement { tag, attributes, .. } = self.stored();
        let last = self.file.attributes[attributes.start as usize..attributes.end as usize].last();
        (last.map_or(tag.end, |last| last.raw_value.end) - tag.start) as usize
    }

    pub(crate) fn attributes(self) -> impl Iterator<Item = Attribute<'a>> + Clone {
        let Range { start, end } = self.stored().attributes;
        let source = &self.file.source;
        self.file.attributes[start as usize..end as usize].iter().map(|stored| {
            let (name_span, span) = (source.span(stored.name), source.span(stored.raw_value));
            let value = stored.unescaped.as_deref().unwrap_or_else(|| span.text());
            Attribute { name: name_span.text(), value, name_span, span }
        })
    }

    pub(crate) fn attribute(self, name: &str) -> Option<Attribute<'a>> {
        self.attributes().find(|attribute| attribute.name == name)
    }

    pub(crate) fn value(self, name: &str) -> Option<&'a str> {
        self.attribute(name).map(|attribute| attribute.value)
    }

    fn stored(self) -> &'a StoredElement {
        &self.file.elements[self.index as usize]
    }
}

/// An attribute of an element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attribute<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: &'a str,
    pub(crate) name_span: Span<'a>,
    /// The span of the value.
    pub(crate) span: Span<'a>,
}
