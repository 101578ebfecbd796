//! Bytes to XML elements that know their line.

use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::{ConfigError, Origin};

const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";

pub(crate) struct XmlFile {
    path: Arc<Path>,
    text: String,
    /// Where each line starts in `text`.
    lines: Vec<usize>,
}

impl XmlFile {
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        // A byte order mark overrules the declaration.
        let (text, encoding, malformed) = declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
        let ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let file = Self {
            path: path.into(),
            lines: std::iter::once(0).chain(ends).collect(),
            text: text.into_owned(),
        };
        match file.text.find(char::REPLACEMENT_CHARACTER) {
            Some(offset) if malformed => Err(ConfigError::at(
                file.origin_at(offset),
                format!(
                    "this line is not {}: save the file as UTF-8",
                    encoding.name()
                ),
            )),
            _ => Ok(file),
        }
    }

    pub fn parse(&self) -> Result<Document<'_>, ConfigError> {
        let options = ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(&self.text, options).map_err(|error| {
            let line = match error {
                Error::UnclosedRootNode | Error::UnexpectedEndOfStream => self.lines.len(),
                _ => error.pos().row as usize,
            };
            ConfigError::at(self.line(line), format!("this is not valid XML: {error}"))
        })?;
        let include = document
            .descendants()
            .find(|node| node.has_tag_name((XINCLUDE, "include")));
        match include {
            Some(node) => Err(self.error(
                node,
                format!(
                    "XInclude is not followed: copy the contents of {} into this file",
                    node.attribute("href").unwrap_or("the included file")
                ),
            )),
            None => Ok(document),
        }
    }

    pub fn origin(&self, node: Node) -> Origin {
        self.origin_at(node.range().start)
    }

    pub fn error(&self, node: Node, cause: impl Into<String>) -> ConfigError {
        ConfigError::at(self.origin(node), cause)
    }

    fn origin_at(&self, offset: usize) -> Origin {
        self.line(self.lines.partition_point(|start| *start <= offset))
    }

    fn line(&self, line: usize) -> Origin {
        Origin::File {
            path: Arc::clone(&self.path),
            line,
        }
    }
}

/// The element's name, whatever its namespace.
pub(crate) fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

/// All the text in an element, even where a comment splits it.
pub(crate) fn text(node: Node) -> String {
    let pieces = node.descendants().filter(Node::is_text);
    pieces.filter_map(|piece| piece.text()).collect()
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|byte| *byte == b'>');
    let declaration = str::from_utf8(declaration.into_iter().next()?).ok()?;
    let (_, rest) = declaration.split_once("encoding")?;
    let label = rest.split(['"', '\'']).nth(1)?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}
