# Clippy on all host code, the tests included.
cargo clippy --locked --workspace --all-targets -- -D warnings
