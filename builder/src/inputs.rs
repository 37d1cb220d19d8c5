//! The files and the environment variables that a build read, so that a change of one repeats it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;
use crate::cargo::{self, Build};
use crate::files::read;
use crate::workspace::Workspace;

/// The sources and the manifests, less those that were generated into `target_dir`.
pub fn files(
    build: &Build,
    workspace: &Workspace,
    target_dir: &Path,
) -> Result<Vec<PathBuf>, Error> {
    let mut files = prerequisites(&read(&build.archive.with_extension("d"))?);
    let manifests = build.messages.iter().filter_map(|message| message["manifest_path"].as_str());
    files.extend(manifests.map(PathBuf::from));
    // `[patch]`, the profile and the versions of dependencies are the workspace's.
    files.extend([workspace.lock(), workspace.0.clone()]);
    files.retain(|file| file.exists() && !file.starts_with(target_dir));
    Ok(files.into_iter().collect())
}

/// Those that `env!` or `option_env!` read in any crate, or that a build script asked to be watched.
pub fn variables(build: &Build) -> Result<Vec<String>, Error> {
    let mut variables = BTreeSet::new();
    for message in &build.messages {
        if let Some(out_dir) = message["out_dir"].as_str() {
            let output = fs::read(Path::new(out_dir).with_file_name("output")).unwrap_or_default();
            let output = String::from_utf8_lossy(&output);
            let lines = output.lines().filter_map(|line| line.strip_prefix("cargo:"));
            let watched = lines.filter_map(|line| {
                line.trim_start_matches(':').strip_prefix("rerun-if-env-changed=")
            });
            variables.extend(watched.map(String::from));
        }
        for line in rules(message)?.lines().filter_map(|line| line.strip_prefix("# env-dep:")) {
            if cargo::OVERWRITTEN.contains(&line) && cargo::is_local(message) {
                return Err(Error::OverwrittenVariable(line.into()));
            }
            variables.extend(line.split('=').next().map(String::from));
        }
    }
    Ok(variables.into_iter().collect())
}

/// rustc's own dep-info for the library that a message is about. Cargo's leaves out the variables.
fn rules(message: &serde_json::Value) -> Result<String, Error> {
    let Some(mut file) = cargo::file(message).map(PathBuf::from) else { return Ok(String::new()) };
    if file.extension().is_some_and(|extension| extension == "a") {
        file = original(&file)?;
    }
    match file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("lib")) {
        Some(stem) => read(&file.with_file_name(format!("{stem}.d"))),
        None => Ok(String::new()),
    }
}

/// The final crate's file is a copy, whose name has lost its hash.
fn original(copy: &Path) -> Result<PathBuf, Error> {
    let (folder, bytes) = (copy.with_file_name("deps"), fs::read(copy).map_err(Error::io(copy))?);
    let mut entries = fs::read_dir(&folder).map_err(Error::io(&folder))?.flatten();
    let found = entries.find(|entry| {
        entry.metadata().is_ok_and(|file| file.len() == bytes.len() as u64)
            && fs::read(entry.path()).is_ok_and(|other| other == bytes)
    });
    found.map(|entry| entry.path()).ok_or_else(|| Error::io(copy)(io::ErrorKind::NotFound.into()))
}

/// Those of cargo's dep-info file, where a space in a path is written `\ `.
pub fn prerequisites(rule: &str) -> BTreeSet<PathBuf> {
    let rule = rule.replace("\\ ", "\0");
    rule.split_whitespace().skip(1).map(|path| path.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn prerequisites_may_have_spaces() {
        let found = super::prerequisites("/my\\ work/a.ptx: /my\\ work/lib.rs /b.rs\n");
        assert_eq!(found, ["/my work/lib.rs".into(), "/b.rs".into()].into());
    }
}
