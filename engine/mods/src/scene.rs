//! Scene files: what they may say, and the copies that they ask for.

use std::collections::BTreeMap;

use std::sync::Arc;

use glam::{DVec3, Quat, Vec3};
use serde::Deserialize;
use toml::Spanned;

use crate::scatter::{Scatter, Site};
use crate::text::Text;
use crate::values::{Beam, Color, Counts, Direction, Names, Point, Scale, Spacing, Turn, Within};
use crate::{Instance, Problem, SceneLight, SceneSun, Start, limits, spatial};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scene {
    /// Whether it stays out of the world, and is shown only by itself.
    pub standalone: bool,
    pub camera: Option<Camera>,
    pub sun: Option<Sun>,
    pub light: Vec<Light>,
    pub place: Vec<Place>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Camera {
    at: Point,
    look_at: Point,
    #[serde(default)]
    on_ground: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sun {
    direction: Option<Direction>,
    color: Option<Color>,
    brightness: Option<Within<0, 1000>>,
    sky: Option<Within<0, 1000>>,
    shadow_distance: Option<Within<0, 100_000>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Light {
    at: Point,
    #[serde(default)]
    on_ground: bool,
    color: Option<Color>,
    brightness: Option<Within<0, 1_000_000>>,
    range: Option<Within<0, 100_000>>,
    look_at: Option<Point>,
    beam: Option<Beam>,
    #[serde(default)]
    shadow: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Place {
    asset: Spanned<Names>,
    /// That of `asset`.
    #[serde(skip)]
    pub line: usize,
    at: Option<Point>,
    turn: Option<Turn>,
    scale: Option<Scale>,
    tint: Option<Color>,
    shadow: Option<bool>,
    #[serde(default)]
    on_ground: bool,
    #[serde(default)]
    pub is_ground: bool,
    grid: Option<Grid>,
    scatter: Option<Scatter>,
    pub site: Option<Site>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grid {
    count: Counts,
    spacing: Spacing,
}

/// What a copy has to do with the ground.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Footing {
    Free,
    IsGround,
    /// With the index of the place whose `site` applies, if any does.
    OnGround(Option<usize>),
}

/// A scene's copies by the asset's name, as it is written, and their footing.
pub(crate) type Copies = BTreeMap<(String, Footing), Arc<[Instance]>>;

impl Scene {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let text = Text::new(bytes)?;
        let mut scene: Self = text.parse()?;
        let mut copies = 0u64;
        for place in &mut scene.place {
            place.line = text.line(place.asset.span().start);
            copies = copies.saturating_add(place.count());
            let rules = [
                (!place.assets().is_empty(), "the list of assets is empty; name at least one"),
                (place.grid.is_none() || place.scatter.is_none(), "it has both `grid` and `scatter`; keep one"),
                (!(place.is_ground && place.on_ground), "ground cannot stand on the ground; remove `on_ground`"),
                (place.site.is_none() || place.on_ground, "a `site` is on the ground; add `on_ground = true`"),
            ];
            let broken = rules.iter().find(|(holds, _)| !holds).map(|(_, message)| message.to_string());
            if let Some(message) = broken.or_else(|| place.scatter.as_ref()?.mistake()) {
                return Err(Problem::error(message).at_line(place.line));
            }
            if copies > limits::INSTANCES {
                let message = format!("the scene places more than {} copies; place fewer", limits::INSTANCES);
                return Err(Problem::error(message).at_line(place.line));
            }
        }
        if scene.light.len() > limits::LIGHTS {
            return Err(Problem::error(format!("the scene has more than {} lights; remove some", limits::LIGHTS)));
        }
        Ok(scene)
    }

    /// How many copies it places.
    pub fn count(&self) -> u64 {
        self.place.iter().map(Place::count).sum()
    }

    /// Every copy, with heights on the ground still measured from 0. Neighbours in a list are neighbours in space.
    pub fn copies(&self) -> Copies {
        let mut lists = BTreeMap::<(&str, Footing), Vec<Instance>>::new();
        for (index, place) in self.place.iter().enumerate() {
            let footing = match (place.is_ground, place.on_ground) {
                (true, _) => Footing::IsGround,
                (_, true) => Footing::OnGround(place.site.map(|_| index)),
                _ => Footing::Free,
            };
            place.each_copy(|name, copy| lists.entry((name, footing)).or_default().push(copy));
        }
        let finish = |((name, footing), mut list): ((&str, _), Vec<Instance>)| {
            spatial::sort(&mut list, 1024, &|copy| copy.translation);
            ((name.to_owned(), footing), list.into())
        };
        lists.into_iter().map(finish).collect()
    }
}

impl Place {
    pub fn assets(&self) -> &[String] {
        self.asset.get_ref().list()
    }

    fn count(&self) -> u64 {
        match (&self.grid, &self.scatter) {
            (Some(grid), _) => grid.count.0.iter().fold(1, |all, &count| u64::saturating_mul(all, count.into())),
            (_, Some(scatter)) => scatter.count.0 as u64,
            _ => self.assets().len() as u64,
        }
    }

    fn each_copy<'a>(&'a self, mut emit: impl FnMut(&'a str, Instance)) {
        let first = Instance {
            translation: self.at.map_or(DVec3::ZERO, |at| at.0),
            rotation: self.turn.map_or(Quat::IDENTITY, |turn| turn.0),
            scale: self.scale.map_or(Vec3::ONE, |scale| scale.0),
            tint: self.tint.map_or(Vec3::ONE, |tint| tint.0),
            casts_shadow: self.shadow.unwrap_or(true),
        };
        let names = self.assets().iter().map(String::as_str).cycle();
        match &self.scatter {
            Some(scatter) => {
                let kept = scatter.copies(first).zip(names).filter_map(|(copy, name)| Some((name, copy?)));
                kept.for_each(|(name, copy)| emit(name, copy));
            }
            None => (0..self.count() as u32).zip(names).for_each(|(index, name)| {
                let offset = self.grid.as_ref().map_or(DVec3::ZERO, |grid| grid.offset(index));
                emit(name, Instance { translation: first.translation + offset, ..first });
            }),
        }
    }
}

impl Grid {
    /// From the middle of the grid's lowest layer.
    fn offset(&self, index: u32) -> DVec3 {
        let [x, _, z] = self.count.0;
        let cell = DVec3::new((index % x).into(), (index / x / z).into(), (index / x % z).into());
        (cell - DVec3::new((x - 1).into(), 0.0, (z - 1).into()) / 2.0) * self.spacing.0
    }
}

/// How far the ground raises what a scene puts at `point`.
fn lift(on_ground: bool, point: Point, height: impl Fn(DVec3) -> f64) -> DVec3 {
    DVec3::Y * if on_ground { height(point.0) } else { 0.0 }
}

impl Camera {
    pub fn start(&self, height: impl Fn(DVec3) -> f64) -> Start {
        let lift = lift(self.on_ground, self.at, height);
        Start { eye: self.at.0 + lift, target: self.look_at.0 + lift }
    }
}

impl Sun {
    pub fn settings(&self) -> SceneSun {
        SceneSun {
            direction: self.direction.map(|direction| direction.0),
            color: self.color.map(|color| color.0),
            brightness: self.brightness.map_or(1.0, |brightness| brightness.0 as f32),
            sky: self.sky.map(|sky| sky.0 as f32),
            shadow_distance: self.shadow_distance.map(|distance| distance.0 as f32),
        }
    }
}

impl Light {
    pub fn placed(&self, height: impl Fn(DVec3) -> f64) -> SceneLight {
        let brightness = self.brightness.map_or(10.0, |brightness| brightness.0 as f32);
        let position = self.at.0 + lift(self.on_ground, self.at, height);
        SceneLight {
            position,
            target: position + self.look_at.map_or(DVec3::NEG_Y, |target| target.0 - self.at.0),
            color: self.color.map_or(Vec3::ONE, |color| color.0) * brightness,
            // By default, to where a hundredth of the sun's brightness is left.
            range: self.range.map_or(10.0 * brightness.sqrt(), |range| range.0 as f32).max(0.01),
            cone_degrees: self.beam.map(|beam| beam.0).or(self.look_at.map(|_| [24.0, 30.0])),
            casts_shadow: self.shadow,
        }
    }
}
