//! Compiles both kernel crates for each image.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use warpsync_build::Builder;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-check-cfg=cfg(slice)");
    println!("cargo::rerun-if-env-changed=WARPSYNC_MATRIX");
    if env::var_os("WARPSYNC_MATRIX").is_some() {
        println!("cargo::rustc-cfg=slice");
    }
    if cfg!(feature = "ptx") {
        let builder = |folder| Builder::new(folder).targets(&[75, 80]).line_info(false);
        println!("cargo::rerun-if-changed=known");
        for image in builder("known").build()? {
            let file = format!("known-sm{}.ptx", image.target);
            fs::write(Path::new(&env::var("OUT_DIR")?).join(file), image.ptx)?;
        }
        builder("kernels").targets(&[75, 80, 90]).enabled(true).embed();
    }
    Ok(())
}
