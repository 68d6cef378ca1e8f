//! The command line. `docs/command-line.md` describes it for users.

mod view;

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use clastic::bake::Settings;
use clastic::glam::{DVec3, UVec2};
use clastic::mods::{ModelOptions, Problem};

pub use view::*;

const EXAMPLES: &str = "To start:
  clastic                               Walk through the canyon. Tab shows the keys
  clastic model.glb                     Fly around a model
  clastic render model.glb -o out.png   Take a picture of it
  clastic COMMAND --help                List a command's options";

/// Virtual geometry: draws only the detail that the screen can show. With no command, it plays.
#[derive(Parser)]
#[command(name = "clastic", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub play: ViewArgs,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Save a puffin capture of the command
    #[arg(long, global = true, value_name = "FILE.puffin")]
    pub profile: Option<PathBuf>,
    /// Serve a live profile to puffin_viewer on 127.0.0.1. The port is 8585 unless given, and 0 takes a free one
    #[arg(long, global = true, value_name = "PORT", require_equals = true)]
    pub profile_server: Option<Option<u16>>,
}

impl Cli {
    /// Parses the process's arguments, or exits. An option of `play` in front of a command would have no effect.
    pub fn from_arguments() -> Self {
        let mut command = Self::command();
        let matches = command.get_matches_mut();
        let given = |arg: &&clap::Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let stray = command.get_arguments().filter(|arg| !arg.is_global_set()).find(given).map(ToString::to_string);
        if let Some((stray, name)) = stray.zip(matches.subcommand_name()) {
            command.error(ErrorKind::ArgumentConflict, format!("'{stray}' must come after '{name}'")).exit();
        }
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if let Some(Command::Bake(args)) = &cli.command
            && let Some(misuse) = args.misuse()
        {
            command
                .find_subcommand_mut("bake")
                .expect("it was just parsed")
                .error(ErrorKind::ArgumentConflict, misuse)
                .exit();
        }
        cli
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Play the game with its mods, or fly around a model or a scene. With no display, write a PNG instead
    Play(ViewArgs),
    /// Write one settled frame as a PNG
    Render(RenderArgs),
    /// Time frames, and print their medians
    Bench(BenchArgs),
    /// Build a model's hierarchy, ignoring the cache; or fill the cache from a folder or zip of content
    Bake(BakeArgs),
    /// Describe a model's hierarchy, and verify it
    Inspect(ModelArgs),
    /// Write one level of detail as an ordinary mesh
    Export(ExportArgs),
    /// List the mods in load order, who overrides what, and every problem
    Mods,
    /// Name the Vulkan device that would be used, or say what each one lacks
    Device(DeviceArgs),
}

#[derive(Args)]
pub struct ModelArgs {
    /// A .glb, .gltf, .obj, .ply, .stl or .clastic file
    pub model: PathBuf,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(Args)]
pub struct BakeArgs {
    /// The file to write, for a model
    #[arg(short, long, value_name = "OUT.clastic")]
    pub output: Option<PathBuf>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    #[command(flatten)]
    pub model: ModelArgs,
}

impl BakeArgs {
    fn misuse(&self) -> Option<&'static str> {
        let path = &self.model.model;
        let is_content =
            path.is_dir() || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
        match (is_content, &self.output) {
            (true, Some(_)) => Some("a folder or zip is baked into the cache; leave '--output' out"),
            (true, None) if self.model.settings != SettingsArgs::default() => {
                Some("the models of a folder or zip take their bake settings from the .toml files beside them")
            }
            (false, None) if path.exists() || path.extension().is_some() => {
                Some("a model needs '--output <OUT.clastic>'")
            }
            _ => None,
        }
    }
}

#[derive(Args)]
pub struct ExportArgs {
    /// The .ply or .glb file to write
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The coarsest cut within this distance of the source, in model units [default: 0, the source triangles]
    #[arg(long, value_name = "E", group = "detail", value_parser = within(0.0, f64::MAX))]
    pub error: Option<f64>,
    /// The finest cut with at most this many triangles
    #[arg(long, value_name = "N", group = "detail")]
    pub triangles: Option<u64>,
    /// The cut for a camera at this point
    #[arg(long, value_name = "x,y,z", group = "detail", value_parser = point, allow_hyphen_values = true)]
    pub eye: Option<DVec3>,
    /// With --eye: the geometric error allowed on screen
    #[arg(long, value_name = "P", default_value_t = 1.0, requires = "eye", value_parser = within(0.0, 1e6))]
    pub pixel_error: f64,
    /// With --eye: the size of that screen
    #[arg(long, value_name = "WxH", default_value = "1920x1080", requires = "eye", value_parser = size)]
    pub size: UVec2,
    /// With --eye: the vertical field of view
    #[arg(long, value_name = "DEG", default_value_t = 60.0, requires = "eye", value_parser = within(0.01, 179.0))]
    pub fov: f64,
    #[command(flatten)]
    pub model: ModelArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Bake settings (these override a .toml file beside the model)")]
pub struct SettingsArgs {
    /// Clusters that are simplified together, 4 to 96
    #[arg(long, value_name = "N")]
    group_size: Option<u32>,
    /// How much lost normals count in the visual error; 1 is usual
    #[arg(long, value_name = "W")]
    normal_weight: Option<f32>,
    /// How much shifted UVs and material borders count
    #[arg(long, value_name = "W")]
    uv_weight: Option<f32>,
    /// How much lost vertex colours count
    #[arg(long, value_name = "W")]
    color_weight: Option<f32>,
    /// The spacing of positions; give tiles the same one [default: from the mesh]
    #[arg(long, value_name = "STEP")]
    position_step: Option<f64>,
    /// Bits in each of a normal's two coordinates, 8 to 16
    #[arg(long, value_name = "N")]
    normal_bits: Option<u32>,
    /// Build no level that lies farther than this from the source
    #[arg(long, value_name = "E")]
    max_error: Option<f64>,
    /// Keep open borders as they are, so that tiles always meet
    #[arg(long)]
    lock_borders: bool,
}

impl ModelArgs {
    /// Those of the file beside the model, as the options change them.
    pub fn settings(&self) -> Result<Settings, Problem> {
        let (given, mut settings) = (&self.settings, ModelOptions::beside(&self.model)?.bake);
        settings.group_size = given.group_size.unwrap_or(settings.group_size);
        settings.normal_weight = given.normal_weight.unwrap_or(settings.normal_weight);
        settings.uv_weight = given.uv_weight.unwrap_or(settings.uv_weight);
        settings.color_weight = given.color_weight.unwrap_or(settings.color_weight);
        settings.position_step = given.position_step.or(settings.position_step);
        settings.normal_bits = given.normal_bits.unwrap_or(settings.normal_bits);
        settings.max_error = given.max_error.or(settings.max_error);
        settings.lock_borders |= given.lock_borders;
        Ok(settings)
    }
}

fn within(low: f64, high: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    let range = if high == f64::MAX { format!("{low} or more") } else { format!("from {low} to {high}") };
    move |text| {
        text.parse().ok().filter(|value| (low..=high).contains(value)).ok_or(format!("expected a number, {range}"))
    }
}

fn size(text: &str) -> Result<UVec2, &'static str> {
    let parsed = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some(UVec2::new(width.parse().ok()?, height.parse().ok()?)));
    parsed.filter(|size| size.min_element() > 0).ok_or("expected a width and a height, such as 1280x720")
}

fn point(text: &str) -> Result<DVec3, &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let point = numbers.and_then(|numbers| <[f64; 3]>::try_from(numbers).ok()).map(DVec3::from);
    point.filter(|point| point.is_finite()).ok_or("expected three numbers, such as 0,1.5,-4")
}
