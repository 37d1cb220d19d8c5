# The benchmarks, their kernels and their CUDA C++ peers compile and link.
cargo build --locked --package warpsync-bench --features cuda
# The docs' tables and plot show the recorded results.
python3 bench/report.py --check
