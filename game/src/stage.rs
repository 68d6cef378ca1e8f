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
use crate::model_file::ModelFile;
use crate::news::{News, Status};
use crate::{mods, output};

/// A window waits this long for what it shows, which is enough when all is cached, and then starts without it.
const START_PATIENCE: Duration = Duration::from_millis(600);
/// The near plane in a scene, which is in metres.
const SCENE_NEAR: f32 = 0.02;

pub struct Stage {
    pub world: World,
    pub camera: Entity,
    /// From the camera to what it looks at.
    pub focus_distance: f64,
    /// Where the camera began, or would begin now.
    pub home: Placement,
    sun: Entity,
    args: ViewArgs,
    feed: Feed,
    /// Whether the source is in the world, with the camera set for it.
    is_framed: bool,
}

/// Marks a copy of the model that SOURCE names.
pub struct Subject;

enum Feed {
    File(ModelFile),
    Content(Box<Following>),
}

/// Content, and what is needed to act on its changes.
struct Following {
    content: Content,
    news: News,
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
        let mut stage = Self::open(args, engine, false)?;
        output::with_progress(|timeout| stage.load(timeout).transpose().ok_or_else(|| stage.status().fraction))?;
        Ok(stage)
    }

    /// Starts loading, and follows changes to the files, through [`Self::update`].
    pub fn live(args: &ViewArgs, engine: &Engine) -> Result<Self> {
        let mut stage = Self::open(args, engine, true)?;
        // The game's own scene appears piece by piece.
        if stage.load(START_PATIENCE)?.is_none() && args.source.is_none() {
            stage.frame(None)?;
        }
        Ok(stage)
    }

    fn open(args: &ViewArgs, engine: &Engine, live: bool) -> Result<Self> {
        let feed = match args.source.as_deref().map_or(Ok(Show::World), content_source) {
            Ok(show) => {
                let start = if live { Content::watch } else { Content::once };
                let content = start(engine, mods::library(args.mods.as_deref())?, show)?;
                Feed::Content(Box::new(Following { content, news: News::default(), start: None }))
            }
            Err(path) => Feed::File(ModelFile::new(path, engine, live)?),
        };
        let (mut world, home) = (World::new(), Placement::default());
        let sun = world.spawn((Sun::default(),));
        let camera = world.spawn((args.camera(SCENE_NEAR), Transform::from(home)));
        Ok(Self { world, camera, focus_distance: 1.0, home, sun, args: args.clone(), feed, is_framed: false })
    }

    /// Shows the source, if all of it loads within `timeout`.
    fn load(&mut self, timeout: Duration) -> Result<Option<()>> {
        let subject = match &mut self.feed {
            Feed::File(file) => match file.poll(timeout)? {
                None => return Ok(None),
                model => model,
            },
            Feed::Content(following) => {
                let content = &mut following.content;
                if !content.wait(&mut self.world, timeout) {
                    return Ok(None);
                }
                // The game goes on without a broken mod, but a source that was asked for must be whole.
                let error = content.snapshot().problems.iter().find(|problem| problem.is_error());
                if let Some(problem) = error.filter(|_| self.args.source.is_some()) {
                    return Err(problem.clone().into());
                }
                content.snapshot().subject.as_ref().and_then(|id| content.model(id)).cloned()
            }
        };
        self.frame(subject).map(Some)
    }

    /// Sets the camera and the sun for copies of `subject`, or else for the scenes.
    fn frame(&mut self, subject: Option<Arc<GpuModel>>) -> Result<()> {
        let args = &self.args;
        let mut framing = Framing { start: Start::default(), near: SCENE_NEAR, unit: 1.0 };
        if let Feed::Content(following) = &mut self.feed {
            following.news.tell(&following.content);
            let snapshot = following.content.snapshot();
            let around = || snapshot.bounds().filter(|_| args.source.is_some()).map(|bounds| frame(args, bounds));
            (following.start, framing.start) = (snapshot.start, snapshot.start.or_else(around).unwrap_or_default());
        }
        match subject {
            Some(model) => framing = show_model(args, &model, &mut self.world),
            None => {
                ensure!(
                    args.grid == 1 && !args.jumble,
                    "--grid and --jumble repeat a model; in a scene file, use `grid`"
                )
            }
        }
        let sun = self.world.query_one_mut::<&mut Sun>(self.sun)?;
        *sun = args.sun(Sun { shadow_distance: sun.shadow_distance * framing.unit, ..*sun });
        self.camera().0.near = framing.near;
        self.begin_at(framing.start);
        self.is_framed = true;
        Ok(())
    }

    fn begin_at(&mut self, start: Start) {
        let (eye, target) = (self.args.eye.unwrap_or(start.eye), self.args.target.unwrap_or(start.target));
        self.focus_distance = eye.distance(target).max(f64::from(self.camera().0.near));
        self.home = *Transform::looking_at(eye, target);
        **self.camera().1 = self.home;
    }

    /// The camera's settings and its place.
    pub fn camera(&mut self) -> (&mut Camera, &mut Transform) {
        self.world.query_one_mut::<(&mut Camera, &mut Transform)>(self.camera).expect("the stage keeps its camera")
    }

    /// `None` for a model file.
    pub fn content(&self) -> Option<&Content> {
        match &self.feed {
            Feed::File(_) => None,
            Feed::Content(following) => Some(&following.content),
        }
    }

    /// Brings the world in step with the files, without waiting. Returns whether there was news of them.
    ///
    /// It fails if a SOURCE does not load at first. Later, its last good version stays.
    pub fn update(&mut self, engine: &Engine) -> Result<bool> {
        if !self.is_framed {
            return Ok(self.load(Duration::ZERO)?.is_some());
        }
        match &mut self.feed {
            Feed::File(file) => {
                let Some(model) = file.update(engine) else { return Ok(false) };
                self.world.query_mut::<&mut Mesh>().into_iter().for_each(|mesh| mesh.model = model.clone());
            }
            Feed::Content(following) => {
                let Following { content, news, start } = &mut **following;
                if !content.update(&mut self.world) {
                    return Ok(false);
                }
                news.tell(content);
                self.world.query_mut::<&mut Sun>().into_iter().for_each(|sun| *sun = self.args.sun(*sun));
                if let Some(moved) = content.snapshot().start.filter(|&new| start.replace(new) != Some(new)) {
                    self.begin_at(moved);
                }
            }
        }
        Ok(true)
    }

    pub fn status(&self) -> Status {
        match &self.feed {
            Feed::File(file) => file.status(),
            Feed::Content(following) => following.news.status(&following.content),
        }
    }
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
    world.spawn_batch(placements.into_iter().map(|placement| (Mesh::new(model), Transform::from(placement), Subject)));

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
