//! Compiles the kernels, with their lines.

fn main() {
    warpsync_build::Builder::new("kernels").targets(&[75, 80]).embed();
}
