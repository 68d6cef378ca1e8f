//! The settings file beside a model.

use std::path::{Path, PathBuf};

use clastic_bake::Settings;
use clastic_geometry::Model;
use glam::{DAffine3, DQuat, DVec3};
use serde::Deserialize;

use crate::files::MANIFEST;
use crate::scene::Scene;
use crate::values::{Length, Scale};
use crate::{Problem, parse_toml};

/// How a model is baked, scaled and stood upright: what `rock.toml` says about `rock.glb`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelOptions {
    scale: Option<Scale>,
    height: Option<Length>,
    up: Axis,
    origin: Origin,
    /// The `[bake]` table.
    pub bake: Settings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
enum Axis {
    #[serde(rename = "x", alias = "X")]
    X,
    #[default]
    #[serde(rename = "y", alias = "Y")]
    Y,
    #[serde(rename = "z", alias = "Z")]
    Z,
    #[serde(rename = "-x", alias = "-X")]
    NegativeX,
    #[serde(rename = "-y", alias = "-Y")]
    NegativeY,
    #[serde(rename = "-z", alias = "-Z")]
    NegativeZ,
}

/// The point of a model that a scene's position stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Origin {
    #[default]
    File,
    Center,
    Bottom,
}

impl ModelOptions {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let options: Self = parse_toml(bytes).map_err(|problem| match Scene::parse(bytes) {
            Ok(_) => {
                Problem::error("this is a scene, but its name makes it a model's settings; end the name in .scene.toml")
            }
            Err(_) => problem,
        })?;
        if options.height.is_some_and(|height| height.0 == 0.0 || options.scale.is_some()) {
            return Err(Problem::error("give either a `scale` or a `height` above 0, and remove the other"));
        }
        options.bake.check().map_err(|error| Problem::error(format!("in [bake], {error}")))?;
        Ok(options)
    }

    /// Where [`Self::beside`] looks, in order.
    pub fn paths_beside(model: &Path) -> [PathBuf; 2] {
        [model.with_added_extension("toml"), model.with_extension("toml")]
    }

    /// Reads the settings file beside a model that is outside any mod. Without one, the defaults.
    pub fn beside(model: &Path) -> Result<Self, Problem> {
        let candidates = Self::paths_beside(model);
        let Some(path) = candidates.iter().find(|path| path.is_file() && !path.ends_with(MANIFEST)) else {
            return Ok(Self::default());
        };
        let bytes = std::fs::read(path).map_err(Problem::error);
        bytes.and_then(|bytes| Self::parse(&bytes)).map_err(|problem| problem.in_file(path.display()))
    }

    /// Turns, scales and moves a baked model. Only its root nodes change, so none of this needs another bake.
    pub fn apply(&self, model: &mut Model) {
        let transform = |model: &mut Model, by: DAffine3| {
            let roots = model.nodes.iter_mut().filter(|node| node.parent.is_none() && by != DAffine3::IDENTITY);
            roots.for_each(|node| node.parent_from_local = by * node.parent_from_local);
        };
        let quarter = std::f64::consts::FRAC_PI_2;
        let upright = DQuat::from_scaled_axis(match self.up {
            Axis::X => DVec3::Z * quarter,
            Axis::Y => DVec3::ZERO,
            Axis::Z => DVec3::X * -quarter,
            Axis::NegativeX => DVec3::Z * -quarter,
            Axis::NegativeY => DVec3::X * 2.0 * quarter,
            Axis::NegativeZ => DVec3::X * quarter,
        });
        let scale = self.scale.map_or(DVec3::ONE, |scale| scale.0.as_dvec3());
        transform(model, DAffine3::from_scale(scale) * DAffine3::from_quat(upright));
        if let Some(height) = self.height {
            let [low, high] = model.bounds();
            // A flat model has no height to scale by, so its longest side stands in.
            let size = high - low;
            let own = if size.y > size.max_element() * 1e-6 { size.y } else { size.max_element() };
            transform(model, DAffine3::from_scale(DVec3::splat(height.0 / own)));
        }
        if self.origin != Origin::File {
            let [low, high] = model.bounds();
            let center = low.midpoint(high);
            let origin = if self.origin == Origin::Bottom { center.with_y(low.y) } else { center };
            transform(model, DAffine3::from_translation(-origin));
        }
    }
}
