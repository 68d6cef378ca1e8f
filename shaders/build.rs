//! Generates `layout.glsl` from the shared Rust definitions, and compiles every shader to SPIR-V.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion};

/// A shader that mentions this macro's include is compiled twice, because a module that has 64-bit atomics anywhere in
/// it is refused by a device without them.
const VARIANT_INCLUDE: &str = "#include \"fragment.glsl\"";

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
        }
    }
    Ok(glsl)
}

struct Includes(String);

impl IncludeHandler for Includes {
    fn include(&mut self, _: IncludeType, name: &str, _: &str, _: usize) -> Option<IncludeResult> {
        let data = match name {
            "layout.glsl" => self.0.clone(),
            _ => fs::read_to_string(Path::new("glsl/include").join(name)).ok()?,
        };
        Some(IncludeResult { name: name.into(), data })
    }
}

fn compile(
    text: &str,
    stage: ShaderStage,
    atomic64: bool,
    includes: &mut Includes,
) -> Result<Vec<u32>, Box<dyn Error>> {
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_3, spirv_version: SpirvVersion::SPIRV1_6 };
    let options = CompilerOptions { target, ..CompilerOptions::default() };
    let defines = [("ATOMIC64", Some(if atomic64 { "1" } else { "0" }))];
    let source =
        ShaderSource::from(text.replacen('\n', "\n#extension GL_GOOGLE_include_directive : require\n#line 2\n", 1));
    let input = ShaderInput::new(&source, stage, &options, Some(&defines), Some(includes))?;
    Ok(Compiler::acquire().ok_or("glslang did not start")?.create_shader(input)?.compile()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=glsl");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut includes = Includes(layout()?);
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
        for atomic64 in [false, true].into_iter().filter(|&atomic64| !atomic64 || text.contains(VARIANT_INCLUDE)) {
            let name = file.replace('.', "_").to_uppercase() + if atomic64 { "_64" } else { "" };
            match compile(&text, stage, atomic64, &mut includes) {
                Ok(words) => fs::write(out.join(&name), format!("{words:?}"))?,
                Err(error) => {
                    format!("{}: {error}", path.display()).lines().for_each(|line| println!("cargo::error={line}"))
                }
            }
            let doc = format!("`{file}`{}.", if atomic64 { " with 64-bit atomics" } else { "" });
            writeln!(rust, "#[doc = {doc:?}] pub static {name}: &[u32] = &include!({name:?});")?;
            write!(all, "({name:?}, {name}), ")?;
        }
    }
    writeln!(rust, "/// Every module with its name.\npub static ALL: &[(&str, &[u32])] = &[{all}];")?;
    Ok(fs::write(out.join("shaders.rs"), rust)?)
}
