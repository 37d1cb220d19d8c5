//! Compiles the example kernels, and lists the manual's pages for their snippets to be tested.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    warpsync_build::Builder::new("kernels").enabled(cfg!(feature = "gpu")).embed();

    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let root = folder("CARGO_MANIFEST_DIR").join("..");
    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.is_file() && page.extension().is_some_and(|end| end == "md"));
    println!("cargo::rerun-if-changed=../docs");
    let modules: String = pages.iter().map(|page| documented_module(page)).collect();
    fs::write(folder("OUT_DIR").join("manual.rs"), modules)
}

fn documented_module(page: &Path) -> String {
    let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("#[doc = include_str!({page:?})]\nmod page_{name} {{}}\n")
}
