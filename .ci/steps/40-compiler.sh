# What the compiler must emit, and what it must refuse.
cargo test --locked --package warpsync-compiler-tests
# Generated kernels give the same from their source and from their PTX.
cargo test --locked --package warpsync-generator --package warpsync-differential --features ptx
# Short chains of operations give the host's answer from their PTX.
cargo test --locked --package warpsync-idioms --features ptx
# The device-wide operations on awkward types, from their source and from their PTX.
cargo test --locked --package warpsync-operations --features ptx
