//! The parsed text files of all mods. A file is parsed again only when it changes, and a broken save keeps the last
//! good version.

use std::any::Any;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use crate::files::{Files, Stamp, Store};
use crate::text::Text;
use crate::{Mod, Problem};

#[derive(Clone, Default)]
struct Parsed {
    /// `None` if the file could not be read, and so is tried again.
    stamp: Option<Stamp>,
    good: Option<Arc<dyn Any + Send + Sync>>,
    problem: Option<Problem>,
}

/// A text file's last good version, and what is wrong with the present one. With neither, there is no such file yet.
pub(crate) struct Document<T> {
    pub good: Option<Arc<T>>,
    pub problem: Option<Problem>,
}

impl<T> Document<T> {
    /// Reports the problem as one of `owner`'s, and returns it too if there is no good version.
    pub fn or_report(self, owner: &mut Mod) -> Result<Option<Arc<T>>, Problem> {
        self.problem.iter().for_each(|problem| owner.report(problem.clone()));
        self.problem.filter(|_| self.good.is_none()).map_or(Ok(self.good), Err)
    }
}

#[derive(Default)]
pub(crate) struct Documents {
    /// By the mod's place and the file's key.
    earlier: HashMap<(PathBuf, String), Parsed>,
    current: HashMap<(PathBuf, String), Parsed>,
}

impl Documents {
    /// Forgets the files that the last scan did not ask for.
    pub fn begin_scan(&mut self) {
        self.earlier = std::mem::take(&mut self.current);
    }

    pub fn get<T: Send + Sync + 'static>(
        &mut self,
        files: &Files,
        key: &str,
        parse: fn(&[u8]) -> Result<T, Problem>,
    ) -> Document<T> {
        let Some(entry) = files.entries.get(key).filter(|entry| !matches!(entry.store, Store::Arriving(_))) else {
            return Document { good: None, problem: None };
        };
        let name = (files.place.clone(), key.to_owned());
        let earlier = self.earlier.remove(&name);
        let parsed = self.current.entry(name).or_insert(earlier.unwrap_or_default());
        if parsed.stamp != Some(entry.stamp) {
            let outcome = match Text::check_size(entry.bytes).map(|()| entry.read()) {
                // The change that interrupted it brings another scan.
                Ok(Err(error)) if error.kind() == ErrorKind::Interrupted && parsed.good.is_some() => Ok(()),
                Ok(Err(error)) => Err(Problem::error(format!("cannot read the file: {error}"))),
                Ok(Ok(bytes)) => {
                    parsed.stamp = Some(entry.stamp);
                    parse(&bytes).map(|value| parsed.good = Some(Arc::new(value)))
                }
                Err(too_large) => Err(too_large),
            };
            parsed.problem = outcome.err().map(|problem| problem.in_file(&entry.name));
        }
        Document { good: parsed.good.clone().and_then(|good| good.downcast().ok()), problem: parsed.problem.clone() }
    }
}
