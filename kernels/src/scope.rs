//! Scopes: which threads an atomic operation or a lock synchronizes with.
//!
//! Ordering needs a release and an acquire, each with a scope that includes the other thread.

use crate::arch::ScopeKind;

/// One of [`Block`], [`Cluster`], [`Device`] and [`System`].
pub trait Scope: sealed::Sealed + 'static {}

pub(crate) mod sealed {
    pub trait Sealed {
        const KIND: crate::arch::ScopeKind;
    }
}

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Scope for $name {}

        impl sealed::Sealed for $name {
            const KIND: ScopeKind = ScopeKind::$name;
        }
    )*};
}

scopes! {
    /// The threads of one block (`.cta`). The right scope for shared memory.
    Block,
    /// The threads of one [cluster](mod@crate::cluster) (`.cluster`). In a kernel with none, that is
    /// the block.
    Cluster,
    /// All threads on one GPU (`.gpu`). The default.
    Device,
    /// All threads on every GPU, and those of the host (`.sys`). Not every system makes a GPU's
    /// atomics on host memory atomic for the host: see `cudaDevAttrHostNativeAtomicSupported`.
    System,
}
