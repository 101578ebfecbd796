//! Constants.

use datafusion::arrow::datatypes::DataType;
use slackwater_catalog::types;

use super::ast::{Literal, Unit};
use super::lexer::{self, Kind};
use super::parser::Parser;
use crate::SqlError;
use crate::error::{Result, fail};
use crate::functions::text::from_hex;

impl Parser<'_> {
    pub fn literal(&mut self) -> Result<Option<Literal>> {
        let next = self.ahead(1).kind;
        let literal = match self.peek().kind {
            Kind::String => Literal::String(self.string()?),
            Kind::Number => Literal::Number(self.advance().text.into()),
            Kind::Symbol if next == Kind::Number && self.eat("-") => {
                Literal::Number(format!("-{}", self.advance().text))
            }
            Kind::Word if self.eat("NULL") => Literal::Null,
            Kind::Word if self.eat("TRUE") => Literal::Boolean(true),
            Kind::Word if self.eat("FALSE") => Literal::Boolean(false),
            Kind::Word if self.at("INTERVAL") && self.is_quantity(1) => self.interval()?,
            Kind::Word if next == Kind::String => self.typed_literal()?,
            _ => return Ok(None),
        };
        Ok(Some(literal))
    }

    fn typed_literal(&mut self) -> Result<Literal> {
        let (name, text) = (self.identifier()?.to_uppercase(), self.string()?);
        Ok(match name.as_str() {
            "DATE" => Literal::Typed(DataType::Date32, text),
            "TIMESTAMP" | "TIMESTAMP_LTZ" => Literal::Typed(types::timestamp(), text),
            "TIMESTAMP_NTZ" => Literal::Typed(types::TIMESTAMP_NTZ, text),
            "X" => match from_hex(&text) {
                Some(bytes) => Literal::Binary(bytes),
                None => fail!(
                    "INVALID_TYPED_LITERAL",
                    "The value of the typed literal \"X\" is invalid: '{text}'."
                ),
            },
            _ => {
                return Err(SqlError::unsupported(format!(
                    "A literal of the type \"{name}\""
                )));
            }
        })
    }

    fn sign_length(&self, distance: usize) -> usize {
        usize::from(matches!(self.ahead(distance).text, "+" | "-"))
    }

    /// Whether a number or string, perhaps signed, stands at this distance.
    fn is_quantity(&self, distance: usize) -> bool {
        matches!(
            self.ahead(distance + self.sign_length(distance)).kind,
            Kind::Number | Kind::String
        )
    }

    fn interval(&mut self) -> Result<Literal> {
        self.expect("INTERVAL")?;
        if self.at_string() && Unit::parse(self.ahead(1).text).is_none() {
            return Parser::whole(&self.string()?, |p| {
                p.eat("INTERVAL");
                p.interval_units()
            });
        }
        self.interval_units()
    }

    fn interval_units(&mut self) -> Result<Literal> {
        let mut parts = Vec::new();
        loop {
            let quantity = self.quantity()?;
            if parts.is_empty() && self.ahead(1).text.eq_ignore_ascii_case("TO") {
                let span = self
                    .span()?
                    .ok_or_else(|| self.expected("a unit of time"))?;
                return Ok(Literal::IntervalRange(quantity, span));
            }
            parts.push((
                quantity,
                self.unit().ok_or_else(|| self.expected("a unit of time"))?,
            ));
            if !self.is_quantity(0)
                || Unit::parse(self.ahead(self.sign_length(0) + 1).text).is_none()
            {
                return Ok(Literal::Interval(parts));
            }
        }
    }

    fn quantity(&mut self) -> Result<String> {
        if !self.is_quantity(0) {
            return Err(self.expected("a number"));
        }
        let negated = self.choose(&[("-", true), ("+", false)]) == Some(true);
        let token = self.advance();
        let text = if token.kind == Kind::String {
            lexer::unquote(token.text)
        } else {
            token.text.into()
        };
        Ok(match (negated, text.trim().strip_prefix('-')) {
            (true, Some(positive)) => positive.into(),
            (true, None) => format!("-{}", text.trim()),
            (false, _) => text.trim().into(),
        })
    }
}
