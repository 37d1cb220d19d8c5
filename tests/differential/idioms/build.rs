//! Compiles the kernels. They have nothing that differs between the images.

fn main() {
    warpsync_build::Builder::new("kernels").line_info(false).enabled(cfg!(feature = "ptx")).embed();
}
