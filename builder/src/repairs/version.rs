//! Raises a module's PTX version where `asm!` needs a later one than the compiler knew of.

const OLDEST: &str = ".version 7.0\n";

/// A wait for a split barrier's phase by its number needs PTX 7.1, and so the driver of CUDA 11.1.
pub fn raised(ptx: String) -> String {
    match ptx.contains("mbarrier.test_wait.parity") {
        true => ptx.replacen(OLDEST, ".version 7.1\n", 1),
        false => ptx,
    }
}
