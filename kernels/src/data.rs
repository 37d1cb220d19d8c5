//! What may live in device memory.

/// Plain data: `Copy`, without padding or pointers, and valid for every bit pattern.
///
/// Integers, floats and arrays of them are plain. A struct becomes plain with
/// [`#[plain]`](macro@crate::plain), or by implementing `bytemuck::Pod`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data",
    note = "use integers, floats, arrays, or a struct of them marked `#[plain]`; for a `bool`, a `u8`",
    note = "in place of a `Vec`, a kernel takes `Global<T>`; mark a struct that holds views `#[views]`",
    note = "for locks in dynamic shared memory, add a parameter `#[shared(dynamic)] name: Shared<T>`"
)]
pub trait Plain: bytemuck::Pod {}

#[diagnostic::do_not_recommend]
impl<T: bytemuck::Pod> Plain for T {}

/// The size of a field of a `#[plain]` struct.
pub const fn plain_size<T: Plain>() -> usize {
    size_of::<T>()
}

/// What a buffer or a view may hold: [`Plain`] data, or a [`SyncElement`].
///
/// # Safety
///
/// All-zero bytes are a valid value, and the type holds no pointer and needs no drop, so a
/// byte-wise copy between host and device preserves its meaning.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in device memory",
    note = "use plain data (see `#[plain]`), a lock or an atomic, or a `#[sync_element]` struct of those"
)]
pub unsafe trait Element: Sized + 'static {
    /// Whether any bytes will do, so that shared memory need not be zeroed. An implementation may
    /// set it only if every bit pattern is a valid value.
    const PLAIN: bool = false;
}

// SAFETY: `Pod` promises all of it.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> Element for T {
    const PLAIN: bool = true;
}

/// A lock or other type that threads share by reference and can neither copy nor overwrite.
///
/// # Safety
///
/// The type is not [`Plain`], and every change through `&Self` is made by warpsync's atomics and
/// locks. [`#[sync_element]`](macro@crate::sync_element) implements it for a struct of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be borrowed from a view",
    note = "plain data is copied in and out with `read` and `write`"
)]
pub unsafe trait SyncElement: Element {}

/// What a field of a `#[sync_element]` struct may be.
///
/// # Safety
///
/// It is a [`SyncElement`], or an array of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a `#[sync_element]` struct",
    note = "make a number an `Atomic`, and put other plain data in a `Mutex`"
)]
pub unsafe trait SyncField {}

// SAFETY: it is one.
#[diagnostic::do_not_recommend]
unsafe impl<T: SyncElement> SyncField for T {}
// SAFETY: it is an array of them.
#[diagnostic::do_not_recommend]
unsafe impl<T: SyncField, const N: usize> SyncField for [T; N] {}

/// Declares a type, made only of atomics and of plain data in cells, to be a [`SyncElement`].
macro_rules! sync_element {
    ([$($generics:tt)*] $type:ty) => {
        // SAFETY: atomics and plain data are valid as zeroes, and hold no pointer.
        unsafe impl<$($generics)*> $crate::Element for $type {}
        // SAFETY: the type is not `Copy`, and its own protocol guards its cells.
        unsafe impl<$($generics)*> $crate::SyncElement for $type {}
    };
}
pub(crate) use sync_element;

/// Applies `f` to each 32-bit word of `value`, the last one zero-padded.
#[inline(always)]
pub(crate) fn map_words<T: Plain>(mut value: T, mut f: impl FnMut(u32) -> u32) -> T {
    for index in 0..words_in::<T>() {
        let word = f(word_of(&value, index));
        set_word(&mut value, index, word);
    }
    value
}

/// How many 32-bit words cover a `T`.
pub(crate) const fn words_in<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// The 32-bit word `index` of `value`. Bytes past its end read as zero.
#[inline(always)]
pub fn word_of<T: Plain>(value: &T, index: usize) -> u32 {
    let rest = bytemuck::bytes_of(value).get(index * 4..).unwrap_or_default();
    if let Some(word) = rest.first_chunk() {
        return u32::from_le_bytes(*word);
    }
    // Not left to the optimizer, so that libnvvm gets no byte-wise code for a value of whole words.
    if const { size_of::<T>().is_multiple_of(4) } {
        return 0;
    }
    u32::from_le_bytes(match *rest {
        [a, b, c] => [a, b, c, 0],
        [a, b] => [a, b, 0, 0],
        [a] => [a, 0, 0, 0],
        _ => [0; 4],
    })
}

/// Sets the 32-bit word `index` of `value`. Bytes past its end are dropped.
#[inline(always)]
pub fn set_word<T: Plain>(value: &mut T, index: usize, word: u32) {
    let rest = bytemuck::bytes_of_mut(value).get_mut(index * 4..).unwrap_or_default();
    if let Some(place) = rest.first_chunk_mut() {
        *place = word.to_le_bytes();
        return;
    }
    // As in `word_of`.
    if const { size_of::<T>().is_multiple_of(4) } {
        return;
    }
    // LLVM 22 merges the loads of two words that make a value of 5 to 7 bytes into invalid IR, and
    // the value then reads as zero. It cannot merge a word whose origin is hidden.
    let bytes = crate::arch::opaque(word).to_le_bytes();
    // No iterator here or in `word_of`: under Rust-CUDA, an 11-byte value then lost its last three.
    match rest {
        [a, b, c] => [*a, *b, *c, _] = bytes,
        [a, b] => [*a, *b, ..] = bytes,
        [a] => *a = bytes[0],
        _ => {}
    }
}
