//! Paths, mod ids and asset ids, in one spelling that means the same on every system.

use std::fmt;

use unicode_normalization::UnicodeNormalization;

use crate::limits;

/// Why a path cannot name a file of a mod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadPath {
    #[error("the path leads out of the mod; put the file inside the mod, and name it by a relative path")]
    Outside,
    #[error("the name has a character that Windows forbids; rename it")]
    Forbidden,
    #[error("the path is more than {} folders deep; move the file up", limits::FOLDER_DEPTH)]
    TooDeep,
}

/// Without the differences that Windows or macOS ignore: letter case, and how accents are composed.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfd().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).nfc().collect()
}

/// The key under which a mod lists the file at `path`: folded, with `/` between folders, and without `.` or `..`.
pub(crate) fn key(path: &str) -> Result<String, BadPath> {
    // A colon marks a drive, a URL or a Windows stream.
    if path.starts_with(['/', '\\']) || path.contains(':') {
        return Err(BadPath::Outside);
    }
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        // Windows drops dots and spaces from the end of a name.
        match (part, part.trim_end_matches(['.', ' '])) {
            ("" | ".", _) => {}
            ("..", _) => drop(parts.pop().ok_or(BadPath::Outside)?),
            (_, name) if name.is_empty() || name.contains(char::is_control) => return Err(BadPath::Forbidden),
            (_, name) => parts.push(name),
        }
    }
    if parts.len() > limits::FOLDER_DEPTH + 1 { Err(BadPath::TooDeep) } else { Ok(fold(&parts.join("/"))) }
}

/// A key without its last extension, and that extension.
pub(crate) fn split_extension(key: &str) -> (&str, &str) {
    key.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).unwrap_or((key, ""))
}

/// Whether a key is that of an archive of any kind.
pub(crate) fn is_archive(key: &str) -> bool {
    ["zip", "7z", "rar", "tar", "gz"].contains(&split_extension(key).1)
}

/// Whether a key is that of a model in a common format that is not read.
pub(crate) fn is_foreign_model(key: &str) -> bool {
    ["3ds", "3mf", "blend", "dae", "fbx", "skp", "step", "stp", "usd", "usda", "usdc", "usdz"]
        .contains(&split_extension(key).1)
}

/// Whether a file or folder is one that systems and editors leave behind.
pub(crate) fn is_clutter(name: &str) -> bool {
    (name.starts_with('.') && name != "." && name != "..") || ["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&name)
}

/// The id of a mod with this name: folded, with `_` for anything but letters, digits, `-` and `.`.
pub(crate) fn mod_id(name: &str) -> String {
    fold(name.trim()).chars().map(|c| if c.is_alphanumeric() || "-.".contains(c) { c } else { '_' }).collect()
}

/// Names a model or a scene: its mod's id, a colon, and its path without the last extension, as in `base:rocks/granite`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssetId(std::sync::Arc<str>);

impl AssetId {
    pub(crate) fn new(mod_id: &str, key: &str) -> Self {
        Self(format!("{mod_id}:{key}").into())
    }

    /// Reads an id in any letter case and with either kind of slash. `None` if `text` is not of that form.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, path) = text.split_once(':').filter(|(name, _)| !name.is_empty() && !name.contains(['/', '\\']))?;
        Some(Self::new(&mod_id(name), &key(path).ok().filter(|key| !key.is_empty())?))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id of the mod that it belongs to, whoever overrides it.
    pub fn mod_id(&self) -> &str {
        self.0.split_once(':').map_or("", |(id, _)| id)
    }

    pub(crate) fn without_extension(&self) -> Self {
        Self(split_extension(&self.0).0.into())
    }
}

impl fmt::Display for AssetId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings_of_windows_and_macos_give_one_key() {
        for path in ["Rocks\\Café.PNG", "./rocks//cafe\u{301}.png", "x/../ROCKS./CAFÉ.png "] {
            assert_eq!(key(path).as_deref(), Ok("rocks/café.png"), "{path}");
        }
        for path in ["../a", "a/../../b", "/a", "\\\\host\\a", "C:\\a", "c:a", "https://example.invalid/a"] {
            assert_eq!(key(path), Err(BadPath::Outside), "{path}");
        }
        assert_eq!(AssetId::parse("My Mod:Rocks\\Big").unwrap().as_str(), "my_mod:rocks/big");
        assert_eq!([AssetId::parse("C:\\rock.glb"), AssetId::parse("a/b:c"), AssetId::parse("a:")], [None, None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_key_stays_inside_and_ignores_case_and_slashes(path in r"(\.\.|[./\\ :aBéÉΣσς\x00]){0,12}") {
            prop_assert_eq!(key(&path), key(&path.to_uppercase().replace('/', "\\")));
            if let Ok(found) = key(&path) {
                let plain = |part| matches!(part, std::path::Component::Normal(_));
                prop_assert!(std::path::Path::new(&found).components().all(plain) && !found.contains(['\\', ':']));
                prop_assert_eq!(key(&found), Ok(found));
            }
        }
    }
}
