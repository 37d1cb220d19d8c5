# The benchmarks, their kernels and their CUDA C++ peers compile and link.
cargo build --locked --package warpsync-bench --features cuda
