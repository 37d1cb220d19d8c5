//! One run of cargo for one GPU generation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::toolchain::{self, Toolchain};
use crate::{Builder, Error, Image, bounds, read, write};

const TRIPLE: &str = "nvptx64-nvidia-cuda";

const FLAGS: [&str; 4] = [
    "-Zunstable-options",
    "-Clinker-flavor=llbc",
    // Jump threading copies a barrier or ballot into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
    // As CUDA C++ does. A pointer that crosses a call loses its address space.
    "-Cllvm-args=-inline-threshold=100000",
];

/// Overrides the user's release profile, which is written for the host.
const PROFILE: [(&str, &str); 7] = [
    ("OPT_LEVEL", "3"),
    ("LTO", "fat"),
    ("CODEGEN_UNITS", "1"),
    ("DEBUG", "false"),
    ("INCREMENTAL", "false"),
    ("PANIC", "abort"),
    ("STRIP", "false"),
];

pub fn compile(
    builder: &Builder,
    toolchain: &Toolchain,
    target_dir: &Path,
    target: u32,
) -> Result<Image, Error> {
    let isa = match target {
        75 | 80 => 70,
        86 | 89 | 90 => 78,
        _ => return Err(Error::UnsupportedTarget(target)),
    };
    let manifest = builder.path.join("Cargo.toml");
    if !manifest.is_file() {
        return Err(Error::NoCrate(manifest));
    }
    // A folder per target, since the flags differ. Two builds of one folder take turns.
    let target_dir = target_dir.join(format!("sm{target}"));
    let target_dir = std::path::absolute(&target_dir).map_err(Error::io(&target_dir))?;
    fs::create_dir_all(&target_dir).map_err(Error::io(&target_dir))?;
    let lock = target_dir.join("warpsync.lock");
    let turn = fs::File::create(&lock).map_err(Error::io(&lock))?;
    turn.lock().map_err(Error::io(&lock))?;
    let helper = target_dir.join("shared_pointer.ll");
    write(&helper, include_str!("shared_pointer.ll"))?;

    let mut flags: Vec<String> = FLAGS.map(String::from).into();
    flags.push(format!("-Ctarget-cpu=sm_{target}"));
    flags.push(format!("-Ctarget-feature=+ptx{isa}"));
    // Panic locations must not depend on where the toolchain is installed.
    flags.push(format!("--remap-path-prefix={}=library", toolchain.library.display()));

    let mut cargo = toolchain::command(&toolchain.cargo);
    // What the outer build set for itself, clippy's wrapper included, does not apply here.
    for name in ["RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_TARGET"] {
        cargo.env_remove(name);
    }
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_FEATURE_") || name.starts_with("CARGO_CFG_")
        }) {
            cargo.env_remove(name);
        }
    }
    let mut link_helper = OsString::from("-Clink-arg=");
    link_helper.push(&helper);
    cargo
        .envs(PROFILE.map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value)))
        .env("RUSTC", &toolchain.rustc)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .args(["rustc", "--release", "--lib", "--crate-type=cdylib", "-Zbuild-std=core"])
        .args(["--message-format=json-render-diagnostics", "--target", TRIPLE])
        .args(["--features", &builder.features.join(",")])
        .arg("--manifest-path")
        .arg(&manifest)
        .arg("--target-dir")
        .arg(&target_dir)
        .arg("--")
        .arg(link_helper);
    let output = cargo.output().map_err(Error::io(&toolchain.cargo))?;
    let artifacts: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
    let file = artifacts
        .iter()
        .filter_map(|artifact| artifact["filenames"].as_array())
        .flatten()
        .filter_map(Value::as_str)
        .rfind(|file| file.ends_with(".ptx"));
    let Some(file) = file.map(Path::new).filter(|_| output.status.success()) else {
        return Err(Error::Compile(String::from_utf8_lossy(&output.stderr).into()));
    };

    let mut inputs = dependencies(&read(&file.with_extension("d"))?);
    inputs.extend(
        artifacts
            .iter()
            .filter_map(|artifact| artifact["manifest_path"].as_str())
            .map(PathBuf::from),
    );
    inputs
        .retain(|input| !input.starts_with(&toolchain.library) && !input.starts_with(&target_dir));
    inputs.sort();
    inputs.dedup();
    Ok(Image { target, ptx: bounds::apply(&read(file)?), inputs })
}

/// The prerequisites in cargo's dep-info file, where a space in a path is written `\ `.
fn dependencies(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\ ", "\0");
    rule.split_whitespace().skip(1).map(|path| path.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn dependencies_may_have_spaces() {
        let found = super::dependencies("/my\\ work/a.ptx: /my\\ work/lib.rs /b.rs\n");
        assert_eq!(found, [Path::new("/my work/lib.rs"), Path::new("/b.rs")]);
    }
}
