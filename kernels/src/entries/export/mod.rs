//! Device functions and kernels for CUDA C++ and Python programs.
