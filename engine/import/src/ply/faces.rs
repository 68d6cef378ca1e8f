//! Polygons and strips, with the UVs, colours and textures that they may have of their own.

use glam::Vec2;
use rayon::prelude::*;

use super::{Columns, Rows, index};
use crate::assemble::{self, Faces};
use crate::error::{Result, ensure, invalid};
use crate::polygon::Triangulator;
use crate::{ModelData, SourceMesh};

/// Rows in one job.
const JOB_ROWS: usize = 1 << 13;

fn corner_list(columns: &mut Columns<impl Rows>) -> Result<usize> {
    let list = ["vertex_indices", "vertex_index"].iter().find_map(|name| columns.take(name, true));
    list.ok_or_else(|| invalid!("the element \"{}\" has no vertex_indices list", columns.element.name))
}

/// Reads the `face` element, once the vertices and a material for each texture are there.
pub(super) fn take_polygons(columns: &mut Columns<impl Rows>, data: &mut ModelData) -> Result<()> {
    let (list, uvs) = (corner_list(columns)?, columns.take("texcoord", true));
    let texture = if data.images.is_empty() { None } else { columns.take("texnumber", false) };
    let (rows, count, mesh) = (columns.rows, columns.element.count, &mut data.meshes[0]);
    let colors = if uvs.is_none() && mesh.colors.is_empty() { columns.colors() } else { Vec::new() };

    if uvs.or(texture).is_none()
        && colors.is_empty()
        && let Some(triangles) = rows.plain_triangles(list)
    {
        mesh.triangles = triangles;
        return Ok(());
    }

    // The last material is for faces without a texture.
    let (positions, untextured) = (&mesh.positions, data.materials.len() as u32 - 1);
    let job = |job: usize| {
        let (mut faces, mut triangulator, mut corners) = (Faces::default(), Triangulator::default(), Vec::new());
        for row in job * JOB_ROWS..count.min((job + 1) * JOB_ROWS) {
            let (length, corner) = rows.list(row, list);
            corners.clear();
            corners.extend((0..length).map(|k| index(corner(k))));
            let (vertices, stray) = (positions.len(), corners.iter().position(|&v| v as usize >= positions.len()));
            ensure!(
                stray.is_none(),
                "face {row} uses vertex {}, but there are only {vertices}",
                corner(stray.unwrap_or(0))
            );

            let material = texture.map_or(0, |texture| index(rows.value(row, texture)).min(untextured));
            if faces.materials.last().is_none_or(|&(_, last)| last != material) {
                faces.materials.push((faces.triangles.len(), material));
            }
            let own_uvs = uvs.map(|uvs| rows.list(row, uvs)).filter(|(values, _)| *values >= 2 * length);
            let key = |k: usize| match &own_uvs {
                Some((_, value)) => bytemuck::cast(super::uv([value(2 * k), value(2 * k + 1)])),
                None => [colors.get(row).map_or(0, |&color| u32::from_ne_bytes(color)), 0],
            };
            triangulator.cut(
                length,
                |k| positions[corners[k] as usize],
                |triangle| {
                    faces.triangles.push(triangle.map(|k| corners[k]));
                    if uvs.is_some() || !colors.is_empty() {
                        faces.keys.push(triangle.map(key));
                    }
                },
            );
        }
        Ok((faces, triangulator.tangled))
    };
    let jobs: Vec<_> = (0..count.div_ceil(JOB_ROWS)).into_par_iter().map(job).collect();
    let (faces, tangled): (Vec<Faces>, Vec<usize>) = jobs.into_iter().collect::<Result<_>>()?;
    data.warnings.extend(Triangulator::warning(tangled.iter().sum()));
    let keys = assemble::add_faces(mesh, faces)?;
    if uvs.is_some() {
        mesh.uvs[0] = bytemuck::cast_vec::<_, Vec2>(keys);
    } else if !colors.is_empty() {
        mesh.colors = keys.par_iter().map(|key| key[0].to_ne_bytes()).collect();
    }
    Ok(())
}

/// Reads the `tristrips` element, in which −1 starts a new strip.
pub(super) fn take_strips(columns: &mut Columns<impl Rows>, mesh: &mut SourceMesh) -> Result<()> {
    let list = corner_list(columns)?;
    for row in 0..columns.element.count {
        let (length, item) = columns.rows.list(row, list);
        let (mut last, mut run) = ([0; 2], 0);
        for value in (0..length).map(item) {
            let ([a, b], c) = (last, index(value));
            (last, run) = ([b, c], if value == -1.0 || value == f64::from(u32::MAX) { 0 } else { run + 1 });
            // Strips are also joined by repeating a vertex.
            if run >= 3 && a != b && b != c && c != a {
                mesh.triangles.push(if run % 2 == 1 { [a, b, c] } else { [b, a, c] });
            }
        }
    }
    if let Some(last) = mesh.materials.last_mut() {
        last.end = mesh.triangles.len() as u32;
    }
    Ok(())
}
