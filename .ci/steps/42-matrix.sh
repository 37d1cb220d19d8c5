# Each way to wait or release works before each other, and before each barrier and collective. In the
# machine code of those pairs, of the shipped PTX and of CUDA C++, no warp waits above an earlier write.
cargo test --locked --package warpsync-matrix --package warpsync-machine-code --features warpsync-matrix/ptx
