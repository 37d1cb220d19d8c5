# The README's two commands, as a user with no GPU toolchain and no CUDA runs them.
unset WARPSYNC_TOOLCHAIN WARPSYNC_CUDA CUDA_LIBRARY_PATH LD_LIBRARY_PATH
cargo test
cargo run --release
