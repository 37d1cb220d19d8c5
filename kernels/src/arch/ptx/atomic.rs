//! Atomics and fences with their scope and order spelled out.
//!
//! `core`'s atomics will not do: they have system scope, and some lose their order on this target.
//! Every function takes the width in bytes and carries values zero-extended in a `u64`. Width,
//! order and scope are constants at each call, so one instruction is left after inlining.
//!
//! # Safety
//!
//! For all of them: `at` is an aligned word of that width in global or shared memory. With
//! cluster scope, it may be in a peer's.

#![allow(
    clippy::pointers_in_nomem_asm_block,
    reason = "`cvta` converts an address, and reads nothing"
)]

use core::arch::asm;

use crate::arch::{Order, ScopeKind, Until, Update};

pub(crate) const HAS_BF16_ADD: bool = cfg!(sm_90);

unsafe extern "C" {
    #[link_name = "llvm.nvvm.isspacep.shared"]
    pub(crate) safe fn is_shared(at: *const u8) -> bool;
}

macro_rules! scoped {
    ($scope:expr, $head:expr, $tail:expr, ($($operands:tt)*)) => {
        match $scope {
            ScopeKind::Block => asm!(concat!($head, ".cta", $tail), $($operands)*),
            #[cfg(sm_90)]
            ScopeKind::Cluster => asm!(concat!($head, ".cluster", $tail), $($operands)*),
            ScopeKind::System => asm!(concat!($head, ".sys", $tail), $($operands)*),
            _ => asm!(concat!($head, ".gpu", $tail), $($operands)*),
        }
    };
}

/// An access to `{at}` that names its address space, which LLVM nearly always knows and folds.
/// A generic atomic is slower, and always waits for its result, used or not.
macro_rules! access {
    ($at:expr, $scope:expr, $head:expr, $tail:expr, ($($operands:tt)*), $options:tt) => {{
        match is_shared($at.cast()) {
            true => {
                let at = crate::arch::shared_address($at.cast());
                scoped!($scope, $head, concat!(".shared", $tail), ($($operands)*, at = in(reg32) at, options $options))
            }
            // It may be a peer's.
            #[cfg(sm_90)]
            false if $scope == ScopeKind::Cluster => {
                asm!(concat!($head, ".cluster", $tail), $($operands)*, at = in(reg64) $at, options $options)
            }
            false => {
                let at: usize;
                asm!("cvta.to.global.u64 {}, {};", out(reg64) at, in(reg64) $at, options(pure, nomem, nostack));
                scoped!($scope, $head, concat!(".global", $tail), ($($operands)*, at = in(reg64) at, options $options))
            }
        }
    }};
}

macro_rules! atom {
    ($at:expr, $order:expr, $scope:expr, $tail:expr, $operands:tt) => {
        match $order {
            Order::Relaxed => access!($at, $scope, "atom.relaxed", $tail, $operands, (nostack)),
            Order::Acquire => access!($at, $scope, "atom.acquire", $tail, $operands, (nostack)),
            Order::Release => access!($at, $scope, "atom.release", $tail, $operands, (nostack)),
            _ => access!($at, $scope, "atom.acq_rel", $tail, $operands, (nostack)),
        }
    };
}

/// Expands `$body!(integer, register class, bits)` for the width in hand.
macro_rules! by_width {
    ($bytes:expr, $body:ident) => {
        match $bytes {
            2 => $body!(u16, reg16, "16"),
            4 => $body!(u32, reg32, "32"),
            _ => $body!(u64, reg64, "64"),
        }
    };
}

#[inline(always)]
pub(crate) unsafe fn load(at: *mut u8, bytes: usize, order: Order, scope: ScopeKind) -> u64 {
    macro_rules! body {
        ($int:ty, $reg:ident, $bits:literal) => {{
            let value: $int;
            match order {
                Order::Relaxed => access!(at, scope, "ld.relaxed", concat!(".b", $bits, " {}, [{at}];"),
                    (out($reg) value), (nostack, readonly)),
                _ => access!(at, scope, "ld.acquire", concat!(".b", $bits, " {}, [{at}];"),
                    (out($reg) value), (nostack)),
            }
            value as u64
        }};
    }
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, body) }
}

#[inline(always)]
pub(crate) unsafe fn store(at: *mut u8, bytes: usize, value: u64, order: Order, scope: ScopeKind) {
    macro_rules! body {
        ($int:ty, $reg:ident, $bits:literal) => {
            match order {
                Order::Relaxed => access!(at, scope, "st.relaxed", concat!(".b", $bits, " [{at}], {};"),
                    (in($reg) value as $int), (nostack)),
                _ => access!(at, scope, "st.release", concat!(".b", $bits, " [{at}], {};"),
                    (in($reg) value as $int), (nostack)),
            }
        };
    }
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, body) }
}

/// Two relaxed loads of neighbouring words, aligned to 16 bytes, in one instruction.
#[inline(always)]
pub(crate) unsafe fn load_pair(at: *mut u64, scope: ScopeKind) -> [u64; 2] {
    let (first, second);
    // SAFETY: the caller's promise.
    unsafe {
        access!(at, scope, "ld.relaxed", ".v2.b64 {{{}, {}}}, [{at}];",
            (out(reg64) first, out(reg64) second), (nostack, readonly));
    }
    [first, second]
}

/// Two relaxed stores to neighbouring words, aligned to 16 bytes, in one instruction.
#[inline(always)]
pub(crate) unsafe fn store_pair(at: *mut u64, [first, second]: [u64; 2], scope: ScopeKind) {
    // SAFETY: the caller's promise.
    unsafe {
        access!(at, scope, "st.relaxed", ".v2.b64 [{at}], {{{}, {}}};",
            (in(reg64) first, in(reg64) second), (nostack));
    }
}

#[inline(always)]
pub(crate) unsafe fn compare_exchange(
    at: *mut u8,
    bytes: usize,
    expected: u64,
    new: u64,
    order: Order,
    scope: ScopeKind,
) -> u64 {
    macro_rules! body {
        ($int:ty, $reg:ident, $bits:literal) => {{
            let old: $int;
            atom!(at, order, scope, concat!(".cas.b", $bits, " {}, [{at}], {}, {};"),
                (out($reg) old, in($reg) expected as $int, in($reg) new as $int));
            old as u64
        }};
    }
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, body) }
}

/// Only where [`Update::exists_for`] says so.
#[inline(always)]
pub(crate) unsafe fn update(
    at: *mut u8,
    bytes: usize,
    update: Update,
    operand: u64,
    order: Order,
    scope: ScopeKind,
) -> u64 {
    macro_rules! body {
        ($name:literal) => {
            if bytes == 4 { body!($name, u32, reg32, "32") } else { body!($name, u64, reg64, "64") }
        };
        ($name:literal, $int:ty, $reg:ident, $bits:literal) => {{
            let old: $int;
            atom!(at, order, scope, concat!($name, $bits, " {}, [{at}], {};"),
                (out($reg) old, in($reg) operand as $int));
            old as u64
        }};
    }
    // LLVM may fold a constant into an operand, and PTX reads `1` as the number, not the bits.
    macro_rules! float_add {
        ($int:ty, $reg:ident, $type:literal) => {{
            let mut value = operand as $int;
            atom!(at, order, scope, concat!(".add.", $type, " {0}, [{at}], {0};"),
                (inout($reg) value));
            value as u64
        }};
    }
    // SAFETY: the caller's promise.
    unsafe {
        match update {
            Update::Swap => body!(".exch.b"),
            Update::Add => body!(".add.u"),
            Update::And => body!(".and.b"),
            Update::Or => body!(".or.b"),
            Update::Xor => body!(".xor.b"),
            Update::Min => body!(".min.u"),
            Update::Max => body!(".max.u"),
            Update::SignedMin => body!(".min.s"),
            Update::SignedMax => body!(".max.s"),
            Update::FloatAdd if bytes == 4 => float_add!(u32, reg32, "f32"),
            Update::FloatAdd => float_add!(u64, reg64, "f64"),
            Update::F16Add => float_add!(u16, reg16, "noftz.f16"),
            Update::Bf16Add => float_add!(u16, reg16, "noftz.bf16"),
        }
    }
}

/// An add to which memory sends no reply, so it cannot acquire. ptxas keeps an unused `atom` as it is.
#[inline(always)]
pub(crate) unsafe fn add_unread(at: *mut u64, value: u64, order: Order, scope: ScopeKind) {
    macro_rules! red {
        ($head:literal) => {
            access!(at, scope, $head, ".add.u64 [{at}], {};", (in(reg64) value), (nostack))
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match order {
            Order::Relaxed => red!("red.relaxed"),
            _ => red!("red.release"),
        }
    }
}

/// Polls until the condition holds, calling `pause(word)` between looks.
#[inline(always)]
pub(crate) unsafe fn wait(
    at: *mut u8,
    bytes: usize,
    order: Order,
    scope: ScopeKind,
    until: Until,
    mut pause: impl FnMut(u64),
) -> u64 {
    loop {
        // SAFETY: the caller's promise.
        let word = unsafe { load(at, bytes, order, scope) };
        if until.holds(word) {
            return word;
        }
        super::note_waiting();
        pause(word);
    }
}

#[inline(always)]
pub(crate) fn fence(order: Order, scope: ScopeKind) {
    // SAFETY: a fence touches no memory itself.
    unsafe {
        match order {
            Order::Relaxed => {}
            Order::SeqCst => scoped!(scope, "fence.sc", ";", (options(nostack))),
            // PTX 7.0 has no one-sided fence.
            _ => scoped!(scope, "fence.acq_rel", ";", (options(nostack))),
        }
    }
}
