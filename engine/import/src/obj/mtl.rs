//! The syntax of MTL files.

use std::collections::{BTreeMap, BTreeSet};

use clastic_geometry::{TextureRef, Wrap};
use glam::{Affine2, Vec2, Vec3};

use crate::error::{Result, ensure};
use crate::side_files::SideFiles;
use crate::text::{self, Cursor};
use crate::{Folder, limits};

/// The statements whose numbers are read, in lower case.
const VALUES: [&str; 9] = ["kd", "ke", "ns", "d", "tr", "pr", "pm", "pc", "pcr"];
/// Those whose image is read.
const MAPS: [&str; 9] = ["map_kd", "map_d", "map_ke", "map_pr", "map_pm", "norm", "map_norm", "bump", "map_bump"];
/// Phong's terms, which nearly every file has and which metallic-roughness replaces.
const SUPERSEDED: [&str; 8] = ["", "ka", "ks", "ni", "tf", "illum", "map_ka", "sharpness"];

/// A texture statement.
pub(super) struct Map {
    /// From the model.
    pub path: String,
    /// All but the image's index.
    pub texture: TextureRef,
    /// The `-bm` option.
    pub bump_scale: f32,
}

/// One material, by keyword.
#[derive(Default)]
pub(super) struct Entry {
    /// A single number is there three times.
    pub values: BTreeMap<&'static str, Vec3>,
    pub maps: BTreeMap<&'static str, Map>,
}

/// The materials of all a model's MTL files, by name.
#[derive(Default)]
pub(crate) struct Library {
    pub(super) entries: BTreeMap<String, Entry>,
    pub(super) warnings: Vec<String>,
}

/// Up to three numbers, of which there must be one. Those that are not there are `None`.
fn numbers(cursor: &mut Cursor) -> Result<(f32, [Option<f32>; 2])> {
    let first = cursor.number()? as f32;
    let mut optional = || {
        let mut ahead = *cursor;
        let value = text::name(ahead.word()).replace(',', ".").parse().ok();
        value.inspect(|_| *cursor = ahead)
    };
    Ok((first, [optional(), optional()]))
}

impl Library {
    /// Adds the file at `path` and fetches its images. One that is missing or malformed costs only a warning.
    pub(super) fn load(&mut self, path: &str, folder: &dyn Folder, side: &mut SideFiles) -> Result<()> {
        side.search(folder, path)?;
        let mut images = Vec::new();
        match side.get(path).and_then(|file| Cursor::new(file).map_err(|error| error.within(path))) {
            Ok(cursor) => self.parse(cursor, (path, side.directory(path)), &mut images)?,
            Err(error) => self.warnings.push(format!("{error}; its materials are grey")),
        }
        images.iter().try_for_each(|image| side.search_image(folder, image))
    }

    fn parse(&mut self, mut cursor: Cursor, (path, directory): (&str, &str), images: &mut Vec<String>) -> Result<()> {
        let (mut name, mut ignored, mut problem) = (String::new(), BTreeSet::new(), None);
        while cursor.next_line() {
            let word = cursor.word();
            let find =
                |list: &[&'static str]| list.iter().copied().find(|key| word.eq_ignore_ascii_case(key.as_bytes()));
            let (entry, mut rest) = (self.entries.get_mut(&name), cursor);
            // An error counts the lines before it, so only the first is made with the whole file in view.
            let line = cursor.line();
            if problem.is_some() {
                rest = Cursor { text: line, at: 0 };
            }
            let outcome = match (entry, find(&VALUES), find(&MAPS)) {
                _ if find(&["newmtl"]).is_some() => {
                    name = text::name(line).into_owned();
                    self.entries.insert(name.clone(), Entry::default());
                    ensure!(
                        self.entries.len() <= limits::MATERIALS,
                        "{path} has more than {} materials",
                        limits::MATERIALS
                    );
                    Ok(())
                }
                (Some(entry), Some(key), _) => numbers(&mut rest).map(|(x, [y, z])| {
                    let value = Vec3::new(x, y.unwrap_or(x), z.unwrap_or(x));
                    entry.values.extend(value.is_finite().then_some((key, value)));
                }),
                (Some(entry), _, Some(key)) if !line.is_empty() => Map::parse(rest, directory).map(|map| {
                    images.push(map.path.clone());
                    entry.maps.insert(key, map);
                }),
                (_, None, None) if find(&SUPERSEDED).is_none() && ignored.len() < super::chunk::MAX_IGNORED => {
                    ignored.insert(text::quote(word));
                    Ok(())
                }
                _ => Ok(()),
            };
            problem = problem.or(outcome.err());
        }
        self.warnings.extend(problem.map(|error| format!("{path}: {error}; such lines are ignored")));
        if !ignored.is_empty() {
            self.warnings
                .push(format!("{path}: lines that begin with {} are ignored", Vec::from_iter(ignored).join(", ")));
        }
        Ok(())
    }
}

impl Map {
    /// Options, then a name that may have spaces in it.
    fn parse(mut cursor: Cursor, directory: &str) -> Result<Self> {
        let (mut scale, mut offset, mut bump_scale, mut wrap) = (Vec2::ONE, Vec2::ZERO, 1.0, Wrap::Repeat);
        let pair = |cursor: &mut Cursor, default| numbers(cursor).map(|(u, [v, _])| Vec2::new(u, v.unwrap_or(default)));
        let path = loop {
            let mut before = cursor;
            match cursor.word() {
                b"-s" => scale = pair(&mut cursor, 1.0)?,
                b"-o" => offset = pair(&mut cursor, 0.0)?,
                b"-bm" => bump_scale = cursor.number()? as f32,
                b"-clamp" => wrap = if cursor.word() == b"on" { Wrap::Clamp } else { Wrap::Repeat },
                b"-t" | b"-mm" | b"-boost" | b"-texres" => drop(numbers(&mut cursor)?),
                b"-blendu" | b"-blendv" | b"-cc" | b"-imfchan" | b"-type" | b"-colorspace" => drop(cursor.word()),
                _ => break before.path(),
            }
        };
        // The options are in a space whose V points up.
        let offset = Vec2::new(offset.x, 1.0 - scale.y - offset.y);
        let transform = Affine2::from_mat2_translation(glam::Mat2::from_diagonal(scale), offset);
        let texture = TextureRef { wrap: [wrap; 2], transform, ..TextureRef::default() };
        Ok(Self { path: format!("{directory}{path}"), texture, bump_scale })
    }
}
