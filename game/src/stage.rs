//! The world that the view options describe: what is shown, the sun and the camera.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clastic::glam::{DVec3, Quat, Vec3, dvec3};
use clastic::hecs::{Entity, World};
use clastic::mods::{AssetId, Random, Show, Start};
use clastic::{Camera, Content, Engine, GpuModel, Mesh, Placement, Sun, Transform};

use crate::cli::ViewArgs;
use crate::news::{self, News};
use crate::reload::{self, Reload};
use crate::{mods, output};

/// The game waits this long for its content, which is enough when all is cached, and then starts without it.
const START_PATIENCE: Duration = Duration::from_millis(600);
/// The near plane in a scene, which is in metres.
const SCENE_NEAR: f32 = 0.02;

pub struct Stage {
    pub world: World,
    pub camera: Entity,
    /// From the camera to what it looks at.
    pub focus_distance: f64,
    /// `None` for a model file.
    following: Option<Following>,
    /// For a model file that is live.
    reload: Option<Reload>,
}

/// Content, and what is needed to act on its changes.
struct Following {
    content: Content,
    news: News,
    args: ViewArgs,
    /// The scenes' camera as last heard.
    start: Option<Start>,
}

/// How a source wants to be seen.
struct Framing {
    start: Start,
    near: f32,
    /// Scales the reach of shadows.
    unit: f32,
}

/// The factor by which a model of these bounds is too small or too large for settings made for metres.
fn unit([low, high]: [DVec3; 2]) -> f32 {
    let diagonal = (low.distance(high) as f32).max(1e-12);
    diagonal / diagonal.clamp(1.0, 50.0)
}

/// The near plane for a model of these bounds.
pub fn near(bounds: [DVec3; 2]) -> f32 {
    Camera::default().near * unit(bounds)
}

impl Stage {
    /// Waits until everything has loaded.
    pub fn new(args: &ViewArgs, engine: &Engine) -> Result<Self> {
        Self::build(args, engine, false)
    }

    /// Follows changes to the files, through [`Self::update`]. The game's own scene may still be baking.
    pub fn live(args: &ViewArgs, engine: &Engine) -> Result<Self> {
        Self::build(args, engine, true)
    }

    fn build(args: &ViewArgs, engine: &Engine, live: bool) -> Result<Self> {
        let mut world = World::new();
        let sun = world.spawn((Sun::default(),));
        let mut reload = None;
        let (framing, following) = match args.source.as_deref().map_or(Ok(Show::World), content_source) {
            Ok(show) => show_content(args, show, live, engine, &mut world)
                .map(|(framing, following)| (framing, Some(following)))?,
            Err(path) => {
                reload = live.then(|| Reload::new(path)).transpose()?;
                let model = output::wait(&reload::load(path, engine)?)?;
                output::warn(model.warnings());
                (show_model(args, &model, &mut world), None)
            }
        };
        let sun = world.query_one_mut::<&mut Sun>(sun)?;
        *sun = args.sun(Sun { shadow_distance: sun.shadow_distance * framing.unit, ..*sun });
        let Start { eye, target } = chosen_start(args, framing.start);
        let camera = world.spawn((args.camera(framing.near), Transform::looking_at(eye, target)));
        Ok(Self { world, camera, focus_distance: eye.distance(target).max(f64::from(framing.near)), following, reload })
    }

    /// The camera's settings and its place.
    pub fn camera(&mut self) -> (&mut Camera, &mut Transform) {
        self.world.query_one_mut::<(&mut Camera, &mut Transform)>(self.camera).expect("the stage keeps its camera")
    }

    /// Brings the world in step with the content, without waiting. Returns whether there was news of it.
    pub fn update(&mut self, engine: &Engine) -> bool {
        if let Some(model) = self.reload.as_mut().and_then(|reload| reload.update(engine)) {
            self.world.query_mut::<&mut Mesh>().into_iter().for_each(|mesh| mesh.model = model.clone());
            return true;
        }
        let Some(Following { content, news, args, start }) = &mut self.following else { return false };
        if !content.update(&mut self.world) {
            return false;
        }
        news.tell(content);
        self.world.query_mut::<&mut Sun>().into_iter().for_each(|sun| *sun = args.sun(*sun));
        if let Some(moved) = content.snapshot().start.filter(|&new| start.replace(new) != Some(new)) {
            let Start { eye, target } = chosen_start(args, moved);
            *self.camera().1 = Transform::looking_at(eye, target);
        }
        true
    }

    /// See [`news::status`].
    pub fn status(&self) -> String {
        let content = self.following.as_ref().map(|following| news::status(&following.content));
        content.or_else(|| self.reload.as_ref().map(Reload::status)).unwrap_or_default()
    }
}

fn chosen_start(args: &ViewArgs, start: Start) -> Start {
    Start { eye: args.eye.unwrap_or(start.eye), target: args.target.unwrap_or(start.target) }
}

/// What a SOURCE asks of the content, or else its path as that of a model. A file that exists is never taken for an id.
fn content_source(source: &Path) -> Result<Show, &Path> {
    match source.to_str().filter(|_| !source.exists()).and_then(AssetId::parse) {
        Some(id) => Ok(Show::Asset(id)),
        None if source.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) => {
            Ok(Show::SceneFile(source.into()))
        }
        None => Err(source),
    }
}

fn show_content(
    args: &ViewArgs,
    show: Show,
    live: bool,
    engine: &Engine,
    world: &mut World,
) -> Result<(Framing, Following)> {
    let (library, is_game) = (mods::library(args.mods.as_deref())?, args.source.is_none());
    let mut content = if live { Content::watch(engine, library, show) } else { Content::once(engine, library, show) }?;
    if live && is_game {
        content.wait(world, START_PATIENCE);
    } else {
        output::with_progress(|timeout| {
            content.wait(world, timeout).then_some(()).ok_or_else(|| news::fraction(&content, true))
        });
    }
    // The game goes on without a broken mod, but a source that was asked for must be whole.
    let snapshot = content.snapshot();
    if let Some(problem) = snapshot.problems.iter().find(|problem| problem.is_error() && !is_game) {
        return Err(problem.clone().into());
    }
    let mut news = News::default();
    news.tell(&content);

    let framing = match snapshot.subject.as_ref().and_then(|id| content.model(id)) {
        Some(model) => show_model(args, model, world),
        None => {
            ensure!(args.grid == 1 && !args.jumble, "--grid and --jumble repeat a model; in a scene file, use `grid`");
            let around = || snapshot.bounds().filter(|_| !is_game).map(|bounds| frame(args, bounds));
            Framing { start: snapshot.start.or_else(around).unwrap_or_default(), near: SCENE_NEAR, unit: 1.0 }
        }
    };
    Ok((framing, Following { start: snapshot.start, content, news, args: args.clone() }))
}

fn show_model(args: &ViewArgs, model: &Arc<GpuModel>, world: &mut World) -> Framing {
    let side = f64::from(args.grid - 1);
    let cell = |i: f64, j: f64| dvec3((i - side / 2.0) * args.spacing, 0.0, -j * args.spacing);
    let at = |index: u32| Placement {
        translation: cell((index % args.grid).into(), (index / args.grid).into()),
        ..Placement::default()
    };
    let mut placements: Vec<Placement> = (0..args.grid * args.grid).map(at).collect();
    if args.jumble {
        let mut random = Random(1);
        for index in 0..placements.len() {
            placements[index].translation += (random.in_cube() * Vec3::new(0.5, 0.1, 0.5)).as_dvec3() * args.spacing;
            placements[index].rotation = Quat::from_scaled_axis(random.in_cube() * std::f32::consts::PI);
            placements[index].scale = (random.in_cube() * 0.2 + 1.0) * random.between(0.5, 1.4);
            placements.swap(index, random.below(index + 1));
        }
    }
    world.spawn_batch(placements.into_iter().map(|placement| (Mesh::new(model), Transform::from(placement))));

    let bounds @ [low, high] = model.bounds();
    Framing {
        start: frame(args, [low + cell(0.0, side), high + cell(side, 0.0)]),
        near: near(bounds),
        unit: unit(bounds),
    }
}

/// A view that holds all of a box.
fn frame(args: &ViewArgs, [low, high]: [DVec3; 2]) -> Start {
    let narrowest = (args.fov.to_radians() / 2.0).tan() * (f64::from(args.size.x) / f64::from(args.size.y)).min(1.0);
    let (target, distance) = (low.midpoint(high), low.distance(high) / 2.0 / narrowest.atan().sin());
    Start { eye: target + dvec3(0.35, 0.35, 1.0).normalize() * distance, target }
}
