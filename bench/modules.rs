//! The part of the build script that compiles the peers whose kernels are launched by name.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Compiles each `modules/NAME.cu` and `linked/from_cpp.cu`, and puts its path in `PEERS_NAME`.
pub fn compile_all(cuda: &Path, arch: &str, out: &Path) {
    for entry in fs::read_dir("peers/modules").expect("bench/peers/modules exists") {
        let source = entry.expect("bench/peers/modules is readable").path();
        if source.extension().is_some_and(|extension| extension == "cu") {
            compile(cuda, arch, &["-cubin"], &source, out);
        }
    }
    // The build script of `warpsync` prints the inline header.
    let include = format!("-I{}", env::var("DEP_WARPSYNC_INCLUDE").expect("warpsync sets it"));
    let kind = ["-ptx", "-rdc=true", "-I../host/generated", &include];
    compile(cuda, arch, &kind, "peers/linked/from_cpp.cu".as_ref(), out);
}

fn compile(cuda: &Path, arch: &str, kind: &[&str], source: &Path, out: &Path) {
    let name = source.file_stem().expect("a source has a name").display();
    let (module, rule) = (out.join(format!("{name}_{arch}")), out.join(format!("{name}_{arch}.d")));
    println!("cargo::rustc-env=PEERS_{name}={}", module.display());
    if is_current(&module, &rule) {
        return;
    }
    let mut nvcc = Command::new(cuda.join("bin/nvcc"));
    nvcc.args(kind).args(["-O3", "-std=c++17", "-arch", arch, "-MMD", "-MF"]).arg(rule);
    let status = nvcc.arg("-o").arg(module).arg(source).status();
    assert!(status.is_ok_and(|it| it.success()), "nvcc failed on {}", source.display());
}

/// Whether the module is newer than all that nvcc read, which it lists in a rule for `make`.
fn is_current(module: &Path, rule: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let is_older =
        |input: &str| modified(input.as_ref()).is_some_and(|it| Some(it) < modified(module));
    let Ok(rule) = fs::read_to_string(rule) else { return false };
    let inputs = rule.split_once(" : ").map_or("", |(_, inputs)| inputs);
    inputs
        .split('\n')
        .map(|line| line.trim_matches([' ', '\\']))
        .filter(|it| !it.is_empty())
        .all(is_older)
}
