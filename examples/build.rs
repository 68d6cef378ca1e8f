//! Compiles the examples' own shaders, as a host's build would. Each becomes a Rust array of words.

use std::error::Error;
use std::{env, fs, path::Path};

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion};

struct Includes;

impl IncludeHandler for Includes {
    fn include(&mut self, _: IncludeType, name: &str, _: &str, _: usize) -> Option<IncludeResult> {
        (name == "clastic.glsl").then(|| IncludeResult { name: name.into(), data: clastic_shaders::GLSL.into() })
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_3, spirv_version: SpirvVersion::SPIRV1_6 };
    let options = CompilerOptions { target, ..CompilerOptions::default() };
    let (compiler, mut includes) = (Compiler::acquire().ok_or("glslang did not start")?, Includes);
    for file in fs::read_dir("shaders")? {
        let file = file?;
        let stage = match file.path().extension().and_then(|extension| extension.to_str()) {
            Some("vert") => ShaderStage::Vertex,
            Some("frag") => ShaderStage::Fragment,
            Some("comp") => ShaderStage::Compute,
            _ => continue,
        };
        let source = ShaderSource::from(fs::read_to_string(file.path())?);
        let input = ShaderInput::new(&source, stage, &options, None::<&[(&str, Option<&str>)]>, Some(&mut includes))?;
        let words = compiler.create_shader(input)?.compile()?;
        fs::write(Path::new(&env::var("OUT_DIR")?).join(file.file_name()), format!("{words:?}"))?;
    }
    Ok(())
}
