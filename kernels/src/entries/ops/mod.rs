//! The kernels behind the host's one-call operations.
