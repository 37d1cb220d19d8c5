//! Brings `host/generated/` up to date: `cargo run -p warpsync-regenerate [-- --check] [MODULE...]`.
//!
//! It compiles the modules whose source or dependencies have changed, side by side. With `--check`
//! it compiles them all, writes nothing, and fails if a committed file differs.

mod tokens;

// What the build script of `warpsync` needs too is in that package, since this one is not published.
#[path = "../../../host/embed/modules.rs"]
mod modules;
#[path = "../../../host/embed/places.rs"]
mod places;
#[path = "../../../host/embed/source.rs"]
mod source;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Result, ensure};
use warpsync_shipped::export::{CHeader, CppHeader};

use modules::{GENERATED, MODULES, Shipped};
use places::Places;

fn main() -> Result<()> {
    let root = &Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let (checks, names): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|it| it == "--check");
    let checks = !checks.is_empty();
    for name in &names {
        let known = MODULES.map(|module| module.name);
        ensure!(known.contains(&&**name), "`{name}` is not `--check` or one of {known:?}");
    }
    let wanted = MODULES.iter().filter(|it| names.is_empty() || names.contains(&it.name.into()));
    let made = thread::scope(|scope| {
        let jobs = Vec::from_iter(wanted.map(|it| scope.spawn(move || files(root, it, checks))));
        jobs.into_iter().map(|job| job.join().expect("no job panics")).collect::<Result<Vec<_>>>()
    })?;
    let headers = [("warpsync.h", CHeader.to_string()), ("warpsync.hpp", CppHeader.to_string())];
    let headers = headers.map(|(name, text)| (root.join(GENERATED).join(name), text));
    for (path, text) in made.into_iter().flatten().chain(headers) {
        let old = source::read(&path).unwrap_or_default();
        if checks {
            // The build script moves the lines that a comment has moved, so those may differ.
            let is_same = Places::new(root).update(&old).is_ok_and(|old| old == text);
            let advice = "run `cargo run -p warpsync-regenerate`, and commit it";
            ensure!(is_same, "{} is stale: {advice}", path.display());
        } else if old != text {
            println!("Writing {}", path.display());
            fs::write(path, text)?;
        }
    }
    Ok(())
}

/// What the module's files should hold. Unless `afresh`, it is compiled only if it has changed.
fn files(root: &Path, module: &Shipped, afresh: bool) -> Result<Vec<(PathBuf, String)>> {
    let hash = source::hash(&source::files(root, module)?)?;
    let stamp = format!("{hash}\n{}\n", dependencies(root, module)?);
    let hash_file = source::hash_file(root, module);
    let paths =
        Vec::from_iter(module.targets.iter().map(|&sm| module.file(&root.join(GENERATED), sm)));
    let is_current = source::read(&hash_file).is_ok_and(|old| old == stamp)
        && paths.iter().all(|path| path.is_file());
    let mut places = Places::new(root);
    let texts: Result<Vec<_>> = if is_current && !afresh {
        paths.iter().map(|path| places.update(&source::read(path)?)).collect()
    } else {
        let builder = module.builder(root).target_dir(root.join("target/nvptx"));
        Shipped::compile(&builder)?.iter().map(|text| tokens::name(text, &mut places)).collect()
    };
    Ok(paths.into_iter().zip(texts?).chain([(hash_file, stamp)]).collect())
}

/// The versions and features of other people's crates that are compiled into the module.
///
/// The build script of `warpsync` does not compare these: a user's newer ones disable nothing.
fn dependencies(root: &Path, module: &Shipped) -> Result<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--target=nvptx64-nvidia-cuda", "--edges=normal,no-proc-macro"]);
    tree.args(["--prefix=none", "--format={p} [{f}]"]).current_dir(root.join(module.folder));
    let output = tree.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout)?;
    // Those in brackets are ours, with their folders, or repeats.
    Ok(Vec::from_iter(tree.lines().filter(|line| !line.contains('('))).join(", "))
}
