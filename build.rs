//! Embeds the shipped PTX: writes `<module>.rs` to `OUT_DIR` for each module.
//!
//! Stale PTX is never embedded. A `cuda` build compiles it afresh; any other goes without, and warns.
//! A `rust-cuda` build always compiles it, with that compiler.

#[path = "host/embed/inline_header.rs"]
mod inline_header;
#[path = "host/embed/modules.rs"]
mod modules;
#[path = "host/embed/places.rs"]
mod places;
#[cfg(feature = "rust-cuda")]
#[path = "host/embed/rust_cuda.rs"]
mod rust_cuda;
#[path = "host/embed/source.rs"]
mod source;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use modules::{GENERATED, MODULES, Shipped};

fn main() -> Result<()> {
    let (root, out) = (folder("CARGO_MANIFEST_DIR")?, folder("OUT_DIR")?);
    println!("cargo::rerun-if-changed={GENERATED}");
    for module in MODULES.iter().filter(|it| it.name != "cases" || cfg!(feature = "verify")) {
        let texts = cfg_select! {
            feature = "rust-cuda" => rust_cuda::compile(module, &root, &out)?,
            _ => texts(module, &root)?,
        };
        if module.name == "export" {
            let header = texts.first().map(|ptx| inline_header::print(&root, ptx)).transpose()?;
            fs::write(out.join("warpsync_inline.hpp"), header.unwrap_or_default())?;
            println!("cargo::metadata=include={}", out.display());
        }
        let mut rows = String::new();
        for (&target, text) in module.targets.iter().zip(texts) {
            fs::write(module.file(&out, target), text)?;
            rows += &format!("({target}, include_str!({:?})),", module.file("".as_ref(), target));
        }
        fs::write(out.join(module.name).with_extension("rs"), format!("[{rows}]"))?;
    }
    Ok(())
}

/// The module's text for each target that is shipped, or for none.
#[cfg_attr(feature = "rust-cuda", expect(dead_code, reason = "that compiler makes its own"))]
fn texts(module: &Shipped, root: &Path) -> Result<Vec<String>> {
    let committed =
        module.targets.iter().map(|&sm| source::read(&module.file(&root.join(GENERATED), sm)));
    // A package has no sibling folders, and pins its siblings exactly instead.
    if !root.join("kernels").is_dir() {
        return committed.collect();
    }
    let files = source::files(root, module)?;
    for file in &files {
        println!("cargo::rerun-if-changed={}", file.strip_prefix(root)?.display());
    }
    let recorded = fs::read_to_string(source::hash_file(root, module)).unwrap_or_default();
    if recorded.lines().next() == Some(&source::hash(&files)?) {
        let mut places = places::Places::new(root);
        return committed.map(|text| places.update(&text?)).collect();
    }
    let name = module.name;
    let outcome = if cfg!(feature = "cuda") { "is compiled afresh" } else { "is left out" };
    println!(
        "cargo::warning=the committed PTX of `{name}` is older than its source, so it {outcome}: \
         run `cargo run -p warpsync-regenerate`"
    );
    println!("cargo::rerun-if-env-changed=WARPSYNC_TOOLCHAIN");
    if cfg!(feature = "cuda") { Shipped::compile(&module.builder(root)) } else { Ok(Vec::new()) }
}

fn folder(variable: &str) -> Result<PathBuf> {
    env::var_os(variable).map(PathBuf::from).with_context(|| format!("{variable} is not set"))
}
