//! `export`.

mod glb;
mod material;
mod ply;

use anyhow::{Context, Result, ensure};
use clastic::geometry::{Detail, Projection};
use serde_json::{Value, json};

use crate::cli::ExportArgs;
use crate::{bake, output};

pub fn run(args: &ExportArgs) -> Result<Value> {
    let as_ply = output::check_extension(&args.output, &["ply", "glb"])? == 0;
    let (path, target) = (&args.model.model, args.output.canonicalize().ok());
    ensure!(
        target.is_none() || target != path.canonicalize().ok(),
        "{}: the output would replace the model itself",
        path.display()
    );
    let model = bake::load(&args.model)?;
    output::warn(&model.warnings);

    let detail = match (args.triangles, args.eye) {
        (Some(budget), _) => Detail::Triangles(budget),
        (_, Some(eye)) => {
            let focal_pixels = f64::from(args.size.y) / 2.0 / (args.fov.to_radians() / 2.0).tan();
            let near = crate::stage::near(model.bounds()).into();
            Detail::View { projection: Projection::Perspective { eye, focal_pixels, near }, pixels: args.pixel_error }
        }
        _ => Detail::Error(args.error.unwrap_or(0.0)),
    };
    let export = model.export(detail).with_context(|| path.display().to_string())?;
    let triangles = export.mesh.triangles.len() as u64;
    ensure!(
        triangles <= args.triangles.unwrap_or(u64::MAX),
        "{}: its coarsest cut has {triangles} triangles; allow at least that many",
        path.display()
    );
    output::save(&args.output, |file| {
        if as_ply { ply::write(file, &export) } else { glb::write(file, &export.mesh, &model) }
    })?;
    Ok(json!({ "triangles": triangles, "error": export.error }))
}
