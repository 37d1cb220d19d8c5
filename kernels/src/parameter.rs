//! How a kernel's parameters of one piece cross from the host: plain data, `bool`, optional views
//! and structs of views.

use core::marker::PhantomData;

#[cfg(not(target_arch = "nvptx64"))]
use crate::call::{Lend, Packer, Value};
use crate::shared::bind_view;
use crate::{Element, Global, GlobalMap, GlobalQueue, Plain, View, arch};

/// A type that crosses as one PTX parameter, or as a field of one. Of one that does not, rustc
/// gives [`Plain`]'s advice.
///
/// # Safety
///
/// What `pack` writes over zeroes is a valid `Raw`, and it lends every buffer that `bind` views.
pub unsafe trait Passed {
    /// What the entry point gets.
    type Raw;
    /// What the kernel's body gets.
    type Bound<'launch>;
    /// What the host passes.
    #[cfg(not(target_arch = "nvptx64"))]
    type Host<'call>;

    /// Makes the body's argument, whose views cannot outlive `launch`.
    ///
    /// # Safety
    ///
    /// `raw` came from `pack`, for this launch.
    unsafe fn bind(launch: &(), raw: Self::Raw) -> Self::Bound<'_>;

    /// Writes the `Raw` at `offset`. Reports call its buffer, if it is one, `name`.
    #[cfg(not(target_arch = "nvptx64"))]
    fn pack<'call>(
        host: Self::Host<'call>,
        name: &'static str,
        offset: usize,
        packer: &mut Packer<'call>,
    );
}

#[cfg(not(target_arch = "nvptx64"))]
impl<'a> Value<'a> {
    /// The argument for a parameter of one piece.
    #[inline]
    pub fn packed<P: Passed>(host: P::Host<'a>, name: &'static str) -> Self {
        let mut packer = Packer::zeroed(size_of::<P::Raw>());
        P::pack(host, name, 0, &mut packer);
        Self::Packed(packer)
    }
}

/// Implements [`Passed`] from its types, and the bodies of its two functions.
macro_rules! passed {
    (
        $(#[$attribute:meta])* [$($generics:tt)*] $type:ty: $host:ty => $raw:ty => $bound:ty,
        |$value:ident, $name:pat_param, $packer:pat_param| $pack:expr,
        |$launch:pat_param, $from:pat_param| $bind:expr $(,)?
    ) => {
        $(#[$attribute])*
        // SAFETY: each `Raw` here is valid as any bytes, and addresses come only from `lend`.
        unsafe impl<$($generics)*> Passed for $type {
            type Raw = $raw;
            type Bound<'launch> = $bound;
            #[cfg(not(target_arch = "nvptx64"))]
            type Host<'call> = $host;

            #[inline(always)]
            unsafe fn bind($launch: &(), $from: Self::Raw) -> Self::Bound<'_> {
                $bind
            }

            #[cfg(not(target_arch = "nvptx64"))]
            fn pack<'call>(
                $value: Self::Host<'call>,
                $name: &'static str,
                offset: usize,
                packer: &mut Packer<'call>,
            ) {
                let $packer = &mut *packer;
                let plain = $pack;
                packer.write(offset, plain);
            }
        }
    };
}

/// Plain data. Kernel parameters are aligned to 16 bytes at most, whatever the type asks.
#[repr(C, packed(16))]
pub struct ByValue<T>(T);

passed! {
    #[diagnostic::do_not_recommend]
    [T: Plain] T: T => ByValue<T> => T,
    |value, _, _| value,
    |_, raw| raw.0,
}

// In a struct or under an alias, a view is an address and then a length.
passed! {
    [T: Element] View<'_, T>: &'call dyn Lend<T> => [usize; 2] => Global<'launch, T>,
    |buffer, name, packer| packer.lend(name, buffer.lend()),
    // SAFETY: the call borrows the buffer until the launch ends.
    |launch, [address, len]| unsafe { bind_view(launch, global(address), len) },
}

/// A word of the memory behind a view of type `V`. It is no [`Element`], so no buffer has any, and only
/// that view's owner on the host lends them.
pub struct WordOf<V>(PhantomData<V>);

/// Implements [`Passed`] for a view that is made from its owner's words.
macro_rules! owned {
    ($view:ident<$($type:ident),*>) => {
        passed! {
            [$($type: Plain),*] $view<'_, $($type),*>:
                &'call dyn Lend<WordOf<$view<'static, $($type),*>>>
                => [usize; 2] => $view<'launch, $($type),*>,
            |owner, name, packer| packer.lend(name, owner.lend()),
            // SAFETY: it was packed as a view is, and its owner laid the words out for it.
            |launch, raw| unsafe { $view::new(View::<u64>::bind(launch, raw)) },
        }
    };
}

owned!(GlobalMap<K, V>);
owned!(GlobalQueue<T>);

/// Finds the elements of a shared array that is declared by an alias.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view",
    note = "declare shared memory as `#[shared(LEN)] name: Shared<T>`"
)]
pub trait Viewing {
    /// What the view holds.
    type Element;
}

impl<T> Viewing for View<'_, T> {
    type Element = T;
}

#[inline(always)]
fn global<T>(address: usize) -> *mut T {
    let start: *mut u8 = arch::global_pointer(address);
    start.cast()
}

// The macros put these two in place of types that `bytemuck` might yet make plain.

/// Stands for `bool`.
pub struct Flag;

passed! {
    [] Flag: bool => u8 => bool,
    |value, _, _| u8::from(value),
    |_, raw| raw != 0,
}

/// Stands for `Option<Global<T>>`.
pub struct Optional<T>(PhantomData<T>);

/// The address of no buffer. Zero will not do, as an empty buffer may have it.
const ABSENT: usize = usize::MAX;

passed! {
    [T: Element] Optional<T>: Option<&'call dyn Lend<T>> => [usize; 2] => Option<Global<'launch, T>>,
    |buffer, name, packer| buffer.map_or([ABSENT, 0], |buffer| packer.lend(name, buffer.lend())),
    // SAFETY: one that is present was packed as a view is.
    |launch, raw| (raw[0] != ABSENT).then(|| unsafe { View::<T>::bind(launch, raw) }),
}
