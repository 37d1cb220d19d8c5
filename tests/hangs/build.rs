//! Compiles the kernels, with their lines.

#[cfg(feature = "rust-cuda")]
#[path = "../common/rust_cuda.rs"]
mod rust_cuda;

fn main() {
    cfg_select! {
        feature = "rust-cuda" => rust_cuda::embed("kernels", "warpsync_ptx", &[75, 80]),
        _ => warpsync_build::Builder::new("kernels").targets(&[75, 80]).embed(),
    }
}
