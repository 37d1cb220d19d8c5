# What the compiler must emit, and what it must refuse.
cargo test --locked --package warpsync-compiler-tests
