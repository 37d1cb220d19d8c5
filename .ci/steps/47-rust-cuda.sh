# What can be checked of the Rust-CUDA back end with no Rust-CUDA.
. .ci/reuse.sh

echo "== libnvvm knows the back end's intrinsics, and not those of the other"
known() { python3 .ci/known_intrinsics.py "$WARPSYNC_CUDA/nvvm/lib64/libnvvm.so" "$@"; }
known kernels/src/arch/{nvvm,ptx}/*.rs
printf '#[link_name = "llvm.nvvm.activemask"]\nfn active_mask() -> u32;\n' >"$work/unknown.rs"
must_fail "does not know llvm.nvvm.activemask" known "$work/unknown.rs"

echo "== The call, the back end, the shipped kernels and the example are free of warnings"
export PATH=$WARPSYNC_TOOLCHAIN/bin:$PATH RUSTC_BOOTSTRAP=1
# The patch would change the lock file.
cp Cargo.lock "$work"
declared=(-Zlockfile-path --config "resolver.lockfile-path='$work/Cargo.lock'")
for crate in cuda_builder cuda_std; do
    declared+=(--config "patch.crates-io.$crate.path='$checkout/.ci/declarations/$crate'")
done
cargo clippy --quiet --target-dir target/gpu-lint "${declared[@]}" --package warpsync-build --features rust-cuda -- -D warnings
# lint ARCH: with the flags by which cuda_builder is known. They repeat `no_std`.
lint() {
    RUSTFLAGS="-Zcodegen-backend=dummy -Zcrate-attr=feature(register_tool) \
        -Zcrate-attr=register_tool(nvvm_internal) -Zcrate-attr=no_std -Cllvm-args=-arch=compute_$1" \
        cargo clippy --quiet -Zbuild-std=core --target nvptx64-nvidia-cuda --target-dir target/gpu-lint \
        "${declared[@]}" --package warpsync-cases --package warpsync-shipped --package warpsync-rust-cuda-example-kernels \
        --features ops,export,rust-cuda -- -D warnings -A unused_attributes -A clippy::duplicated_attributes
}
WARPSYNC_RUST_CUDA_FLAGS=given lint 75

echo "== A build that lacks our call, or is for too old a GPU, is refused"
must_fail 'warpsync_build::rust_cuda::build(builder)' lint 75
WARPSYNC_RUST_CUDA_FLAGS=given must_fail 'NvvmArch::Compute75' lint 70
