//! Compiles `core` for the GPU, once for all targets and kernel crates.
//!
//! Cargo's `-Zbuild-std` would first fetch all that `std` depends on, which fails offline and after
//! `cargo vendor`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::files::{take_turn, write};
use crate::releases::SYSROOT_CRATES as CRATES;
use crate::toolchain::{Toolchain, answer};
use crate::{Error, Target, cargo};

/// The folder to give rustc as `--sysroot`.
pub fn prepare(toolchain: &Toolchain, target_dir: &Path) -> Result<PathBuf, Error> {
    let (commit, flags) = (&toolchain.commit, cargo::flags(Target::OLDEST));
    let mut hasher = DefaultHasher::new();
    (commit, &flags, CRATES).hash(&mut hasher);
    let root = target_dir.join(format!("sysroot-{:016x}", hasher.finish()));
    let libraries = root.join("lib/rustlib").join(cargo::TRIPLE).join("lib");
    let _turn = take_turn(&libraries)?;
    let complete = root.join("complete");
    if complete.exists() {
        return Ok(root);
    }
    // The names that these files have in any other build, so that the PTX holds no path of this machine.
    let remap =
        format!("--remap-path-prefix={}=/rustc/{commit}/library", toolchain.library.display());
    for (name, file, settings) in CRATES {
        let mut rustc = toolchain.rustc();
        rustc.args([
            "--crate-name",
            name,
            "--crate-type=rlib",
            "--edition=2024",
            "--cap-lints=allow",
        ]);
        rustc
            .args(["--target", cargo::TRIPLE, "-Zforce-unstable-if-unmarked", &remap])
            .args(&flags);
        rustc.args(settings.iter().flat_map(|setting| ["--cfg", setting]));
        rustc.arg("--sysroot").arg(&root).arg("--out-dir").arg(&libraries);
        answer(rustc.arg(toolchain.library.join(file)))?;
    }
    write(&complete, "").map(|()| root)
}
