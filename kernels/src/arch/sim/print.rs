//! A kernel's output, on the simulator.

extern crate std;

/// Prints all but the last byte. It goes through `print!`, so that a test harness captures it.
pub(crate) unsafe fn print(text: &[u8]) {
    std::print!("{}", std::string::String::from_utf8_lossy(&text[..text.len() - 1]));
}
