# Kernel code as the GPU sees it: free of warnings, and refused without the builder's flags.
export PATH=$WARPSYNC_TOOLCHAIN/bin:$PATH RUSTC_BOOTSTRAP=1
gpu=(--locked -Zbuild-std=core --target nvptx64-nvidia-cuda --target-dir target/gpu-lint)
no_jump_threading=-Zmir-enable-passes=-JumpThreading

for target in sm_75 sm_80 sm_90; do
    export RUSTFLAGS="$no_jump_threading -Ctarget-cpu=$target"
    cargo check "${gpu[@]}" --package warpsync-kernels
    cargo clippy "${gpu[@]}" --package warpsync-kernels --package warpsync-cases --package warpsync-shipped --features ops,export -- -D warnings
done
for crate in {bench,examples,examples/torch}/kernels tests/compiler; do
    cargo clippy "${gpu[@]}" --manifest-path "$crate/Cargo.toml" -- -D warnings
done
cargo clippy "${gpu[@]}" --package warpsync-bench-matrix --features whole -- -D warnings

for RUSTFLAGS in -Ctarget-cpu=sm_75 "$no_jump_threading -Ctarget-cpu=sm_70"; do
    if log=$(cargo check "${gpu[@]}" --package warpsync-kernels 2>&1); then
        echo "error: the kernels compiled with only $RUSTFLAGS" >&2
        exit 1
    fi
    grep -E -e "^error.*\`$no_jump_threading\`.*-Ctarget-cpu=sm_75" <<<"$log" || { echo "$log"; exit 1; }
done
