//! Compiles the shipped modules with Rust-CUDA.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use warpsync_build::rust_cuda::build;
use warpsync_build::rust_cuda::cuda_builder::CudaBuilder;

use crate::modules::Shipped;
use crate::source;

/// The module's text for each target that is shipped.
pub fn compile(module: &Shipped, root: &Path, out: &Path) -> Result<Vec<String>> {
    let advice = "take warpsync from a checkout or from git, as Rust-CUDA itself is";
    ensure!(
        root.join("kernels").is_dir(),
        "the `rust-cuda` feature needs the whole source: {advice}"
    );
    let text = |target| {
        // A crate for each target, or cargo would compile it again whenever the target changes.
        let name = format!("warpsync-{}-sm{target}", module.name);
        let folder = out.join(&name);
        write_crate(&folder, &name, module, root)?;
        let arch = format!("compute_{target}").parse().map_err(|error| anyhow!("{error}"))?;
        let builder = CudaBuilder::new(folder).arch(arch);
        let text = source::read(&build(builder.copy_to(module.file(out, target)))?)?;
        Ok(text + &warpsync_module::identity::one_sided_mark(Shipped::selectors()))
    };
    module.targets.iter().copied().map(text).collect()
}

/// `cuda_builder` needs a `cdylib`, and runs cargo in its folder. This one is below the user's own,
/// so cargo finds the `.cargo/config.toml` that brings Rust-CUDA's source.
fn write_crate(at: &Path, name: &str, module: &Shipped, root: &Path) -> Result<()> {
    let (kernels, shipped) = (root.join("kernels"), root.join(module.folder));
    let (package, features) = (
        if module.feature.is_some() { "warpsync-shipped" } else { "warpsync-cases" },
        Vec::from_iter(module.feature.into_iter().chain(["rust-cuda"])),
    );
    let manifest = format!(
        "[package]\nname = {name:?}\nedition = \"2024\"\n\n\
         [lib]\npath = \"lib.rs\"\ncrate-type = [\"cdylib\"]\n\n\
         [dependencies]\nwarpsync-kernels.path = {kernels:?}\n\
         shipped = {{ package = {package:?}, path = {shipped:?}, features = {features:?} }}\n\n\
         [workspace]\n"
    );
    fs::create_dir_all(at)?;
    write_if_new(&at.join("Cargo.toml"), &manifest)?;
    write_if_new(&at.join("lib.rs"), "extern crate shipped;\n")?;
    // The user's versions hold here too. Cargo prunes the copy, so a second one shows a change.
    let mut locks = at.ancestors().skip(1).map(|above| above.join("Cargo.lock"));
    let lock = locks.find(|lock| lock.is_file()).context(
        "the `rust-cuda` feature needs the target folder to lie below your Cargo.lock and \
         .cargo/config.toml: unset CARGO_TARGET_DIR",
    )?;
    println!("cargo::rerun-if-changed={}", lock.display());
    if write_if_new(&at.join("whole.lock"), &source::read(&lock)?)? {
        fs::copy(lock, at.join("Cargo.lock"))?;
    }
    Ok(())
}

/// `cuda_builder` watches the folder, so each write makes the next build run this script again.
fn write_if_new(path: &Path, text: &str) -> Result<bool> {
    let is_new = !fs::read_to_string(path).is_ok_and(|old| old == text);
    if is_new {
        fs::write(path, text)?;
    }
    Ok(is_new)
}
