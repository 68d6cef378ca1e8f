//! Text rows, one to a line, parsed in parallel.

use rayon::prelude::*;

use super::header::Element;
use super::{Rows, fan, index};
use crate::error::{Result, invalid};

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

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

impl Table {
    /// Takes the element's rows from the front of `body`, and advances `line` past them.
    pub fn parse(element: &Element, body: &mut &[u8], line: &mut usize) -> Result<Self> {
        let mut texts = Vec::new();
        for first_row in (0..element.count).step_by(BLOCK_ROWS) {
            let (first_line, mut length, mut remaining) = (*line + 1, 0, BLOCK_ROWS.min(element.count - first_row));
            let mut lines = lines(body);
            while remaining > 0 {
                let text = lines.next().ok_or_else(|| element.truncated())?;
                (length, *line) = (length + text.len(), *line + 1);
                remaining -= usize::from(!text.trim_ascii_start().is_empty());
            }
            drop(lines);
            texts.push((first_line, &body[..length]));
            *body = &body[length..];
        }
        let blocks: Vec<_> = texts.into_par_iter().map(|(line, text)| Block::parse(element, text, line)).collect();
        Ok(Self { width: element.properties.len(), blocks: blocks.into_iter().collect::<Result<_>>()? })
    }
}

impl Block {
    fn parse(element: &Element, text: &[u8], first_line: usize) -> Result<Self> {
        let mut block = Self::default();
        for (text, line) in lines(text).zip(first_line..).filter(|(text, _)| !text.trim_ascii_start().is_empty()) {
            let text = String::from_utf8_lossy(text);
            let mut words = text.split_ascii_whitespace();
            for property in &element.properties {
                let mut number = || {
                    let word =
                        words.next().ok_or_else(|| invalid!("line {line} ends before its \"{}\"", property.name))?;
                    word.parse::<f64>().map_err(|_| {
                        invalid!("line {line}: {:?} is not a number", word.chars().take(30).collect::<String>())
                    })
                };
                let value = number()?;
                if property.list.is_none() {
                    block.cells.push(value);
                    continue;
                }
                block.cells.push(block.lists.len() as f64);
                block.lists.push(value);
                for _ in 0..index(value) {
                    block.lists.push(number()?);
                }
            }
        }
        Ok(block)
    }
}

impl Rows for Table {
    fn value(&self, row: usize, property: usize) -> f64 {
        self.blocks[row / BLOCK_ROWS].cells[row % BLOCK_ROWS * self.width + property]
    }

    fn triangles(&self, property: usize) -> Vec<[u32; 3]> {
        let pieces = self.blocks.par_iter().map(|block| {
            let mut triangles = Vec::new();
            for row in block.cells.chunks(self.width) {
                let list = &block.lists[row[property] as usize..];
                fan(list[1..=list[0] as usize].iter().copied(), &mut triangles);
            }
            triangles
        });
        pieces.collect::<Vec<_>>().concat()
    }
}
