//! Compiles the kernels, with their lines.

#[cfg(feature = "rust-cuda")]
#[path = "../common/rust_cuda.rs"]
mod rust_cuda;

fn main() {
    cfg_select! {
        feature = "rust-cuda" => {
            let lines = warpsync_build::rust_cuda::cuda_builder::DebugInfo::LineTables;
            rust_cuda::embed_with(lines, "kernels".as_ref(), "warpsync_ptx", &[75, 80]);
        }
        _ => warpsync_build::Builder::new("kernels").targets(&[75, 80]).embed(),
    }
}
