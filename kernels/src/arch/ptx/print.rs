//! A kernel's output, through the driver.

use crate::arch::MOST_NULS;

unsafe extern "C" {
    fn vprintf(format: *const u8, arguments: *const *const u8) -> i32;
}

/// A NUL would end a string, so each is a character between two strings.
const FORMAT: &[u8; 4 * MOST_NULS + 3] =
    b"%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s%c%s\0";

/// Prints all but the last byte.
///
/// # Safety
///
/// That is a NUL, and at most [`MOST_NULS`] others are.
#[inline(always)]
pub(crate) unsafe fn print(text: &[u8]) {
    // A character takes the room of a pointer, since the pointer after it is aligned.
    let mut arguments = [[core::ptr::null(); 2]; MOST_NULS + 1];
    let mut strings = 0;
    for (argument, string) in arguments.iter_mut().zip(text.split_inclusive(|&byte| byte == 0)) {
        (argument[0], strings) = (string.as_ptr(), strings + 1);
    }
    let format = FORMAT.as_ptr().wrapping_add(4 * (MOST_NULS + 1 - strings));
    // SAFETY: this end of the format takes these strings, which the driver copies before it returns.
    unsafe { vprintf(format, arguments.as_ptr().cast()) };
}
