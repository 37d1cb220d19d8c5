# The README's test command, as a user with no GPU toolchain and no CUDA runs it.
unset WARPSYNC_TOOLCHAIN WARPSYNC_CUDA CUDA_LIBRARY_PATH LD_LIBRARY_PATH
cargo test
