//! What other people's programs rely on: `warpsync new`, `warpsync ptx`, and the exported code.

#[path = "../common/mod.rs"]
mod common;
mod exported;
/// These need no GPU.
mod simulator {
    mod commands;
    mod headers;

    const STALE: &str = "host/generated/ is stale: run `cargo run -p warpsync-regenerate`";
}
