# Each other set of features, and the documentation.
lint() { cargo clippy --locked "$@" -- -D warnings; }

# Not `--all-features`: `rust-cuda` cannot build from the registries alone.
lint --workspace --all-targets --features cuda,gpu
# Alone, since a workspace build gives each crate the features that any other asks for.
for features in "" ops export; do
    cargo check --locked --package warpsync-shipped --features "$features"
    lint --package warpsync-shipped --features "$features"
done
for features in "" verify cli cuda; do
    cargo check --locked --package warpsync --no-default-features --features "$features"
    lint --package warpsync --no-default-features --features "$features"
done
lint --manifest-path bench/sim/Cargo.toml --target-dir target --all-targets

export RUSTDOCFLAGS="-D warnings"
cargo doc --locked --no-deps
cargo doc --locked --no-deps --package warpsync-sim
cargo doc --locked --no-deps --package warpsync --features cuda
