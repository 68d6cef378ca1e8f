//! The options of the commands that draw.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use clastic::glam::{DVec3, UVec2};
use clastic::{Budgets, Camera, DebugView, Lens, Raster, Sun, ToneMap, Validation};

use super::{point, size, within};

#[derive(Args, Clone)]
pub struct ViewArgs {
    /// A model file, a scene file, or an asset id such as base:rocks/granite [default: the game's scene]
    pub source: Option<PathBuf>,
    /// The folder that holds content folders [default: clastic/mods in the user's data folder]
    #[arg(long, global = true, value_name = "DIR", env = "CLASTIC_MODS")]
    pub mods: Option<PathBuf>,
    /// Of the picture, in pixels
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = size)]
    pub size: UVec2,
    /// Where the camera is; Y is up [default: frames the source]
    #[arg(long, value_name = "x,y,z", value_parser = point, allow_hyphen_values = true)]
    pub eye: Option<DVec3>,
    /// What it looks at
    #[arg(long, value_name = "x,y,z", value_parser = point, allow_hyphen_values = true)]
    pub target: Option<DVec3>,
    /// The vertical field of view
    #[arg(long, value_name = "DEG", default_value_t = 60.0, value_parser = within(0.01, 179.0))]
    pub fov: f64,
    /// Show N × N copies of the source
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4096), requires = "source")]
    pub grid: u32,
    /// The distance between copies
    #[arg(long, value_name = "S", default_value_t = 1.0, value_parser = within(0.0, 1e9))]
    pub spacing: f64,
    /// Turn, scale and shift each copy at random, and spawn them in random order
    #[arg(long, requires = "source")]
    pub jumble: bool,
    /// The error allowed on screen; 0 draws the source triangles
    #[arg(long, value_name = "P", default_value_t = 1.0, value_parser = within(0.0, 1e6))]
    pub pixel_error: f64,
    /// The error allowed in shadow casters, in pixels and in shadow texels [default: 0.5]
    #[arg(long, value_name = "T", value_parser = within(0.0, 1e6))]
    shadow_error: Option<f64>,
    /// auto, mesh, vertex, compute, or the triangle edge in pixels below which compute draws
    #[arg(long, default_value = "auto", value_parser = raster)]
    pub raster: Raster,
    /// Draw hidden geometry too
    #[arg(long)]
    pub no_occlusion: bool,
    /// Cast no shadows
    #[arg(long)]
    pub no_shadows: bool,
    /// What the picture shows
    #[arg(long, value_enum, default_value_t = View::Shaded)]
    pub view: View,
    /// A hard cap on each view's clusters; where it binds, the cut is coarser
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_clusters: Option<u32>,
    /// A hard cap on the GPU memory for geometry; where it binds, the cut is coarser [default: a quarter of what is free]
    #[arg(long, value_name = "MIB", value_parser = within(0.0, 1e9))]
    geometry_budget: Option<f64>,
    /// The same for textures, which lose their largest mip levels
    #[arg(long, value_name = "MIB", value_parser = within(0.0, 1e9))]
    texture_budget: Option<f64>,
    #[command(flatten)]
    pub picture: PictureArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Light and picture")]
pub struct PictureArgs {
    /// The direction towards the sun [default: the scene's]
    #[arg(long, value_name = "x,y,z", value_parser = point, allow_hyphen_values = true)]
    sun: Option<DVec3>,
    /// How far from the camera the sun's shadows reach [default: the scene's]
    #[arg(long, value_name = "METRES", value_parser = within(0.0, 1e9))]
    shadow_distance: Option<f64>,
    /// The sun's shadow views [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=8))]
    cascades: Option<u32>,
    /// Texels along a side of each [default: 2048]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(16..=8192))]
    pub shadow_size: Option<u32>,
    /// How far ambient occlusion reaches; 0 turns it off [default: 1 in play, otherwise 0]
    #[arg(long, value_name = "METRES", value_parser = within(0.0, 1e9))]
    ao: Option<f64>,
    /// Temporal anti-aliasing [default: on in play, otherwise off]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    taa: Option<bool>,
    /// Each stop doubles the brightness
    #[arg(long, value_name = "STOPS", default_value_t = 0.0, value_parser = within(-40.0, 40.0), allow_hyphen_values = true)]
    exposure: f64,
    /// The curve from light to colour
    #[arg(long, value_enum, default_value_t = Tone::Neutral)]
    tone_map: Tone,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tone {
    Neutral,
    Aces,
    Clip,
}

impl ViewArgs {
    /// The camera that these options describe.
    pub fn camera(&self, near: f32) -> Camera {
        Camera {
            size: self.size,
            lens: Lens::Perspective { fov_degrees: self.fov as f32 },
            near,
            pixel_error: self.pixel_error as f32,
            shadow_error: self.shadow_error.map_or(Camera::default().shadow_error, |error| error as f32),
            raster: self.raster,
            occlusion: !self.no_occlusion,
            max_clusters: self.max_clusters,
            view: self.view.into(),
            ambient_occlusion: self.picture.ao.unwrap_or(0.0) as f32,
            anti_aliasing: self.picture.taa.unwrap_or(false),
            exposure: self.picture.exposure as f32,
            tone_map: Some([ToneMap::Neutral, ToneMap::Aces, ToneMap::Clip][self.picture.tone_map as usize]),
            ..Camera::default()
        }
    }

    /// A scene's sun, as these options change it.
    pub fn sun(&self, sun: Sun) -> Sun {
        let distance = self.picture.shadow_distance.map_or(sun.shadow_distance, |metres| metres as f32);
        Sun {
            direction: self.picture.sun.map_or(sun.direction, |direction| direction.as_vec3()),
            shadow_distance: if self.no_shadows { 0.0 } else { distance },
            shadow_size: self.picture.shadow_size.unwrap_or(sun.shadow_size),
            cascades: self.picture.cascades.unwrap_or(sun.cascades),
            ..sun
        }
    }

    /// Sets the budgets that these options give.
    pub fn set_budgets(&self, budgets: &mut Budgets) {
        let bytes = |mib: f64| (mib * f64::from(1 << 20)) as u64;
        budgets.geometry_bytes = self.geometry_budget.map_or(budgets.geometry_bytes, bytes);
        budgets.texture_bytes = self.texture_budget.map_or(budgets.texture_bytes, bytes);
    }

    /// With the passes that the game has on, unless they were turned off.
    pub fn for_play(mut self) -> Self {
        self.picture.ao.get_or_insert(1.0);
        self.picture.taa.get_or_insert(true);
        self
    }

    /// A software driver would spend most of a frame on shadow casters, and seconds on finding that compute is faster.
    pub fn for_software(mut self) -> Self {
        self.shadow_error.get_or_insert(8.0);
        if self.raster == Raster::Auto {
            self.raster = Raster::Compute;
        }
        self
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Use the device whose name contains this
    #[arg(long, value_name = "NAME", env = "CLASTIC_DEVICE")]
    pub device: Option<String>,
    /// Leave an optional feature off, as for a driver that has a bug in it
    #[arg(long, value_enum, value_name = "FEATURE", value_delimiter = ',')]
    pub without: Vec<Feature>,
    /// Run under Vulkan's validation layer, and fail on any message
    #[arg(long, value_enum, value_name = "HOW", env = "CLASTIC_VALIDATE")]
    pub validate: Option<Validate>,
}

#[derive(Args)]
pub struct RenderArgs {
    /// The PNG to write
    #[arg(short, long, value_name = "OUT.png")]
    pub output: PathBuf,
    /// Average this many jittered frames
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub samples: u32,
    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// Frames to time [default: 200, or 60 for each second of --path]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub frames: Option<u32>,
    /// Follow a camera path, such as P records in the game
    #[arg(long, value_name = "FILE.toml", conflicts_with_all = ["sway", "compare", "quality", "eye", "target"])]
    pub path: Option<PathBuf>,
    /// Also write the last frame as a PNG
    #[arg(short, long, value_name = "OUT.png")]
    pub output: Option<PathBuf>,
    /// Keep the camera swinging and turning
    #[arg(long)]
    pub sway: bool,
    /// Move this many entities in every frame
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub moving: usize,
    /// Time each GPU pass, which adds a little to the totals
    #[arg(long)]
    pub passes: bool,
    /// Alternate between source triangles, level of detail, occlusion and each rasteriser, and compare them
    #[arg(long, conflicts_with_all = ["passes", "output"])]
    pub compare: bool,
    /// Measure the picture's error at several pixel errors, and popping in a dolly of --frames steps
    #[arg(long, conflicts_with_all = ["passes", "output", "compare"])]
    pub quality: bool,
    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Feature {
    MeshShaders,
    Atomics64,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Validate {
    /// Calls and synchronisation
    Standard,
    /// Shaders' memory accesses
    Gpu,
}

impl From<Validate> for Validation {
    fn from(how: Validate) -> Self {
        match how {
            Validate::Standard => Self::Standard,
            Validate::Gpu => Self::GpuAssisted,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum View {
    Shaded,
    Clusters,
    Lod,
    Triangles,
    Normals,
    Depth,
    Overdraw,
    Mask,
}

impl From<View> for DebugView {
    fn from(view: View) -> Self {
        [
            Self::Shaded,
            Self::Clusters,
            Self::Lod,
            Self::Triangles,
            Self::Normals,
            Self::Depth,
            Self::Overdraw,
            Self::Mask,
        ][view as usize]
    }
}

fn raster(text: &str) -> Result<Raster, &'static str> {
    match text {
        "auto" => Ok(Raster::Auto),
        "mesh" => Ok(Raster::Mesh),
        "vertex" => Ok(Raster::Vertex),
        "compute" => Ok(Raster::Compute),
        other => other
            .parse()
            .ok()
            .filter(|&pixels: &f32| pixels >= 0.0)
            .map(Raster::Split)
            .ok_or("expected auto, mesh, vertex, compute or a number"),
    }
}
