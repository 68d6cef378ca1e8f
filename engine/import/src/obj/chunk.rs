//! One run of an OBJ file's lines, parsed without knowing what came before it.

use std::collections::BTreeSet;

use glam::{DVec3, Vec2, Vec3};

use crate::error::Result;
use crate::limits;
use crate::text::{self, Cursor};

/// A warning names at most this many kinds of statement.
pub(super) const MAX_IGNORED: usize = 8;

/// A reference to a position, a UV or a normal. Zero is none, and a positive one counts from 1 in the file. A negative
/// one, once [`Self::BIAS`] is added, counts from 0 at the chunk's own first, and may reach back before that.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Index(i32);

impl Index {
    const BIAS: i64 = 2 * limits::TRIANGLES as i64;

    /// Counted from 1 in the file, with 0 for none, given how many precede the chunk and how many there are.
    #[inline]
    pub fn resolve(self, before: usize, count: usize) -> Option<u32> {
        let index = if self.0 < 0 { i64::from(self.0) + Self::BIAS + before as i64 + 1 } else { self.0.into() };
        (self.0 == 0 || (1..=count as i64).contains(&index)).then_some(index as u32)
    }
}

pub(super) struct Polygon {
    pub corners: usize,
    /// Where it is in the file.
    pub at: usize,
}

#[derive(Default)]
pub(super) struct Chunk<'a> {
    pub positions: Vec<Vec3>,
    /// As far as the last position that has one. Those that have none are negative.
    pub colors: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    /// Position, UV and normal.
    pub corners: Vec<[Index; 3]>,
    pub polygons: Vec<Polygon>,
    /// Each `usemtl`, with the number of polygons before it.
    pub materials: Vec<(usize, &'a [u8])>,
    /// Whether any corner has a UV, and whether any has a normal.
    pub uses: [bool; 2],
    pub ignored: BTreeSet<&'a [u8]>,
}

impl<'a> Chunk<'a> {
    pub fn parse(mut cursor: Cursor<'a>, origin: DVec3) -> Result<Self> {
        puffin::profile_function!();
        let mut chunk = Self::default();
        while cursor.next_line() {
            match cursor.word() {
                b"v" => chunk.vertex(&mut cursor, origin)?,
                b"vt" => {
                    let (u, v) = (cursor.number()?, if cursor.more() { cursor.number()? } else { 0.0 });
                    // OBJ's V points up the image.
                    chunk.uvs.push(Vec2::new(u as f32, (1.0 - v) as f32));
                }
                b"vn" => chunk.normals.push(cursor.vector()?.as_vec3()),
                b"f" => chunk.polygon(&mut cursor)?,
                b"usemtl" => chunk.materials.push((chunk.polygons.len(), cursor.line())),
                b"" | b"o" | b"g" | b"s" | b"mtllib" => {}
                other if chunk.ignored.len() < MAX_IGNORED => drop(chunk.ignored.insert(other)),
                _ => {}
            }
            cursor.line();
        }
        Ok(chunk)
    }

    /// How many positions, UVs and normals it defines.
    pub fn counts(&self) -> [usize; 3] {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    #[inline]
    fn vertex(&mut self, cursor: &mut Cursor, origin: DVec3) -> Result<()> {
        self.positions.push((cursor.vector()? - origin).as_vec3());
        // One more number is a weight, which only curves use. Three are a colour.
        let (mut extra, mut count) = ([0.0; 3], 0);
        while count < 3 && cursor.more() {
            (extra[count], count) = (cursor.number()? as f32, count + 1);
        }
        if count == 3 {
            self.colors.resize(self.positions.len() - 1, Vec3::NEG_ONE);
            self.colors.push(Vec3::from(extra).max(Vec3::ZERO));
        }
        Ok(())
    }

    #[inline]
    fn polygon(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (first, at, counts) = (self.corners.len(), cursor.at, self.counts());
        while cursor.more() {
            let (mut start, mut corner) = (*cursor, [Index::default(); 3]);
            for (index, count) in corner.iter_mut().zip(counts) {
                // An index that is too large either way stays too large.
                let reach = limits::TRIANGLES as i64 + 1;
                let value = cursor.integer().unwrap_or(0).clamp(-reach, reach);
                *index = Index(if value < 0 { value + count as i64 - Index::BIAS } else { value } as i32);
                if !cursor.take(b'/') {
                    break;
                }
            }
            if corner[0] == Index(0) || !cursor.at_word_end() {
                let word = text::quote(start.word());
                return Err(start.error(format_args!("{word} is not a face's corner; vertices are counted from 1")));
            }
            self.uses = [0, 1].map(|k| self.uses[k] | (corner[k + 1] != Index(0)));
            self.corners.push(corner);
        }
        self.polygons.push(Polygon { corners: self.corners.len() - first, at });
        Ok(())
    }
}
