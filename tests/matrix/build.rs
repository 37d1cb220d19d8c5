//! Compiles both kernel crates for each image.

#[cfg(feature = "rust-cuda")]
#[path = "../common/rust_cuda.rs"]
mod rust_cuda;

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-check-cfg=cfg(slice)");
    println!("cargo::rerun-if-env-changed=WARPSYNC_MATRIX");
    if env::var_os("WARPSYNC_MATRIX").is_some() {
        println!("cargo::rustc-cfg=slice");
    }
    if cfg!(feature = "ptx") {
        compile()?;
    }
    Ok(())
}

#[cfg(not(feature = "rust-cuda"))]
fn compile() -> Result<(), Box<dyn Error>> {
    let builder = |folder| warpsync_build::Builder::new(folder).targets(&[75, 80]).line_info(false);
    println!("cargo::rerun-if-changed=known");
    for image in builder("known").build()? {
        let file = format!("{}/known-sm{}.ptx", env::var("OUT_DIR")?, image.target);
        std::fs::write(file, image.ptx)?;
    }
    builder("kernels").targets(&[75, 80, 90]).enabled(true).embed();
    Ok(())
}

#[cfg(feature = "rust-cuda")]
fn compile() -> Result<(), Box<dyn Error>> {
    rust_cuda::embed("known", "known", &[75, 80]);
    rust_cuda::embed("kernels", "warpsync_ptx", &[75, 80, 90]);
    Ok(())
}
