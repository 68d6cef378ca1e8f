//! Lists the files of `base` for `lib.rs`.

use std::path::{Path, PathBuf};
use std::{env, error::Error, fs, io};

fn list(folder: &Path, prefix: &str, lines: &mut Vec<String>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        match entry.file_name().as_encoded_bytes() {
            [b'.', ..] => {}
            _ if path.is_dir() => list(&path, &format!("{name}/"), lines)?,
            _ => lines.push(format!(
                "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/base/\", {name:?}))),\n"
            )),
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=base");
    let mut lines = Vec::new();
    list("base".as_ref(), "", &mut lines)?;
    lines.sort();
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("base.rs"), format!("&[\n{}]", lines.concat()))?)
}
