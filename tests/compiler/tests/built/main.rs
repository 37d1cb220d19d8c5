//! What the builder makes of small kernel crates, each written for one test.
//!
//! It needs a toolchain that compiles for the GPU, and ptxas: see `scripts/toolchain.sh`.

#[path = "../common/mod.rs"]
mod common;
mod header;
mod hopper;
mod identity;
mod lines;
mod mistakes;
mod overlap;
mod panics;
mod refusals;
mod rewrites;
mod undone;
mod unusual;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use warpsync::Ptx;
use warpsync_build::Builder;

use common::{instructions, parse, strings};

/// One line, so that line `n` of a test's source is line `n + 1` of its crate.
const PREAMBLE: &str = "#![no_std] #![feature(asm_experimental_arch, core_intrinsics)] \
                        #![allow(warnings)] use warpsync_kernels::*; panic_handler!();\n";

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("built").join(name)
}

/// Writes a kernel crate. No two tests may use one name. Its `rust-version` is newer than any toolchain.
fn builder(name: &str, source: &str) -> Builder {
    let (folder, checkout) = (scratch(name), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let library = checkout.join("kernels");
    let manifest = format!(
        "package = {{ name = {name:?}, edition = '2024', rust-version = '1.999' }}\n\
         features.large = []\n\
         dependencies.warpsync-kernels.path = {library:?}\nworkspace = {{}}\n"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/lib.rs"), [PREAMBLE, source].concat()).unwrap();
    Builder::new(folder).target_dir(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("nvptx"))
}

#[track_caller]
fn ptx(builder: &Builder) -> String {
    match builder.build() {
        Ok(mut images) => images.remove(0).ptx,
        Err(error) => panic!("{error}"),
    }
}

/// What ptxas says of a module that it accepts, and the machine code.
#[track_caller]
fn assemble(name: &str, ptx: &str, target: u32) -> (String, Vec<u8>) {
    let cuda =
        PathBuf::from(env::var_os("WARPSYNC_CUDA").expect("WARPSYNC_CUDA names a CUDA root"));
    let (input, cubin) = (scratch(name).join("module.ptx"), scratch(name).join("module.cubin"));
    fs::write(&input, ptx).unwrap();
    let run = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output
    };
    let (ptxas, arch) = (cuda.join("bin/ptxas"), format!("-arch=sm_{target}"));
    let log = run(Command::new(ptxas).args(["-v", &arch, "-o"]).args([&cubin, &input])).stderr;
    let code = run(Command::new(cuda.join("bin/nvdisasm")).arg("--print-code").arg(&cubin)).stdout;
    (String::from_utf8(log).unwrap(), code)
}

fn leaked(text: String) -> Ptx {
    Ptx::new(vec![(75, &*text.leak())].leak())
}
