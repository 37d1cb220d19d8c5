//! Every atomic operation on every type.

use warpsync_kernels::atomic::{AcqRel, Acquire, Atom, Atomic, Integer, Relaxed, Release, SeqCst};
use warpsync_kernels::{Global, Shared, grid, kernel};

/// The values of a kernel's `operation`. Those from `AND` on are for integers only.
#[allow(missing_docs, reason = "each is named after its method")]
pub mod operation {
    /// A load and then a store, which is atomic only for a thread that has the word to itself.
    pub const LOAD_STORE: u32 = 0;
    pub const SWAP: u32 = 1;
    pub const COMPARE_EXCHANGE: u32 = 2;
    pub const ADD: u32 = 3;
    pub const SUB: u32 = 4;
    pub const MIN: u32 = 5;
    pub const MAX: u32 = 6;
    pub const AND: u32 = 7;
    pub const OR: u32 = 8;
    pub const XOR: u32 = 9;
}

#[inline(always)]
fn on_any<T: Atom>(word: &Atomic<T>, operation: u32, operand: T) -> T {
    match operation {
        operation::LOAD_STORE => {
            let old = word.load(Acquire);
            word.store(operand, Release);
            old
        }
        operation::SWAP => word.swap(operand, AcqRel),
        operation::COMPARE_EXCHANGE => {
            // The first guess is mostly wrong, so the failure's value matters too.
            let mut guess = operand;
            loop {
                match word.compare_exchange(guess, operand, Relaxed) {
                    Ok(old) => return old,
                    Err(found) => guess = found,
                }
            }
        }
        operation::ADD => word.fetch_add(operand, Relaxed),
        operation::SUB => word.fetch_sub(operand, SeqCst),
        operation::MIN => word.fetch_min(operand, Acquire),
        _ => word.fetch_max(operand, Release),
    }
}

#[inline(always)]
fn on_integer<T: Integer>(word: &Atomic<T>, operation: u32, operand: T) -> T {
    match operation {
        operation::AND => word.fetch_and(operand, Relaxed),
        operation::OR => word.fetch_or(operand, Relaxed),
        operation::XOR => word.fetch_xor(operand, Relaxed),
        _ => on_any(word, operation, operand),
    }
}

macro_rules! kernels {
    ($($name:ident: $type:ty, $apply:ident;)*) => {$(
        /// Each thread applies its value to word `rank mod len`, and keeps the old word in its place.
        #[kernel]
        pub fn $name(words: Global<$type>, values: Global<$type>, operation: u32) {
            let rank = grid().rank();
            let word = words.atomic(rank % words.len());
            values.write(rank, $apply(word, operation, values.read(rank)));
        }
    )*};
}

kernels! {
    atomic_u16: u16, on_integer;
    atomic_i16: i16, on_integer;
    atomic_u32: u32, on_integer;
    atomic_i32: i32, on_integer;
    atomic_u64: u64, on_integer;
    atomic_i64: i64, on_integer;
    atomic_f32: f32, on_any;
    atomic_f64: f64, on_any;
}

/// For one thread. Each row `[a, b]` becomes `a + b` by an atomic in global and in shared memory.
#[kernel]
pub fn float_adds_by_space(rows: Global<f32>, #[shared(1)] shared: Shared<f32>) {
    for first in (0..rows.len()).step_by(2) {
        let term = rows.read(first + 1);
        shared.write(0, rows.read(first));
        rows.atomic(first).fetch_add(term, Relaxed);
        shared.atomic(0).fetch_add(term, Relaxed);
        rows.write(first + 1, shared.read(0));
    }
}
