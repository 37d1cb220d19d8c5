//! What each name means in each module, through any imports and globs.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::{Module, ROOT};

/// Where a path leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Module(usize),
    ItemOf(usize),
}

pub struct Names<'a> {
    modules: &'a [Module],
    scopes: Vec<BTreeMap<&'a str, BTreeSet<Target>>>,
    /// Whether all that is written out is known, so that any other member must come from a macro.
    is_settled: bool,
}

impl<'a> Names<'a> {
    pub fn of(modules: &'a [Module]) -> Self {
        let mut names =
            Self { modules, scopes: vec![BTreeMap::new(); modules.len()], is_settled: false };
        for (at, module) in modules.iter().enumerate() {
            names.bind(at, "crate", Target::Module(ROOT));
            names.bind(at, "self", Target::Module(at));
            if let Some(parent) = module.parent {
                names.bind(at, "super", Target::Module(parent));
                names.bind(parent, &module.name, Target::Module(at));
            }
            for item in &module.items {
                names.bind(at, item, Target::ItemOf(at));
            }
        }
        while names.follow_imports() {}
        names.is_settled = true;
        while names.follow_imports() {}
        names
    }

    /// Empty for a path that leaves the crate, or names a local.
    pub fn resolve(&self, from: usize, path: &[String]) -> BTreeSet<Target> {
        let meanings = |at: usize, name: &str| self.scopes[at].get(name).cloned();
        let mut found = path.first().and_then(|first| meanings(from, first)).unwrap_or_default();
        for name in path.iter().skip(1) {
            // A function may have its module's name, and only the module can have members.
            if found.iter().any(|it| matches!(it, Target::Module(_))) {
                found.retain(|it| matches!(it, Target::Module(_)));
            }
            let members = found.into_iter().filter_map(|target| match target {
                Target::ItemOf(_) => Some([target].into()),
                Target::Module(at) => meanings(at, name).or_else(|| {
                    (self.is_settled && !self.imports(at, name))
                        .then(|| [Target::ItemOf(at)].into())
                }),
            });
            found = members.flatten().collect();
        }
        found
    }

    /// Whether that was news.
    fn bind(&mut self, at: usize, name: &'a str, target: Target) -> bool {
        self.scopes[at].entry(name).or_default().insert(target)
    }

    fn imports(&self, at: usize, name: &str) -> bool {
        self.modules[at].imports.iter().any(|(bound, _)| bound == name)
    }

    /// Takes each import one step further, and says whether anything was learnt.
    fn follow_imports(&mut self) -> bool {
        let mut found = Vec::new();
        for (at, module) in self.modules.iter().enumerate() {
            for (name, path) in &module.imports {
                found.extend(self.resolve(at, path).into_iter().map(|it| (at, name.as_str(), it)));
            }
            for source in module.globs.iter().flat_map(|glob| self.resolve(at, glob)) {
                let Target::Module(source) = source else { continue };
                for (&name, targets) in &self.scopes[source] {
                    let seen = targets.iter().filter(|&&it| !self.hides(at, name, it));
                    found.extend(seen.map(|&it| (at, name, it)));
                }
            }
        }
        found.into_iter().filter(|&(at, name, target)| self.bind(at, name, target)).count() > 0
    }

    /// Whether a name of the module's own hides what a glob brings.
    fn hides(&self, at: usize, name: &str, target: Target) -> bool {
        self.imports(at, name)
            || match target {
                Target::Module(_) => self.scopes[at].contains_key(name),
                Target::ItemOf(_) => self.modules[at].items.iter().any(|it| it == name),
            }
    }
}
