//! Compiles the kernels. They have nothing that differs between the images.

#[cfg(feature = "rust-cuda")]
#[path = "../../common/rust_cuda.rs"]
mod rust_cuda;

fn main() {
    #[cfg(feature = "rust-cuda")]
    rust_cuda::embed("kernels", "warpsync_ptx", &[75]);
    #[cfg(not(feature = "rust-cuda"))]
    warpsync_build::Builder::new("kernels").line_info(false).enabled(cfg!(feature = "ptx")).embed();
}
