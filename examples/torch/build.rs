//! Compiles the kernels for the Python module.

fn main() {
    warpsync_build::Builder::new("kernels").enabled(cfg!(feature = "python")).embed();
}
