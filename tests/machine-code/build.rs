//! Tells the tests where the inline header is.

fn main() {
    let folder = std::env::var("DEP_WARPSYNC_INCLUDE").expect("warpsync's build script sets it");
    println!("cargo::rustc-env=WARPSYNC_INCLUDE={folder}");
}
