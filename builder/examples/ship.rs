//! Regenerates `ptx/`: `cargo run -p warpsync-build --example ship`.

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    match warpsync_build::shipped::regenerate(&root, &root.join("target/nvptx")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
