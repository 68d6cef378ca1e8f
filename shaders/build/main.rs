//! Generates `layout.glsl` from the shared Rust definitions, and compiles every shader to SPIR-V.

mod host;

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion};

/// A line that starts so names macros, and its shader is compiled with each of them 0 and 1. A module that has an
/// optional feature anywhere in it is refused by a device without that feature, so a specialisation constant will not do.
const VARIANTS: &str = "// Variants:";

fn layout() -> Result<String, std::fmt::Error> {
    let mut glsl = String::new();
    let pointer = |name: &str, size: usize| {
        let align = 1 << size.trailing_zeros().min(4);
        format!(
            "layout(buffer_reference, scalar, buffer_reference_align = {align}) buffer {name}Ptr {{ {name} at[]; }};\n"
        )
    };
    glsl.extend([("uint", 4), ("float", 4), ("uint64_t", 8), ("uvec2", 8)].map(|(name, size)| pointer(name, size)));
    for module in clastic_layout::modules() {
        writeln!(glsl, "{}", module.constants.join("\n"))?;
        for item in module.structs {
            let fields: String = item.fields.iter().map(|field| format!(" {} {};", field.glsl, field.name)).collect();
            writeln!(glsl, "struct {} {{{fields} }};\n{}", item.name, pointer(item.name, item.size))?;
            writeln!(glsl, "const uint {}_BYTES = {};", item.name, item.size)?;
        }
    }
    Ok(glsl)
}

struct Includes(String);

impl Includes {
    fn read(&self, name: &str) -> std::io::Result<String> {
        if name == "layout.glsl" {
            Ok(self.0.clone())
        } else {
            fs::read_to_string(Path::new("glsl/include").join(name))
        }
    }
}

impl IncludeHandler for Includes {
    fn include(&mut self, _: IncludeType, name: &str, _: &str, _: usize) -> Option<IncludeResult> {
        Some(IncludeResult { name: name.into(), data: self.read(name).ok()? })
    }
}

fn compile(
    text: &str,
    stage: ShaderStage,
    defines: &[(&str, Option<&str>)],
    includes: &mut Includes,
) -> Result<Vec<u32>, Box<dyn Error>> {
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_3, spirv_version: SpirvVersion::SPIRV1_6 };
    let options = CompilerOptions { target, ..CompilerOptions::default() };
    let source =
        ShaderSource::from(text.replacen('\n', "\n#extension GL_GOOGLE_include_directive : require\n#line 2\n", 1));
    let input = ShaderInput::new(&source, stage, &options, Some(defines), Some(includes))?;
    Ok(Compiler::acquire().ok_or("glslang did not start")?.create_shader(input)?.compile()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=glsl");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut includes = Includes(layout()?);
    fs::write(
        out.join("clastic.glsl"),
        host::include_file(&fs::read_to_string("glsl/host/clastic.glsl")?, &includes)?,
    )?;
    let mut paths = Vec::new();
    for folder in fs::read_dir("glsl")? {
        paths.extend(fs::read_dir(folder?.path())?.flatten().map(|file| file.path()));
    }
    paths.sort();

    let (mut rust, mut all) = (String::new(), String::new());
    for path in paths {
        let stage = match path.extension().and_then(|extension| extension.to_str()) {
            Some("comp") => ShaderStage::Compute,
            Some("mesh") => ShaderStage::Mesh,
            Some("vert") => ShaderStage::Vertex,
            Some("frag") => ShaderStage::Fragment,
            _ => continue,
        };
        let (text, file) = (fs::read_to_string(&path)?, path.file_name().unwrap_or_default().to_string_lossy());
        let macros: Vec<&str> =
            text.lines().filter_map(|line| line.strip_prefix(VARIANTS)).flat_map(str::split_whitespace).collect();
        let (name, mut modules) = (file.replace('.', "_").to_uppercase(), String::new());
        for variant in 0..1usize << macros.len() {
            let on = |bit: usize| variant >> bit & 1;
            let defines: Vec<_> =
                macros.iter().zip(0..).map(|(&name, bit)| (name, Some(["0", "1"][on(bit)]))).collect();
            let suffix: String = macros.iter().zip(0..).map(|(name, bit)| format!(" {name}").repeat(on(bit))).collect();
            let label = format!("{name}{suffix}");
            match compile(&text, stage, &defines, &mut includes) {
                Ok(words) => fs::write(out.join(&label), format!("{words:?}"))?,
                Err(error) => format!("{label}: {error}").lines().for_each(|line| println!("cargo::error={line}")),
            }
            write!(modules, "&include!({label:?}), ")?;
            write!(all, "({label:?}, {name}[{variant}]), ")?;
        }
        let doc = format!("`{file}`, indexed by a bit for each of its variants: {}.", macros.join(", "));
        writeln!(rust, "#[doc = {doc:?}] pub static {name}: [&[u32]; {}] = [{modules}];", 1 << macros.len())?;
    }
    writeln!(rust, "/// Every module with its name.\npub static ALL: &[(&str, &[u32])] = &[{all}];")?;
    Ok(fs::write(out.join("shaders.rs"), rust)?)
}
