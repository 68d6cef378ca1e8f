//! Text rows, one to a line, parsed in parallel.

use rayon::prelude::*;

use super::header::Element;
use super::{Rows, index};
use crate::assemble::join;
use crate::error::Result;
use crate::text::{self, Cursor};

/// Rows in one job.
const BLOCK_ROWS: usize = 1 << 12;

/// Parsed rows. A list's cell holds where the list starts in `lists`: at its length, which its items follow.
#[derive(Default)]
struct Block {
    cells: Vec<f64>,
    lists: Vec<f64>,
}

pub(super) struct Table {
    width: usize,
    blocks: Vec<Block>,
}

/// A table for each element, from the rows that start at `body`.
pub(super) fn parse(elements: &[Element], body: Cursor) -> Result<Vec<Table>> {
    let starts = join(&text::parse_chunks(body, |mut cursor| {
        let mut starts = Vec::new();
        while cursor.next_line() {
            starts.extend(cursor.more().then_some(cursor.at));
            cursor.line();
        }
        Ok(starts)
    })?);
    let mut left = &starts[..];
    let table = |element: &Element| {
        let rows = left.split_off(..element.count).ok_or_else(|| element.truncated())?;
        let blocks: Vec<_> = rows.par_chunks(BLOCK_ROWS).map(|rows| Block::parse(element, body, rows)).collect();
        Ok(Table { width: element.properties.len(), blocks: blocks.into_iter().collect::<Result<_>>()? })
    };
    elements.iter().map(table).collect()
}

#[inline]
fn number(cursor: &mut Cursor, whole: bool) -> Result<f64> {
    let mut ahead = *cursor;
    match (whole && ahead.more()).then(|| ahead.integer()).flatten().filter(|_| ahead.at_word_end()) {
        Some(value) => {
            *cursor = ahead;
            Ok(value as f64)
        }
        None => cursor.number(),
    }
}

impl Block {
    fn parse(element: &Element, body: Cursor, starts: &[usize]) -> Result<Self> {
        let mut block = Self::default();
        for &at in starts {
            let mut cursor = Cursor { at, ..body };
            for property in &element.properties {
                let whole = !property.scalar.is_float();
                let value = number(&mut cursor, whole || property.list.is_some())?;
                if property.list.is_none() {
                    block.cells.push(value);
                    continue;
                }
                block.cells.push(block.lists.len() as f64);
                block.lists.push(value);
                for _ in 0..index(value) {
                    block.lists.push(number(&mut cursor, whole)?);
                }
            }
        }
        Ok(block)
    }
}

impl Rows for Table {
    #[inline]
    fn value(&self, row: usize, property: usize) -> f64 {
        self.blocks[row / BLOCK_ROWS].cells[row % BLOCK_ROWS * self.width + property]
    }

    #[inline]
    fn list(&self, row: usize, property: usize) -> (usize, impl Fn(usize) -> f64) {
        let list = &self.blocks[row / BLOCK_ROWS].lists[self.value(row, property) as usize..];
        (list[0] as usize, |item| list[1 + item])
    }
}
