//! Embeds the shipped PTX: writes `<module>.rs` to `OUT_DIR` for each module.
//!
//! Stale PTX is never embedded. A `cuda` build compiles it afresh; any other goes without.
//! A `rust-cuda` build always compiles it, with that compiler.

mod inline_header;
mod modules;
#[cfg(feature = "rust-cuda")]
mod rust_cuda;
mod source;
mod unpack;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use modules::{MODULES, TARGETS};

fn main() -> Result<()> {
    let (root, out) = (folder("CARGO_MANIFEST_DIR")?, folder("OUT_DIR")?);
    println!("cargo::rerun-if-changed=ptx");
    let is_current = is_current(&root)?;
    let mut places = source::Places::new(
        folder("DEP_WARPSYNC_KERNELS_SOURCE")?,
        folder("DEP_WARPSYNC_SHIPPED_SOURCE")?,
    );
    for module in MODULES {
        let by_rust_cuda = cfg_select! {
            feature = "rust-cuda" => Some(rust_cuda::compile(module, &out)?),
            _ => None,
        };
        let texts = if let Some(texts) = by_rust_cuda {
            texts
        } else if is_current {
            let packed = source::read(&modules::packed_path(&root, module))?;
            let texts = TARGETS.iter().map(|&target| unpack::unpack(&packed, target, &mut places));
            texts.collect::<Result<_>>()?
        } else if cfg!(feature = "cuda") {
            modules::compile(modules::builder(&root), module)?
        } else {
            Vec::new()
        };
        if module == "export" {
            let header = texts.first().map(|ptx| inline_header::print(&root, ptx)).transpose()?;
            fs::write(out.join("warpsync_inline.hpp"), header.unwrap_or_default())?;
            println!("cargo::metadata=include={}", out.display());
        }
        let mut rows = String::new();
        for (target, text) in TARGETS.iter().zip(texts) {
            let file = modules::file_name(module, *target);
            fs::write(out.join(&file), text)?;
            rows += &format!("({target}, include_str!({file:?})),");
        }
        fs::write(out.join(format!("{module}.rs")), format!("[{rows}]"))?;
    }
    Ok(())
}

fn is_current(root: &Path) -> Result<bool> {
    // A package has no sibling folders, and pins its siblings exactly instead.
    if !root.join("kernels").is_dir() {
        return Ok(true);
    }
    println!("cargo::rerun-if-env-changed=WARPSYNC_TOOLCHAIN");
    for folder in source::CRATES {
        println!("cargo::rerun-if-changed={folder}");
    }
    let recorded = fs::read_to_string(root.join(source::HASH_FILE)).unwrap_or_default();
    Ok(recorded.trim() == source::hash(root)?)
}

fn folder(variable: &str) -> Result<PathBuf> {
    env::var_os(variable).map(PathBuf::from).with_context(|| format!("{variable} is not set"))
}
