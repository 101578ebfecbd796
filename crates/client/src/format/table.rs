//! Aligned columns. They fit the first page, and widen if a later one needs it.

use std::iter::repeat_n;

use slackwater_hive::{Column, Row};
use unicode_width::UnicodeWidthStr;

use super::Printer;
use crate::terminal::printable;

/// A longer value sticks out, rather than have every other row padded to match it.
const MAX_WIDTH: usize = 160;

pub(super) struct Table {
    layout: Vec<Layout>,
    /// Until it is printed.
    header: Option<Vec<String>>,
}

struct Layout {
    width: usize,
    align_right: bool,
}

impl Table {
    pub(super) fn new(columns: &[Column]) -> Self {
        let layout = columns.iter().map(|column| Layout {
            width: 0,
            align_right: column.sql_type.is_numeric(),
        });
        Self {
            layout: layout.collect(),
            header: Some(columns.iter().map(|column| cell(&column.name)).collect()),
        }
    }

    fn widen_for(&mut self, cells: &[String]) {
        for (layout, cell) in self.layout.iter_mut().zip(cells) {
            let widest = cell.lines().map(str::width).max().unwrap_or(0);
            layout.width = layout.width.max(widest.min(MAX_WIDTH));
        }
    }

    fn write_rule(&self, out: &mut String) {
        for layout in &self.layout {
            out.push('+');
            out.extend(repeat_n('-', layout.width + 2));
        }
        out.push_str("+\n");
    }

    /// A value with line breaks, such as a plan, makes its row that many lines high.
    fn write_row(&self, cells: &[String], out: &mut String) {
        let height = cells
            .iter()
            .map(|cell| cell.lines().count())
            .fold(1, usize::max);
        let mut cells: Vec<_> = cells.iter().map(|cell| cell.lines()).collect();
        for _ in 0..height {
            for (layout, lines) in self.layout.iter().zip(&mut cells) {
                let line = lines.next().unwrap_or_default();
                let padding = layout.width.saturating_sub(line.width());
                let before = if layout.align_right { padding } else { 0 };
                out.push('|');
                out.extend(repeat_n(' ', 1 + before));
                out.push_str(line);
                out.extend(repeat_n(' ', 1 + padding - before));
            }
            out.push_str("|\n");
        }
    }
}

impl Printer for Table {
    fn page(&mut self, rows: &[Row], out: &mut String) {
        let cells = |row: &Row| row.iter().map(|value| cell(&value.to_string())).collect();
        let rows: Vec<Vec<String>> = rows.iter().map(cells).collect();
        let header = self.header.take();
        header
            .iter()
            .chain(&rows)
            .for_each(|row| self.widen_for(row));
        if let Some(header) = header {
            self.write_rule(out);
            self.write_row(&header, out);
            self.write_rule(out);
        }
        rows.iter().for_each(|row| self.write_row(row, out));
    }

    fn finish(&mut self, out: &mut String) {
        self.write_rule(out);
    }
}

fn cell(text: &str) -> String {
    printable(text).into_owned()
}
