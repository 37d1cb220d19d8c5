//! Memory orders as types, so that an invalid one fails to compile.

use crate::arch::Order;

/// Any of the five orders.
pub trait Ordering: sealed::Sealed + Copy {}

/// An order that a load can have.
#[diagnostic::on_unimplemented(message = "a load cannot be `{Self}`")]
pub trait LoadOrdering: Ordering {}

/// An order that a store can have.
#[diagnostic::on_unimplemented(message = "a store cannot be `{Self}`")]
pub trait StoreOrdering: Ordering {}

pub(super) mod sealed {
    pub trait Sealed {
        const ORDER: crate::arch::Order;
    }
}

macro_rules! orders {
    ($($(#[$doc:meta])* $name:ident: $($kind:ident)*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl sealed::Sealed for $name {
            const ORDER: Order = Order::$name;
        }

        impl Ordering for $name {}
        $(impl $kind for $name {})*
    )*};
}

orders! {
    /// Atomic, but orders no other memory.
    Relaxed: LoadOrdering StoreOrdering;
    /// Later accesses see all that came before the release which this reads from.
    Acquire: LoadOrdering;
    /// Earlier accesses are seen by whoever acquires what this writes.
    Release: StoreOrdering;
    /// Both [`Acquire`] and [`Release`].
    AcqRel: ;
    /// As strong as the operation allows, and in one order with the scope's other `SeqCst`
    /// operations. It costs a `fence.sc`.
    SeqCst: LoadOrdering StoreOrdering;
}
