//! Atomics and fences on the simulator. Values are carried zero-extended in a `u64`.
//!
//! # Safety
//!
//! For all of them: `at` is a valid, aligned word of the given width.

use warpsync_sim::{self as sim, Operator, ops};

use crate::arch::{Order, ScopeKind, Until, Update};

pub(crate) const HAS_BF16_ADD: bool = true;

impl From<ScopeKind> for sim::Scope {
    fn from(scope: ScopeKind) -> Self {
        match scope {
            ScopeKind::Block => Self::Block,
            ScopeKind::Cluster => Self::Cluster,
            ScopeKind::Device => Self::Device,
            ScopeKind::System => Self::System,
        }
    }
}

impl From<Order> for sim::Order {
    fn from(order: Order) -> Self {
        match order {
            Order::Relaxed => Self::Relaxed,
            Order::Acquire => Self::Acquire,
            Order::Release => Self::Release,
            Order::AcqRel => Self::AcqRel,
            Order::SeqCst => Self::SeqCst,
        }
    }
}

#[track_caller]
pub(crate) unsafe fn load(at: *mut u8, bytes: usize, order: Order, scope: ScopeKind) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { ops::load(at, bytes, order.into(), scope.into()) }
}

#[track_caller]
pub(crate) unsafe fn store(at: *mut u8, bytes: usize, value: u64, order: Order, scope: ScopeKind) {
    // SAFETY: the caller's promise.
    unsafe { ops::store(at, bytes, value, order.into(), scope.into()) }
}

#[track_caller]
pub(crate) unsafe fn load_pair(at: *mut u64, scope: ScopeKind) -> [u64; 2] {
    // SAFETY: the caller promises both words.
    unsafe {
        [
            load(at.cast(), 8, Order::Relaxed, scope),
            load(at.add(1).cast(), 8, Order::Relaxed, scope),
        ]
    }
}

#[track_caller]
pub(crate) unsafe fn store_pair(at: *mut u64, [first, second]: [u64; 2], scope: ScopeKind) {
    // SAFETY: the caller promises both words. PTX gives them no order, so take the surprising one.
    unsafe {
        store(at.add(1).cast(), 8, second, Order::Relaxed, scope);
        store(at.cast(), 8, first, Order::Relaxed, scope);
    }
}

#[track_caller]
pub(crate) unsafe fn compare_exchange(
    at: *mut u8,
    bytes: usize,
    expected: u64,
    new: u64,
    order: Order,
    scope: ScopeKind,
) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { ops::compare_exchange(at, bytes, order.into(), scope.into(), expected, new) }
}

#[track_caller]
pub(crate) unsafe fn update(
    at: *mut u8,
    bytes: usize,
    update: Update,
    operand: u64,
    order: Order,
    scope: ScopeKind,
) -> u64 {
    let operator = match update {
        Update::Swap => Operator::Swap,
        Update::Add => Operator::Add,
        Update::And => Operator::And,
        Update::Or => Operator::Or,
        Update::Xor => Operator::Xor,
        Update::Min => Operator::Min,
        Update::Max => Operator::Max,
        Update::SignedMin => Operator::SignedMin,
        Update::SignedMax => Operator::SignedMax,
        Update::FloatAdd => Operator::FloatAdd,
        Update::F16Add => Operator::F16Add,
        Update::Bf16Add => Operator::Bf16Add,
    };
    // SAFETY: the caller's promise.
    unsafe { ops::apply(at, bytes, order.into(), scope.into(), operator, operand) }
}

#[track_caller]
pub(crate) unsafe fn add_unread(at: *mut u64, value: u64, order: Order, scope: ScopeKind) {
    // SAFETY: the caller's promise.
    unsafe { update(at.cast(), 8, Update::Add, value, order, scope) };
}

/// Parks until the condition holds. Polling would cost waiters times hand-overs.
#[track_caller]
pub(crate) unsafe fn wait(
    at: *mut u8,
    bytes: usize,
    order: Order,
    scope: ScopeKind,
    until: Until,
    mut pause: impl FnMut(u64),
) -> u64 {
    while super::polling::is_polling() {
        // SAFETY: the caller's promise.
        let word = unsafe { load(at, bytes, order, scope) };
        if until.holds(word) {
            return word;
        }
        pause(word);
    }
    let until = match until {
        Until::Equal { mask, value } => sim::Until::Equal { mask, value },
        Until::Differs { mask, value } => sim::Until::Differs { mask, value },
        Until::Reaches { value } => sim::Until::Reaches { value },
    };
    // SAFETY: the caller's promise.
    unsafe { ops::wait(at, bytes, order.into(), scope.into(), until) }
}

#[track_caller]
pub(crate) fn fence(order: Order, scope: ScopeKind) {
    if order != Order::Relaxed {
        ops::fence(order.into(), scope.into());
    }
}
