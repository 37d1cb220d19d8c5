//! Runs CUDA threads on the CPU and checks them.
