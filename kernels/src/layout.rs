//! A type's layout as a number, which is the same for the host and the GPU if the type is.
//!
//! No compiler's name for a type goes into it, since the two sides may have different compilers.

use core::marker::PhantomData;

use crate::atomic::Atomic;
use crate::maths::{bf16, f16};
use crate::{
    BlockMutex, BoundedQueue, CellLock, Combine, Combiner, GlobalMap, GlobalQueue, Latch, Mutex,
    Once, PayloadMutex, Plain, RwLock, Semaphore, SpinLock, SplitBarrier, View,
};

/// A type of which more is known than its size and alignment.
pub trait Described {
    /// A hash of what it is made of.
    const LAYOUT: u64;
}

/// `Layout::<T>::LAYOUT` is that of [`Described`] where `T` has it, and else that of [`Undescribed`].
pub struct Layout<T>(PhantomData<T>);

impl<T: Described> Layout<T> {
    /// An inherent constant comes before a trait's.
    pub const LAYOUT: u64 = T::LAYOUT;
}

/// For such types as implement `bytemuck::Pod` themselves.
pub trait Undescribed {
    /// A hash of the size and the alignment.
    const LAYOUT: u64;
}

impl<T> Undescribed for Layout<T> {
    const LAYOUT: u64 = layout_of::<T>("", &[]);
}

/// A hash of the size and alignment of `T`, of a label, and of the layouts of its parts.
pub const fn layout_of<T>(label: &str, parts: &[u64]) -> u64 {
    let mut hash = mix(mix(1, size_of::<T>() as u64), align_of::<T>() as u64);
    let (mut label, mut parts) = (label.as_bytes(), parts);
    while let [byte, rest @ ..] = label {
        (hash, label) = (mix(hash, *byte as u64), rest);
    }
    while let [part, rest @ ..] = parts {
        (hash, parts) = (mix(hash, *part), rest);
    }
    hash
}

const fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

macro_rules! described {
    ($($name:ident)*) => {$(described!([] $name<>: );)*};
    ([$($generics:tt)*] $name:ident<$($argument:ident),*>: $($part:ident)?) => {
        impl<$($generics)*> Described for $name<$($argument),*> {
            const LAYOUT: u64 = layout_of::<Self>(stringify!($name), &[$($part::LAYOUT)?]);
        }
    };
}

described!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize f16 bf16 f32 f64 bool);
described!([T: Described, S] Atomic<T, S>: T);
described!([T: Described] BlockMutex<T>: T);
described!([T: Described + Plain, const N: usize, S] BoundedQueue<T, N, S>: T);
described!([T: Described + Plain, S, const FENCED: bool] CellLock<T, S, FENCED>: T);
described!([T: Described + Combine, const N: usize] Combiner<T, N>: T);
described!([T: Described, S] Mutex<T, S>: T);
described!([T: Described, S] PayloadMutex<T, S>: T);
described!([T: Described, S] RwLock<T, S>: T);
described!([S] Latch<S>:);
described!([S] Once<S>:);
described!([S] Semaphore<S>:);
described!([S] SpinLock<S>:);
described!([S] SplitBarrier<S>:);

impl<T: Described, const N: usize> Described for [T; N] {
    const LAYOUT: u64 = layout_of::<Self>("array", &[T::LAYOUT]);
}

impl<T: Described> Described for View<'_, T> {
    const LAYOUT: u64 = layout_of::<T>("view", &[T::LAYOUT]);
}

impl<K: Described, V: Described> Described for GlobalMap<'_, K, V> {
    const LAYOUT: u64 = layout_of::<(K, V)>("map", &[K::LAYOUT, V::LAYOUT]);
}

impl<T: Described> Described for GlobalQueue<'_, T> {
    const LAYOUT: u64 = layout_of::<T>("queue", &[T::LAYOUT]);
}

#[doc(hidden)]
#[macro_export]
macro_rules! __layout {
    ($type:ty) => {{
        #[allow(unused_imports)]
        use $crate::__private::Undescribed as _;
        $crate::__private::Layout::<$type>::LAYOUT
    }};
}

/// Leaves a kernel's identity in the PTX, for either GPU back end.
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __identity {
    ($symbol:literal, $origin:literal, $signature:literal, $parameters:tt, [$($index:literal: $number:expr),*]) => {
        // `global_asm!` needs a module, in which the user's paths would mean something else.
        mod __identity {
            pub struct Kernel;
            ::core::arch::global_asm!(concat!($crate::__private::name!(SIGNATURE), " ", $symbol, $signature));
            ::core::arch::global_asm!(
                concat!($crate::__private::name!(IDENTITY), " ", $symbol, " ", $origin, $(" {", $index, "}"),*),
                $(const Kernel::NUMBERS[$index]),*
            );
        }

        impl __identity::Kernel {
            const NUMBERS: &[u64] = &[$($number as u64),*];
        }
    };
}

/// Leaves a struct's fields in the PTX.
#[doc(hidden)]
#[macro_export]
#[cfg(target_arch = "nvptx64")]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __fields {
    ($fields:literal) => {
        const _: () = {
            mod __fields {
                ::core::arch::global_asm!(concat!(
                    $crate::__private::name!(FIELDS),
                    " ",
                    env!("CARGO_CRATE_NAME"),
                    " ",
                    $fields
                ));
            }
        };
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! __fields {
    ($fields:literal) => {};
}
