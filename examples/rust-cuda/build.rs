//! Compiles the kernels with `cuda_builder`.

fn main() -> Result<(), warpsync_build::Error> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "rust-cuda")]
    {
        use warpsync_build::rust_cuda::{self, cuda_builder::CudaBuilder};

        let ptx = rust_cuda::build(CudaBuilder::new("kernels"))?;
        println!("cargo::rustc-env=KERNELS={}", ptx.display());
    }
    Ok(())
}
