//! Compiles the kernels for the interpreter, and for a GPU if one is to run them.

fn main() {
    let targets: &[u32] = if cfg!(feature = "cuda") { &[75, 80] } else { &[75] };
    let builder = warpsync_build::Builder::new("kernels").targets(targets);
    builder.enabled(cfg!(feature = "ptx")).embed();
}
