//! JSON records as rows. Names must match in case too.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::HashMap;
use slackwater_catalog::{Batches, FilePart};

use super::Json;
use super::tokens::{Expected, Kind, NON_NUMBERS, Node, Token};
use crate::files::rows::{self, Fault, RecordParser, Rows};
use crate::files::{Result, values};
use crate::functions::calendar;
use crate::functions::datum::Datum;

/// An empty object becomes a whole struct, so a short record can ask for very many values. It may
/// have this many, or else this many for each of its tokens.
const MOST_VALUES: usize = 1 << 14;
const MOST_VALUES_PER_TOKEN: usize = 64;

/// A field's type, ready for looking up names.
struct Shape {
    field: FieldRef,
    /// An array's item, or a map's value.
    item: Option<Box<Shape>>,
    members: Members,
}

#[derive(Default)]
struct Members {
    by_name: HashMap<String, (usize, Shape)>,
    width: usize,
}

impl Members {
    fn new(fields: impl Iterator<Item = (usize, FieldRef)>) -> Self {
        let by_name: HashMap<_, _> = fields
            .map(|(slot, field)| (field.name().clone(), (slot, Shape::new(field))))
            .collect();
        Self {
            width: by_name.len(),
            by_name,
        }
    }
}

impl Shape {
    fn new(field: FieldRef) -> Self {
        let item = |data_type: &DataType| {
            Some(Box::new(Self::new(Arc::new(
                field.as_ref().clone().with_data_type(data_type.clone()),
            ))))
        };
        let (item, members) = match (
            field.data_type(),
            slackwater_catalog::types::map_entry(field.data_type()),
        ) {
            (DataType::List(inner), _) => (item(inner.data_type()), Members::default()),
            (_, Some((_, value))) => (item(value), Members::default()),
            (DataType::Struct(fields), _) => {
                (None, Members::new(fields.iter().cloned().enumerate()))
            }
            _ => (None, Members::default()),
        };
        Self {
            field,
            item,
            members,
        }
    }
}

struct Parser {
    json: Json,
    columns: Members,
    tokens: Vec<Token>,
}

pub(super) fn batches(json: Json, part: &FilePart) -> Result<Batches> {
    let slots = rows::slots(part, &json.tolerance).into_iter();
    let columns = Members::new(slots.filter_map(|(field, slot)| Some((slot?, field))));
    let (layout, tolerance) = (json.layout.clone(), json.tolerance.clone());
    rows::batches(
        part,
        &layout,
        tolerance,
        Parser {
            json,
            columns,
            tokens: Vec::new(),
        },
    )
}

/// The objects of a record, each of which is a row.
pub(super) fn objects<'a, 't>(
    parsed: Result<Option<Node<'a, 't>>, Expected>,
) -> Result<impl Iterator<Item = Node<'a, 't>>, Fault> {
    let root = parsed.map_err(|(expected, place)| {
        Fault::Malformed(format!("it is no JSON: expected {expected}"), place)
    })?;
    let objects = || {
        let array = root.filter(|root| root.kind() == Kind::Array);
        array
            .into_iter()
            .flat_map(Node::items)
            .chain(root.filter(|_| array.is_none()))
    };
    match objects().find(|node| node.kind() != Kind::Object) {
        Some(other) => Err(Fault::Malformed(
            format!("'{:.100}' is no JSON object", other.source()),
            other.start(),
        )),
        None => Ok(objects()),
    }
}

impl RecordParser for Parser {
    fn parse<'a>(&mut self, record: &'a str, rows: &mut Rows<'a>) -> Result<(), Fault> {
        let parsed = Node::parse(record, self.json.leniency, &mut self.tokens);
        let tokens = parsed.ok().flatten().map_or(0, Node::size);
        let budget = (MOST_VALUES + tokens * MOST_VALUES_PER_TOKEN).max(self.columns.width);
        let mut conversion = Conversion {
            json: &self.json,
            budget,
            fault: None,
        };
        for object in objects(parsed)? {
            if conversion.spend(self.columns.width).is_some() {
                conversion.fill(object, &self.columns, rows.push());
            }
        }
        conversion.fault.map_or(Ok(()), Err)
    }
}

/// The conversion of one record.
struct Conversion<'j> {
    json: &'j Json,
    budget: usize,
    /// The first value that did not fit its type.
    fault: Option<Fault>,
}

impl Conversion<'_> {
    fn spend(&mut self, values: usize) -> Option<()> {
        let left = self.budget.checked_sub(values);
        self.budget = left.unwrap_or(0);
        if left.is_none() && !matches!(self.fault, Some(Fault::Fatal(_))) {
            self.fault = Some(Fault::Fatal(
                "its objects are too many for the width of their type. Read fewer columns".into(),
            ));
        }
        left.map(drop)
    }

    /// A member that does not fit is NULL, and the others are kept.
    fn fill<'a>(&mut self, object: Node<'a, '_>, members: &Members, row: &mut [Datum<'a>]) {
        for (name, node) in object.members() {
            if let Some((slot, shape)) = members.by_name.get(&*name)
                && let Some(value) = self.value(node, shape)
            {
                row[*slot] = value;
            }
        }
    }

    fn value<'a>(&mut self, node: Node<'a, '_>, shape: &Shape) -> Option<Datum<'a>> {
        let value = self.convert(node, shape);
        if value.is_none() && self.fault.is_none() {
            self.fault = Some(Fault::value(&node.string(), &shape.field, node.start()));
        }
        value
    }

    fn convert<'a>(&mut self, node: Node<'a, '_>, shape: &Shape) -> Option<Datum<'a>> {
        let to = shape.field.data_type();
        let non_number = |text: &str| {
            NON_NUMBERS
                .iter()
                .find(|(name, _)| *name == text)
                .map(|(_, value)| Datum::Float(*value))
        };
        match (node.kind(), to) {
            (Kind::Null, _) => Some(Datum::Null),
            (_, DataType::Utf8 | DataType::Utf8View) => Some(Datum::Text(node.string())),
            (Kind::Boolean, DataType::Boolean) => values::parse(node.source(), to),
            (Kind::Integer, DataType::Timestamp(_, Some(_))) => Some(
                node.source()
                    .parse::<i64>()
                    .ok()?
                    .wrapping_mul(calendar::SECOND)
                    .into(),
            ),
            // Jackson lets a byte be unsigned.
            (Kind::Integer, DataType::Int8) => node
                .source()
                .parse::<i64>()
                .ok()
                .filter(|byte| (-128..256).contains(byte))
                .map(Datum::Int),
            (Kind::Integer, _) if to.is_numeric() => values::parse(node.source(), to),
            (Kind::Fraction, DataType::Decimal128(..)) => values::parse(node.source(), to),
            (Kind::Fraction, _) if to.is_floating() => {
                values::parse(node.source(), to).or_else(|| non_number(node.source()))
            }
            (Kind::String | Kind::Escaped, _) => match to {
                DataType::Binary => BASE64_STANDARD
                    .decode(&*node.string())
                    .ok()
                    .map(Datum::from),
                DataType::Date32 => {
                    let (times, text) = (&self.json.times, node.string());
                    times.parse(&text, to).or_else(|| times.parse_days(&text))
                }
                DataType::Decimal128(..) => values::parse_grouped(&node.string(), to),
                _ if to.is_floating() => {
                    non_number(&node.string()).filter(|_| self.json.leniency.non_numbers)
                }
                _ => self.json.times.parse(&node.string(), to),
            },
            (Kind::Array, DataType::List(_)) => {
                let item = shape.item.as_deref()?;
                node.items().map(|node| self.value(node, item)).collect()
            }
            (Kind::Object, DataType::Map(..)) => {
                let item = shape.item.as_deref()?;
                node.members()
                    .map(|(name, node)| Some(vec![Datum::Text(name), self.value(node, item)?]))
                    .collect()
            }
            (Kind::Object, DataType::Struct(_)) => {
                self.spend(shape.members.width)?;
                let mut fields = vec![Datum::Null; shape.members.width];
                self.fill(node, &shape.members, &mut fields);
                Some(Datum::List(fields))
            }
            _ => None,
        }
    }
}
