//! The core: reads a world and records frames. It never submits, and never waits for the GPU or for a bake.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use clastic_gpu::{Commands, Device, Image};
use clastic_jobs::Pool;
use clastic_render::{
    Budgets, Calibration, Camera, FrameReport, GBuffer, GpuModel, Light, Lights, PlacedLight, Raster, RenderError,
    Renderer, Scene, ShadowMaps, SharedDepth, Shot, StreamProblem, StreamStats, Sun, Target,
};
use glam::{DMat3, DQuat, Mat4, UVec2};
use hecs::{Entity, PreparedQuery, World};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::components::{Placing, world_from_local};
use crate::instances::InstanceSystem;
use crate::{Baker, Hit, Loading, Pick, Source, split_cache};

/// A host that never asks for streaming's problems loses those after this many.
const MOST_PROBLEMS: usize = 1024;

/// What an [`Engine`] may use of the machine.
#[derive(Clone, Default)]
pub struct Config {
    /// The folder that keeps baked models and measurements of the device. With none, each run repeats them.
    pub cache: Option<PathBuf>,
    /// Where models are baked. By default, a pool with a thread for each core.
    pub jobs: Option<Pool>,
    /// Where a frame's own work runs when many entities move. It must not be the pool of `jobs`, because rayon would queue
    /// a frame behind a bake. By default one is started when it is first needed.
    pub frame_threads: Option<Arc<ThreadPool>>,
    /// Where pages and mip levels are read and decoded. It must not be the pool of `jobs` either. By default one is
    /// started when it is first needed.
    pub stream_jobs: Option<Pool>,
}

/// Where the split for [`Raster::Auto`] stands.
enum Split {
    Unknown,
    Measuring(Box<Calibration>),
    Known,
}

/// Virtual geometry for one [`World`] on one device.
pub struct Engine {
    device: Arc<Device>,
    baker: Baker,
    frame_threads: OnceCell<Option<Arc<ThreadPool>>>,
    renderer: Renderer,
    scene: Scene,
    instances: InstanceSystem,
    placing: PreparedQuery<Placing<'static>>,
    lights: Lights,
    /// In ascending order, which is the order in which they are drawn. `shots` and `targets` run beside it.
    cameras: Vec<Entity>,
    shots: Vec<Shot>,
    targets: Vec<Target>,
    found: Vec<(Entity, Camera)>,
    picks: Vec<(Entity, UVec2)>,
    problems: Vec<StreamProblem>,
    split: Split,
    split_file: Option<PathBuf>,
}

impl Engine {
    /// Creates the pipelines.
    pub fn new(device: &Arc<Device>, config: Config) -> Result<Self, RenderError> {
        let pool = config
            .jobs
            .map_or_else(|| Pool::new(0), Ok)
            .map_err(|error| RenderError::Invalid(format!("cannot start threads: {error}")))?;
        let mut renderer = Renderer::new(device)?;
        let split_file = config.cache.as_ref().map(|cache| split_cache::path(cache, device.capabilities()));
        let known = split_file.as_deref().and_then(split_cache::read).inspect(|&split| renderer.auto_split = split);
        Ok(Self {
            device: device.clone(),
            baker: Baker { pool, cache: config.cache },
            frame_threads: config.frame_threads.map_or(OnceCell::new(), |threads| Some(threads).into()),
            renderer,
            scene: Scene::new(device, config.stream_jobs)?,
            instances: InstanceSystem::default(),
            placing: PreparedQuery::new(),
            lights: Lights::default(),
            cameras: Vec::new(),
            shots: Vec::new(),
            targets: Vec::new(),
            found: Vec::new(),
            picks: Vec::new(),
            problems: Vec::new(),
            split: if known.is_some() { Split::Known } else { Split::Unknown },
            split_file,
        })
    }

    /// The device that it draws with.
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// Its job pool and its cache.
    pub fn baker(&self) -> &Baker {
        &self.baker
    }

    /// Starts a job that loads a model and makes it ready for a [`Mesh`](crate::Mesh). Its pages stay in its baked file,
    /// or in memory if there is no cache to hold one.
    pub fn load(&self, source: Source) -> Loading<Arc<GpuModel>> {
        let (device, name) = (self.device.clone(), source.name.display().to_string());
        self.baker.load_then(source, true, move |model| Ok(Arc::new(GpuModel::new(&device, &model)?.named(name))))
    }

    /// Runs the render system: notes what changed in `world`, its cameras, its lights and its first sun. Without a sun, only the sky
    /// gives light.
    pub fn update(&mut self, world: &mut World) -> Result<(), RenderError> {
        puffin::profile_function!();
        let start_threads =
            || ThreadPoolBuilder::new().thread_name(|i| format!("clastic frame {i:02}")).build().ok().map(Arc::new);
        self.instances.update(world, &mut self.scene, || self.frame_threads.get_or_init(start_threads).as_deref())?;
        let no_sun = Sun { color: glam::Vec3::ZERO, shadow_distance: 0.0, ..Sun::default() };
        self.lights.sun = world.query_mut::<&Sun>().into_iter().next().copied().unwrap_or(no_sun);
        self.update_lights(world);
        self.update_cameras(world);
        Ok(())
    }

    fn update_lights(&mut self, world: &World) {
        puffin::profile_function!();
        let (mut lights, placing) = (world.query::<(&Light, Placing)>(), OnceCell::new());
        self.lights.placed.clear();
        self.lights.placed.extend(lights.iter().filter_map(|(&light, own)| {
            let (placed, visible) =
                world_from_local(own, |other| placing.get_or_init(|| world.view::<Placing>()).get(other));
            visible
                .then(|| PlacedLight { light, position: placed.translation, direction: -placed.matrix3.z_axis })
                .filter(PlacedLight::is_finite)
        }));
    }

    fn update_cameras(&mut self, world: &mut World) {
        puffin::profile_function!();
        self.found.clear();
        self.found.extend(world.query_mut::<(Entity, &Camera)>().into_iter().map(|(entity, camera)| (entity, *camera)));
        self.found.sort_unstable_by_key(|&(entity, _)| entity);
        if !self.found.iter().map(|(entity, _)| entity).eq(&self.cameras) {
            let mut kept: BTreeMap<Entity, Target> = self.cameras.drain(..).zip(self.targets.drain(..)).collect();
            (self.cameras, self.targets) =
                self.found.iter().map(|(entity, _)| (*entity, kept.remove(entity).unwrap_or_default())).unzip();
        }
        for (&camera, target) in self.cameras.iter().zip(&mut self.targets) {
            let (depth, maps) =
                world.query_one_mut::<(Option<&SharedDepth>, Option<&ShadowMaps>)>(camera).unwrap_or_default();
            target.share(depth, maps.map_or(&[], |maps| &maps.0));
        }
        let view = self.placing.view_mut(world);
        self.shots.clear();
        self.shots.extend(self.found.iter().enumerate().map(|(target, &(entity, camera))| {
            let (placed, _) = world_from_local(view.get(entity).unwrap_or_default(), |other| view.get(other));
            // A camera keeps the direction and the roll that it inherits, but no scale.
            let back = placed.matrix3.z_axis.normalize();
            let right = placed.matrix3.y_axis.cross(back).normalize();
            let rotation = DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back)).as_quat();
            Shot { camera, eye: placed.translation, rotation, target, capture: false }
        }));
    }

    /// Records a frame of the world as [`Self::update`] last saw it, with a picture for each camera.
    pub fn record(&mut self, commands: &mut Commands) -> Result<(), RenderError> {
        puffin::profile_function!();
        self.hear_problems();
        self.calibrate(commands)?;
        for (camera, pixel) in self.picks.drain(..) {
            if let Ok(index) = self.cameras.binary_search(&camera) {
                self.targets[index].pick(camera.to_bits().get(), pixel);
            }
        }
        self.renderer.record(commands, &mut self.scene, &self.lights, &self.shots, &mut self.targets)
    }

    fn calibrate(&mut self, commands: &mut Commands) -> Result<(), RenderError> {
        match &mut self.split {
            Split::Unknown if self.shots.iter().any(|shot| shot.camera.raster == Raster::Auto) => {
                self.split = Split::Measuring(Box::new(Calibration::record(&self.renderer, commands)?));
            }
            Split::Measuring(calibration) => {
                if let Some(split) = calibration.result()? {
                    self.split_file.as_ref().inspect(|file| split_cache::write(file, split));
                    (self.renderer.auto_split, self.split) = (split, Split::Known);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The split that [`Raster::Auto`] uses, unless it is still being measured.
    pub fn auto_split(&self) -> Option<f32> {
        (!matches!(self.split, Split::Measuring(_))).then_some(self.renderer.auto_split)
    }

    /// The entities with a camera, in the order in which they are drawn and reported.
    pub fn cameras(&self) -> &[Entity] {
        &self.cameras
    }

    /// A camera's last picture: sRGB values in `R8G8B8A8_UNORM`, in the `GENERAL` layout.
    pub fn picture(&self, camera: Entity) -> Option<&Image> {
        self.target(camera)?.picture()
    }

    /// A camera's last frame as linear light, before exposure: `R16G16B16A16_SFLOAT`, in the `GENERAL` layout.
    pub fn radiance(&self, camera: Entity) -> Option<&Image> {
        self.target(camera)?.radiance()
    }

    /// A camera's last motion vectors, in the same format: X and Y are the pixels to where each point was a frame before.
    pub fn motion(&self, camera: Entity) -> Option<&Image> {
        self.target(camera)?.motion()
    }

    /// A camera's last G-buffer, with [`Output::GBuffer`](crate::Output::GBuffer).
    pub fn g_buffer(&self, camera: Entity) -> Option<GBuffer<'_>> {
        self.target(camera)?.g_buffer()
    }

    /// With [`Output::Visibility`](crate::Output::Visibility), the address that the functions of [`GLSL`](crate::GLSL)
    /// take. It is good for commands that run after this frame's and before the next one's.
    pub fn visibility(&self, camera: Entity) -> Option<u64> {
        self.target(camera)?.visibility()
    }

    /// Between [`Self::update`] and [`Self::record`], the camera's projection in that frame, jitter included. It gives
    /// Vulkan's clip space with reversed depth.
    pub fn clip_from_view(&self, camera: Entity) -> Option<Mat4> {
        Some(self.shots[self.cameras.binary_search(&camera).ok()?].clip_from_view(&self.scene))
    }

    /// Asks what `camera` shows at `pixel` in the next frame. [`Self::take_picks`] has the answer once that has finished.
    ///
    /// A frame answers 256 questions for each camera, and the rest wait their turn. One about an entity that has no
    /// camera is dropped.
    pub fn pick(&mut self, camera: Entity, pixel: UVec2) {
        self.picks.push((camera, pixel));
    }

    /// The answers that have arrived since this was last called, in order for each camera. It never waits.
    pub fn take_picks(&mut self) -> Result<Vec<Pick>, RenderError> {
        let answers = self.renderer.report()?.picked.drain(..).filter_map(|picked| {
            let hit = picked.surface.and_then(|surface| {
                let (entity, part) = self.instances.owner(surface.slot, surface.frame)?;
                Some(Hit {
                    entity,
                    part,
                    material: surface.material,
                    position: surface.position,
                    normal: surface.normal,
                })
            });
            Some(Pick { camera: Entity::from_bits(picked.asker)?, pixel: picked.pixel, hit })
        });
        Ok(answers.collect())
    }

    fn target(&self, camera: Entity) -> Option<&Target> {
        self.targets.get(self.cameras.binary_search(&camera).ok()?)
    }

    /// Between [`Self::update`] and [`Self::record`], puts a [`Capture`](crate::Capture) of each wanted camera in this
    /// frame's report.
    pub fn request_captures(&mut self, wanted: impl Fn(Entity) -> bool) {
        self.shots.iter_mut().zip(&self.cameras).for_each(|(shot, &camera)| shot.capture = wanted(camera));
    }

    /// The latest frame that has finished.
    pub fn report(&mut self) -> Result<&mut FrameReport, RenderError> {
        self.renderer.report()
    }

    /// Whether reports time every pass, which costs a little itself.
    pub fn set_detailed_timing(&mut self, on: bool) {
        self.renderer.detailed_timing = on;
    }

    /// Instances on the GPU: one for each part of each entity's model.
    pub fn instance_count(&self) -> u32 {
        self.scene.instances()
    }

    /// For each instance slot that a [`Capture`](crate::Capture) can name, the entity and the part of its model.
    pub fn instance_owners(&self) -> BTreeMap<u32, (Entity, usize)> {
        self.instances.owners().map(|(slot, entity, part)| (slot.0, (entity, part))).collect()
    }

    /// Bytes of geometry on the GPU for the models that entities show.
    pub fn resident_bytes(&self) -> u64 {
        self.stream_stats().resident_bytes
    }

    /// The caps on GPU memory and on uploads. A change takes effect in the next frame.
    pub fn budgets(&mut self) -> &mut Budgets {
        &mut self.scene.streamer.budgets
    }

    /// What streaming holds and does.
    pub fn stream_stats(&self) -> StreamStats {
        self.scene.streamer.stats()
    }

    /// Whether, as far as finished frames show, streaming will change nothing while the world stays as it is.
    pub fn is_streamed(&mut self) -> bool {
        self.scene.streamer.is_settled()
    }

    /// Blocks until the reads that are under way have ended. It is for tools; a game just draws its next frame.
    pub fn wait_for_reads(&mut self) {
        self.scene.streamer.wait();
    }

    /// What streaming could not read or allocate since this was last called. Each is also logged.
    pub fn take_stream_problems(&mut self) -> Vec<StreamProblem> {
        self.hear_problems();
        std::mem::take(&mut self.problems)
    }

    fn hear_problems(&mut self) {
        for problem in self.scene.streamer.take_problems() {
            log::warn!("{problem}");
            #[cfg(feature = "bake")]
            if let (Some(cache), Some(file), RenderError::Format(clastic_geometry::FormatError::Damaged(_))) =
                (self.baker.loader().cache, &problem.file, &problem.cause)
            {
                cache.discard(file);
            }
            self.problems.extend((self.problems.len() < MOST_PROBLEMS).then_some(problem));
        }
    }
}
