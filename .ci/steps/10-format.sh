cargo fmt --all --check
cargo fmt --check --manifest-path bench/sim/Cargo.toml
