//! Compiles the Rust kernels to PTX, and every `peers/*.cu` to a library with nvcc.

mod modules;
#[cfg(feature = "rust-cuda")]
mod rust_cuda;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    warpsync_build::Builder::new("kernels").targets(&[80, 90]).embed();
    if env::var_os("CARGO_FEATURE_CUDA").is_none() {
        return;
    }
    println!("cargo::rerun-if-changed=peers");
    println!("cargo::rerun-if-env-changed=WARPSYNC_CUDA");
    println!("cargo::rerun-if-env-changed=WARPSYNC_CCCL");
    println!("cargo::rerun-if-env-changed=WARPSYNC_BENCH_ARCH");
    let cuda = PathBuf::from(env::var_os("WARPSYNC_CUDA").unwrap_or("/usr/local/cuda".into()));
    let arch = env::var("WARPSYNC_BENCH_ARCH").unwrap_or("sm_90".into());
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));

    assemble_matrix(&cuda, &arch, &out);
    #[cfg(feature = "rust-cuda")]
    rust_cuda::compile_all(&cuda, &arch, &out);
    let folders = ["peers", "peers/matrix"].map(|at| fs::read_dir(at).expect("bench/peers exists"));
    for entry in folders.into_iter().flatten() {
        let source = entry.expect("bench/peers is readable").path();
        let Some(name) = source.file_name().and_then(|name| name.to_str()?.strip_suffix(".cu"))
        else {
            continue;
        };
        let library = format!("peer_{name}_{arch}");
        let kind = ["-lib", "-Xcompiler", "-fPIC"];
        compile(&cuda, &arch, &kind, &source, &out.join(format!("lib{library}.a")));
        println!("cargo::rustc-link-lib=static={library}");
    }
    modules::compile_all(&cuda, &arch, &out);
    for folder in [out, cuda.join("lib64"), cuda.join("targets/x86_64-linux/lib")] {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    println!("cargo::rustc-link-lib=static=cudart_static");
    println!("cargo::rustc-link-lib=stdc++");
}

/// Compiles `matrix/` for each target, and on to the card's own code, as the peers are. The driver
/// would take longer over its hundreds of kernels than the benchmark does.
fn assemble_matrix(cuda: &Path, arch: &str, out: &Path) {
    let builder = warpsync_build::Builder::new("matrix").line_info(false);
    let whole = builder.clone().targets(&[80]).feature("whole");
    for builder in [builder.targets(&[75]), whole] {
        let image = builder.build().unwrap_or_else(|error| panic!("{error}")).remove(0);
        for input in &image.inputs {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        let ptx = out.join(format!("matrix-sm{}.ptx", image.target));
        if !fs::read_to_string(&ptx).is_ok_and(|old| old == image.ptx) {
            fs::write(&ptx, image.ptx).expect("OUT_DIR is writable");
        }
        compile(cuda, arch, &["-cubin"], &ptx, &ptx.with_extension("cubin"));
    }
}

fn compile(cuda: &Path, arch: &str, kind: &[&str], source: &Path, library: &Path) {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    // CUB takes a minute to compile, and this script reruns for every edit of a Rust kernel.
    if modified(library) > modified(source) {
        return;
    }
    let nvcc = cuda.join("bin/nvcc");
    let cccl = env::var("WARPSYNC_CCCL").expect("`scripts/toolchain.sh` sets WARPSYNC_CCCL");
    let status = Command::new(&nvcc)
        .args(kind)
        .args(["-I", &cccl])
        .args(["-O3", "-std=c++17", "-arch", arch, "-o"])
        .args([library, source])
        .status();
    match status {
        Ok(status) => assert!(status.success(), "nvcc failed on {}", source.display()),
        Err(error) => {
            panic!("cannot run {}: {error}. Set WARPSYNC_CUDA to the CUDA root", nvcc.display())
        }
    }
}
