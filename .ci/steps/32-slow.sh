# The tests that the README's command leaves out because they are slow. The others that it ignores need a GPU.
cargo test --locked --tests -- --ignored --skip gpu
# The unit tests that are slow to compile.
cargo test --locked --lib
# Those of the crates that are no default members, and have no step of their own.
cargo test --locked --package warpsync-macros --package warpsync-regenerate
cargo test --locked --package warpsync-sim -- --include-ignored
