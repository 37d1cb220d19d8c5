// One kernel for each way in which a compiler has been seen to go wrong, and the stack's limits.

use crate::support::*;

/// Each kernel applies its expression to every slot of the input, and so to the edges of every type.
macro_rules! for_every_slot {
    ($($name:ident: |$a:ident: $from:ty, $b:pat_param| $result:expr;)*) => {$(
        #[kernel]
        pub fn $name(
            input: Global<u128>,
            output: Global<u128>,
            parameter: Odd7,
            locks: Global<Mutex<u64>>,
            block_lock: Global<BlockMutex<u64>>,
        ) {
            let row_of = |rows: Global<u128>| {
                let len = rows.len() / grid().size();
                (grid().rank() * len, len)
            };
            let ((row, slots), (results, _)) = (row_of(input), row_of(output));
            for slot in 1..slots {
                let ($a, $b): ($from, $from) = (get(input, row + slot), get(input, row + slot - 1));
                put(output, results + slot, $result);
            }
        }
    )*};
}

fn walk(depth: u32, value: u32) -> u32 {
    if depth == 0 { value } else { walk(depth - 1, value.wrapping_add(depth)).rotate_left(value) ^ depth }
}

fn through_16_kib(a: u32, b: u32) -> u32 {
    let mut table = [0_u32; 4096];
    for (index, place) in table.iter_mut().enumerate() {
        *place = a.wrapping_mul(index as u32);
    }
    table[b as usize % 4096] ^ table[a as usize % 4096]
}

#[plain]
#[repr(align(8))]
struct Words([u32; 2]);

/// Seven bytes that are put together from two words.
fn joined(Words(words): &Words) -> [u8; 7] {
    let mut bytes = [0; 7];
    bytes[..4].copy_from_slice(&words[0].to_le_bytes());
    [bytes[4], bytes[5], bytes[6], _] = words[1].to_le_bytes();
    bytes
}

static STEPS: [fn(u32, u32) -> u32; 3] = [u32::wrapping_sub, u32::rotate_left, through_16_kib];

/// Whether it is this thread's turn at something slow.
fn rarely(value: u32) -> bool {
    value % 251 == 250
}

/// No thread of these tests stays here.
#[inline(always)]
fn stay_if_9(square_of: i32) {
    while square_of.wrapping_mul(square_of) == 9 {}
}

/// One arm reads the hidden zero, for a signed comparison. The other passes an endless loop, and then
/// takes wide constants. Which arm the GPU runs first is not known, so `swapped` has them the other way round.
#[inline(never)]
fn may_stay(a: i32, b: i32) -> f64 {
    let value = f64::from(if a < b { a } else { b ^ 9 });
    if (a ^ b) & 1 == 0 {
        if a.wrapping_add(b) > 7 { (value + 0.1) * 0.3 - 0.7 } else { value.abs().sqrt() }
    } else if a & 2 == 0 {
        stay_if_9(b);
        value
    } else {
        ((value * 1.1 + 1.3) * value - 1.7) * 1.9
    }
}

#[inline(never)]
fn swapped(a: i32, b: i32) -> f64 {
    let value = f64::from(if a < b { a } else { b ^ 9 });
    if (a ^ b) & 1 == 0 {
        stay_if_9(a);
        (value + 0.1) * 0.3 - 0.7
    } else if a.wrapping_sub(b) > 7 {
        value / 3.0
    } else {
        value.abs().sqrt()
    }
}

/// The whole warp makes the calls, in a branch. In a loop with bounds checks, ptxas would not count on that.
#[kernel]
pub fn endless_in_an_arm(
    _input: Global<u128>,
    output: Global<u128>,
    _parameter: Odd7,
    _locks: Global<Mutex<u64>>,
    _block_lock: Global<BlockMutex<u64>>,
) {
    let a = (grid().rank() as i32).wrapping_mul(0x3779_b9e1);
    let b = a.rotate_left(13);
    put(output, grid().rank(), if grid().size() > 1 { [may_stay(a, b), swapped(a, b)] } else { [0.0; 2] });
}

for_every_slot! {
    remainder_f32: |a: f32, b| settled_f32(a % b);
    remainder_f64: |a: f64, b| settled_f64(a % b);
    negate_16_bits: |a: i16, b| [i32::from(a.wrapping_neg()), i32::from(b.wrapping_neg() < 0)];
    magnitude_16_bits: |a: i16, b| [f32::from(a.wrapping_abs()), f32::from(b.unsigned_abs())];
    magnitude_to_float: |a: i64, b| [(b as i32).unsigned_abs() as f32, a.unsigned_abs() as f32];
    wide_to_float: |a: u128, b| [a as f64 + f64::from(b as f32), a as i128 as f64 - f64::from(b as i128 as f32)].map(settled_f64);
    float_to_wide: |a: f64, b| a as u128 ^ (b as i128 as u128) << 1 ^ (a as f32 as u128) << 2 ^ (b as f32 as i128 as u128) << 3;
    part_of_a_float: |a: u32, _| (a as f32 * 0.37).to_bits() as u16;
    joined_words: |a: [Words; 2], b| chosen(b[0].0[0] > 9, joined(&a[0]), joined(&a[1]));
    root_or_nan: |a: f64, b| [settled_f64(a.sqrt()).to_bits(), settled_f32((b as f32).sqrt()).to_bits().into()];
    overflow_8_bits: |a: u8, b| [a.saturating_add(b), a.saturating_mul(b), (a as i8).saturating_sub(b as i8) as u8];
    count_64_bits: |a: u64, b| [a.count_ones(), a.leading_zeros(), b.trailing_zeros(), u128::from(b).leading_zeros()];
    rotate_64_bits: |a: u64, b| [a.rotate_left(b as u32), a.rotate_right(b as u32)];
    shift_past_32_bits: |a: u64, b| { let by = a & (1 << 32 | 63); [if by < 64 { b >> by } else { 0 }, (b as u32).unbounded_shl(by.min(32) as u32).into()] };
    shift_past_16_bits: |a: u32, b| { let by = a & (1 << 16 | 15); if by < 16 { (b as u16) << by } else { 0 } };
    count_assigned_twice: |a: u64, b| { let mut count = a.count_ones(); if b & 1 == 0 { count = (b as u8).leading_zeros() } [count, (a as u16).count_zeros()] };
    narrow_products: |a: u8, b| [u32::from(a) * u32::from(b) > 255, (i32::from(a as i8) + i32::from(b as i8) + 128) as u32 > 255].map(u8::from);
    wide_edges: |a: u128, b| a.wrapping_add(1 << 127) ^ a.rotate_left(b as u32) ^ b.rotate_right(200) ^ b << (a & 64) ^ a.isqrt();
    wide_products: |a: i128, b| a.saturating_mul(b >> (a & 127)) ^ (b >> 64).checked_mul(-3).unwrap_or(7);
    narrow_casts: |a: f32, b| [(a as u8).into(), (b as i8).into(), (a as u16).into(), b as i32];
    recursion: |a: u32, b| walk(if rarely(a) { 400 } else { a % 4 }, b);
    big_frame: |a: u32, b| if rarely(a) { through_16_kib(a, b) } else { a };
    idle_loop: |a: u32, b| { let mut count = b % 8; while count != a % 8 { count = (count + 1) % 8 } count };
    call_by_pointer: |a: u32, b| STEPS[if rarely(a) { 2 } else { a as usize % 2 }](a, b);
}
