# The README's other command, likewise.
unset WARPSYNC_TOOLCHAIN WARPSYNC_CUDA CUDA_LIBRARY_PATH LD_LIBRARY_PATH
cargo run --release
