//! The PTX that warpsync itself ships in `ptx/`. Only its own build uses this.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{
    Builder, Error, Image, cuda_enabled, default_target_dir, out_dir, read, toolchain, write,
    write_includes,
};

/// The modules, each a feature of `warpsync-kernels`, and the targets that each is shipped for.
const MODULES: [(&str, &[u32]); 3] =
    [("cases", &[75, 80]), ("ops", &[75, 80]), ("export", &[75, 80])];
const SOURCES: [&str; 3] = ["kernels", "macros", "builder"];
const FAULT_RECORD: &str = ".global .align 8 .b8 warpsync_fault_record";
const HASH_FILE: &str = "ptx/source.hash";

/// Compiles every module into `ptx/`, and records the hash of the source beside them.
pub fn regenerate(root: &Path, target_dir: &Path) -> Result<(), Error> {
    let hash = source_hash(root)?;
    for (module, targets) in MODULES {
        for image in compile(root, module, targets, target_dir)? {
            write(&committed_path(root, module, image.target), &image.ptx)?;
        }
    }
    write(&root.join(HASH_FILE), &hash)
}

/// For the build script: writes `<module>.rs` to `OUT_DIR` for each module.
///
/// Stale PTX is never embedded. A `cuda` build compiles it afresh; any other goes without.
pub fn embed(root: &Path) -> Result<(), Error> {
    println!("cargo::rerun-if-changed=ptx");
    // A package has no sibling folders, and pins its siblings exactly instead.
    let mut current = true;
    if root.join("kernels").is_dir() {
        println!("cargo::rerun-if-env-changed={}", toolchain::VARIABLE);
        for folder in SOURCES {
            println!("cargo::rerun-if-changed={folder}");
        }
        let hash = source_hash(root)?;
        current = read(&root.join(HASH_FILE)).is_ok_and(|recorded| recorded.trim() == hash.trim());
    }
    for (module, targets) in MODULES {
        let images = if current {
            targets
                .iter()
                .map(|&target| committed(root, module, target))
                .collect::<Result<_, _>>()?
        } else if cuda_enabled() {
            compile(root, module, targets, &default_target_dir(&out_dir()?))?
        } else {
            Vec::new()
        };
        write_includes(module, &images)?;
    }
    Ok(())
}

fn compile(
    root: &Path,
    module: &str,
    targets: &[u32],
    target_dir: &Path,
) -> Result<Vec<Image>, Error> {
    let builder = Builder::new(root.join("kernels")).feature(module).targets(targets);
    let mut images = builder.target_dir(target_dir).build()?;
    if module == "export" {
        // It may be linked with a user's Rust PTX, which defines the same variable.
        for image in &mut images {
            image.ptx = image
                .ptx
                .replace(&format!(".visible {FAULT_RECORD}"), &format!(".weak {FAULT_RECORD}"));
        }
    }
    Ok(images)
}

fn committed_path(root: &Path, module: &str, target: u32) -> PathBuf {
    root.join(format!("ptx/{module}-sm{target}.ptx"))
}

fn committed(root: &Path, module: &str, target: u32) -> Result<Image, Error> {
    Ok(Image { target, ptx: read(&committed_path(root, module, target))?, inputs: Vec::new() })
}

/// FNV-1a over the names and contents of the source files, whatever their line endings.
fn source_hash(root: &Path) -> Result<String, Error> {
    let mut files = Vec::new();
    for folder in SOURCES {
        list_sources(root, folder, &mut files)?;
    }
    files.sort();
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for name in files {
        let text = read(&root.join(&name))?;
        for byte in name.bytes().chain([0]).chain(text.bytes()).filter(|&byte| byte != b'\r') {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
    Ok(format!("{hash:016x}\n"))
}

fn list_sources(root: &Path, folder: &str, files: &mut Vec<String>) -> Result<(), Error> {
    let path = root.join(folder);
    for entry in fs::read_dir(&path).map_err(Error::io(&path))? {
        let entry = entry.map_err(Error::io(&path))?;
        let name = format!("{folder}/{}", entry.file_name().to_string_lossy());
        if entry.path().is_dir() && entry.file_name() != "target" {
            list_sources(root, &name, files)?;
        } else if [".rs", ".toml", ".ll"].iter().any(|ending| name.ends_with(ending)) {
            files.push(name);
        }
    }
    Ok(())
}
