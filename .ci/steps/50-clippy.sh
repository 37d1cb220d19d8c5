# Clippy on all host code, the tests included.
cargo clippy --locked --workspace --all-targets -- -D warnings
# That leaves out the unit tests of a library with `test = false`.
cargo clippy --locked --lib --profile test -- -D warnings
