//! The releases of Rust that compile kernels, and what is particular to each.
//!
//! The GPU target needs unstable flags and LLVM intrinsics, and the builder reads LLVM's text. A
//! release is added here once a lane of CI passes with it.

/// The minor numbers of the tested releases, the oldest first. They take the same flags.
pub const TESTED: [u32; 2] = [95, 96];

/// Each crate of the sysroot: its name, its root in Rust's library, and what its manifest and its
/// build script would set. These are the same in every tested release.
pub const SYSROOT_CRATES: [(&str, &str, &[&str]); 2] = [
    ("core", "core/src/lib.rs", &[]),
    (
        "compiler_builtins",
        "compiler-builtins/compiler-builtins/src/lib.rs",
        &[
            "feature=\"compiler-builtins\"",
            "feature=\"mem\"",
            "feature=\"unstable-intrinsics\"",
            "f16_enabled",
            "intrinsics_enabled",
            "optimizations_enabled",
        ],
    ),
];

/// How a release stands to the tested ones.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing {
    Older,
    Tested,
    /// A later one, or a beta or a nightly.
    Untested,
}

/// For a release as rustc names it, such as `1.97.0-beta.2`.
pub fn standing(release: &str) -> Standing {
    let mut numbers = release.split('.').map(|number| number.parse::<u32>().ok());
    match [numbers.next(), numbers.next(), numbers.next()].map(Option::flatten) {
        [Some(1), Some(minor), Some(_)] if TESTED.contains(&minor) => Standing::Tested,
        [Some(1), Some(minor), _] if minor < TESTED[0] => Standing::Older,
        _ => Standing::Untested,
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::{Older, Tested, Untested};

    #[test]
    fn only_a_stable_release_in_the_list_is_tested() {
        let releases = ["1.94.1", "1.95.0", "1.96.2", "1.96.0-beta.1", "1.950.0", "2.0.0"];
        let standings = [Older, Tested, Tested, Untested, Untested, Untested];
        assert_eq!(releases.map(super::standing), standings);
    }
}
