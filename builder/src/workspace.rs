//! Which workspace's lock file and `[patch]` hold, and how cargo builds a crate outside it under them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use toml::de::{DeTable, DeValue};

use crate::Error;
use crate::files::{read, write};
use crate::toolchain::{Toolchain, answer};

/// A workspace, by its root manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace(pub PathBuf);

/// A crate as it is to be built.
pub struct Request<'a> {
    pub manifest: &'a Path,
    pub features: &'a [String],
    pub default_features: bool,
    /// The workspace whose versions and patches it gets, if cargo is not to run in its own.
    pub under: Option<&'a Workspace>,
}

/// A package in a lock file.
#[derive(PartialEq, Eq)]
struct Locked {
    name: String,
    version: String,
    /// `None` for one in a folder.
    source: Option<String>,
}

impl Workspace {
    pub fn of(toolchain: &Toolchain, manifest: &Path) -> Result<Self, Error> {
        Self::locate(toolchain.cargo().arg("locate-project").arg("--manifest-path").arg(manifest))
    }

    fn locate(cargo: &mut Command) -> Result<Self, Error> {
        answer(cargo.args(["--workspace", "--message-format=plain"])).map(|root| Self(root.into()))
    }

    /// The one that is being built: this, or one that depends on the build script's crate in this.
    ///
    /// Cargo does not tell a build script. So it is where that cargo was started, which Linux shows,
    /// or else the one that holds the target folder.
    pub fn being_built(&self, toolchain: &Toolchain) -> Result<Self, Error> {
        let out = env::var_os("OUT_DIR").map(|out| (out.into(), Vec::new()));
        let name = env::var("CARGO_PKG_NAME").unwrap_or_default();
        let mut found = invocation().into_iter().chain(out).filter_map(|(folder, arguments)| {
            let mut cargo = toolchain.cargo();
            Self::locate(cargo.current_dir(folder).arg("locate-project").args(arguments)).ok()
        });
        let has_crate = |it: &Self| it == self || it.locked().iter().any(|it| it.name == name);
        // Cargo writes the lock file of its workspace before it runs any build script.
        (found.find(has_crate).or_else(|| self.lock().exists().then(|| self.clone())))
            .ok_or_else(|| Error::UnknownWorkspace(self.0.clone()))
    }

    pub fn lock(&self) -> PathBuf {
        self.0.with_file_name("Cargo.lock")
    }

    fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    pub fn has_patches(&self) -> Result<bool, Error> {
        Ok(table(&read(&self.0)?).contains_key("patch"))
    }

    fn locked(&self) -> Vec<Locked> {
        let text = fs::read_to_string(self.lock()).unwrap_or_default();
        let lock = table(&text);
        let packages = lock.get("package").and_then(|it| it.get_ref().as_array());
        let packages = packages.into_iter().flatten().filter_map(|package| {
            let field = |name| Some(package.get_ref().get(name)?.get_ref().as_str()?.to_owned());
            Some(Locked {
                name: field("name")?,
                version: field("version")?,
                source: field("source"),
            })
        });
        packages.collect()
    }
}

/// The working folder of the cargo that runs this build script, and its `--manifest-path`.
fn invocation() -> Option<(PathBuf, Vec<String>)> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim();
    let line = fs::read_to_string(format!("/proc/{parent}/cmdline")).ok()?;
    let words = line.split('\0').take_while(|word| *word != "--");
    // It builds the package's own workspace, wherever it is started.
    if words.clone().skip(1).find(|word| !word.starts_with('-')) == Some("install") {
        return Some((env::current_dir().ok()?, Vec::new()));
    }
    let mut words = words.skip_while(|word| !word.starts_with("--manifest-path")).peekable();
    let count = words.peek().map_or(0, |option| if option.contains('=') { 1 } else { 2 });
    let folder = fs::read_link(format!("/proc/{parent}/cwd")).ok()?;
    Some((folder, words.take(count).map(String::from).collect()))
}

impl Request<'_> {
    /// Points a cargo command at the crate, and runs it.
    ///
    /// Cargo chooses features only for a workspace's members. So under another workspace it builds a
    /// package in `scratch` that depends on the crate, and has that workspace's settings and versions.
    pub fn run<T>(
        &self,
        cargo: &mut Command,
        scratch: &Path,
        run: impl FnOnce(&mut Command) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let text = read(self.manifest)?;
        let manifest = table(&text);
        let name =
            manifest.get("package").and_then(|it| it.get_ref().get("name")?.get_ref().as_str());
        let (Some(workspace), Some(name)) = (self.under, name) else {
            cargo.args(["--features", &self.features.join(",")]);
            cargo.args((!self.default_features).then_some("--no-default-features"));
            return run(cargo.arg("--manifest-path").arg(self.manifest));
        };
        let stand_in =
            self.write_stand_in(name, workspace, &scratch.join(format!("for-{name}")))?;
        // Cargo reads `.cargo/config.toml`, with its patches and sources, from where it runs.
        let result =
            run(cargo.current_dir(workspace.folder()).arg("--manifest-path").arg(&stand_in.0))?;
        let wanted = workspace.locked();
        let is_other = |used: &&Locked| {
            used.source.is_some()
                && !wanted.contains(used)
                && wanted.iter().any(|it| it.name == used.name)
        };
        match stand_in.locked().iter().find(is_other) {
            Some(Locked { name, version, .. }) => {
                let package = format!("{name} {version}");
                Err(Error::OtherDependency { package, lock: workspace.lock() })
            }
            None => Ok(result),
        }
    }

    fn write_stand_in(&self, name: &str, under: &Workspace, at: &Path) -> Result<Workspace, Error> {
        let Self { manifest, features, default_features, .. } = *self;
        let manifest = std::path::absolute(manifest).map_err(Error::io(manifest))?;
        let text = format!(
            "package = {{ name = 'warpsync-for-{name}', edition = '2024' }}\n\
             lib.path = 'lib.rs'\n\
             workspace = {{}}\n\
             dependencies.inner = {{ package = '{name}', path = {}, features = {}, \
             default-features = {default_features} }}\n{}",
            quoted(manifest.parent().unwrap_or(&manifest)),
            serde_json::Value::from(features),
            settings(&read(&under.0)?, under.folder()),
        );
        let stand_in = Workspace(at.join("Cargo.toml"));
        fs::create_dir_all(at).map_err(Error::io(at))?;
        write(&stand_in.0, &text)?;
        write(&at.join("lib.rs"), "#![no_std]\nextern crate inner;\n")?;
        if under.lock().exists() {
            write(&stand_in.lock(), &read(&under.lock())?)?;
        }
        Ok(stand_in)
    }
}

/// Cargo has already accepted these files, so they parse.
fn table(text: &str) -> DeTable<'_> {
    DeTable::parse(text).map(toml::Spanned::into_inner).unwrap_or_default()
}

/// JSON's strings are TOML's too.
fn quoted(text: impl AsRef<Path>) -> String {
    serde_json::Value::from(text.as_ref().to_string_lossy()).to_string()
}

/// What the root manifest in `folder` sets for all that it builds, with a line for each value.
fn settings(manifest: &str, folder: &Path) -> String {
    let (root, mut lines) = (table(manifest), String::new());
    let sections = ["profile", "replace", "patch"].map(|it| Some((it.to_owned(), root.get(it)?)));
    let mut pending = Vec::from_iter(sections.into_iter().flatten());
    while let Some((key, value)) = pending.pop() {
        match value.get_ref() {
            DeValue::Table(inner) => pending.extend(
                inner.iter().map(|(name, it)| (format!("{key}.{}", quoted(&**name.get_ref())), it)),
            ),
            DeValue::String(path) if key.ends_with(".\"path\"") => {
                lines += &format!("{key} = {}\n", quoted(folder.join(&**path)));
            }
            _ => lines += &format!("{key} = {}\n", &manifest[value.span()]),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn settings_are_found_however_they_are_spelled() {
        let settings = |text| super::settings(text, "/root".as_ref());
        let patch = "patch.\"crates-io\".\"a\".\"path\" = \"/root/../a\"\n";
        assert_eq!(settings("[ patch.crates-io ]\na.path = '../a'"), patch);
        assert_eq!(settings("patch.crates-io = { a = { path = '../a' } }"), patch);
        let checks = settings("[profile.release]\noverflow-checks = true # on");
        assert_eq!(checks, "profile.\"release\".\"overflow-checks\" = true\n");
        assert_eq!(settings("[package]\ndescription = '''\n[patch]\n'''"), "");
    }
}
