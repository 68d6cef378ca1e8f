//! `mod.toml`.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::Deserialize;

use crate::values::Names;
use crate::{Problem, names, parse_toml};

/// What a mod says about itself.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Manifest {
    pub id: Option<ModId>,
    pub version: Option<ModVersion>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub authors: Names,
    pub dependencies: BTreeMap<ModId, Versions>,
    pub optional_dependencies: BTreeMap<ModId, Versions>,
    pub conflicts: BTreeMap<ModId, Versions>,
    pub after: Names,
    pub before: Names,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        parse_toml(bytes)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ModId(pub String);

impl TryFrom<String> for ModId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match names::mod_id(&text) {
            id if id.is_empty() || id.len() > 100 => Err("an id must have from 1 to 100 letters".into()),
            id if id.matches('_').count() == text.matches('_').count() => Ok(Self(id)),
            id => Err(format!("an id has only letters, digits, `_`, `-` and `.`; use `{id}`")),
        }
    }
}

/// A semantic version, of which the last numbers may be left off.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ModVersion(pub Version);

impl TryFrom<String> for ModVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let completed =
            ["", ".0", ".0.0"].iter().find_map(|rest| Version::parse(&format!("{}{rest}", text.trim())).ok());
        completed.map(Self).ok_or_else(|| format!("\"{text}\" is not a version; write it like \"1.2.0\""))
    }
}

/// A range of versions.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Versions(pub VersionReq);

impl Versions {
    /// Unlike Cargo's, `*` also matches a pre-release.
    pub fn contains(&self, version: &Version) -> bool {
        self.0 == VersionReq::STAR || self.0.matches(version)
    }
}

impl TryFrom<String> for Versions {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let remedy = "write it like \"1.2\" or \">=1.2, <3\", or \"*\" for any";
        text.parse().map(Self).map_err(|_| format!("\"{text}\" is not a range of versions; {remedy}"))
    }
}
