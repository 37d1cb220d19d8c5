//! How the operations combine values, with or without an identity.

use warpsync_kernels::Plain;
use warpsync_kernels::collective::Operator;
use warpsync_kernels::items::{set_word, word_of};

/// An operator that may work on another form of its elements, of as many 32-bit words.
///
/// Every [`Operator`] is one. The shipped ones use it to serve several types with one kernel.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the operator of a `Reducer<{T}>`",
    note = "give a `fn({T}, {T}) -> {T}`, a closure whose parameters have their types, or a `Copy` `Operator`"
)]
pub trait Fold<T>: Copy {
    /// What is combined.
    type Total: Plain;
    /// What combines it.
    type Op: Operator<Self::Total> + Copy;

    /// Whether it has an identity, and may take its operands in any order.
    const COMMUTES: bool;

    /// This fold, with what the host chose for the call.
    #[inline(always)]
    fn set(self, _setting: [u64; 2]) -> Self {
        self
    }

    /// The operator.
    fn op(self) -> Self::Op;

    /// An element as a total. Lowering an identity and lifting it again gives an identity.
    fn lift(self, element: T) -> Self::Total;

    /// A total as an element.
    fn lower(self, total: Self::Total) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Plain, O: Operator<T> + Copy> Fold<T> for O {
    type Total = T;
    type Op = O;

    const COMMUTES: bool = O::EXACT;

    #[inline(always)]
    fn op(self) -> O {
        self
    }

    #[inline(always)]
    fn lift(self, element: T) -> T {
        element
    }

    #[inline(always)]
    fn lower(self, total: T) -> T {
        total
    }
}

#[inline(always)]
pub(super) fn identity<T, F: Fold<T>>() -> Option<F::Total> {
    <F::Op as Operator<F::Total>>::IDENTITY
}

/// Combines two values, either of which may be absent.
#[inline(always)]
pub(super) fn join<A>(left: Option<A>, right: Option<A>, op: &impl Operator<A>) -> Option<A> {
    match (left, right) {
        (Some(left), Some(right)) => Some(op.apply(left, right)),
        (left, right) => left.or(right),
    }
}

/// Combines a value with what comes before it, if anything does.
#[inline(always)]
pub(super) fn after<A: Copy>(left: Option<A>, right: A, op: &impl Operator<A>) -> A {
    left.map_or(right, |left| op.apply(left, right))
}

/// One of two values, word by word. An `if` would choose between their addresses, in local memory.
#[inline(always)]
pub(super) fn choose<A: Plain>(is_first: bool, first: A, mut second: A) -> A {
    for index in 0..size_of::<A>().div_ceil(4) {
        let word = if is_first { word_of(&first, index) } else { word_of(&second, index) };
        set_word(&mut second, index, word);
    }
    second
}
