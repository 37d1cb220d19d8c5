//! The host half of what `#[kernel]` expands to: a call that the `warpsync` crate can launch.

extern crate std;

use core::any::{Any, TypeId, type_name};
use std::sync::Arc;
use std::vec::Vec;

pub use warpsync_module::identity::Identity;
use warpsync_sim::Memory;

use crate::shared::sized_bytes;
use crate::{Element, Plain};

/// A kernel with its arguments, ready for `Device::launch`.
///
/// Calling a `#[kernel]` function on the host makes one.
#[must_use = "a call does nothing until it is launched"]
pub struct Call<'a> {
    descriptor: Result<&'static Descriptor, Unlisted>,
    values: Vec<Value<'a>>,
}

/// An instance of a generic kernel that was not compiled.
#[derive(Clone, Copy)]
pub struct Unlisted {
    /// The kernel's name.
    pub kernel: &'static str,
    /// Its arguments, with their angle brackets.
    pub arguments: &'static str,
}

/// The instance whose marker type is `M`, or else a call that no launch takes.
pub fn listed<M: 'static>(
    kernel: &'static str,
    instances: &[(TypeId, &'static Descriptor)],
) -> Result<&'static Descriptor, Call<'static>> {
    let found = instances.iter().find(|(marker, _)| *marker == TypeId::of::<M>());
    found.map(|(_, descriptor)| *descriptor).ok_or_else(|| {
        let arguments = type_name::<M>().trim_start_matches(|it| it != '<');
        Call { descriptor: Err(Unlisted { kernel, arguments }), values: Vec::new() }
    })
}

#[doc(hidden)]
impl<'a> Call<'a> {
    /// # Safety
    ///
    /// The values have the types that the descriptor's entry point reads.
    pub unsafe fn new<const N: usize>(
        descriptor: &'static Descriptor,
        values: [Value<'a>; N],
    ) -> Self {
        Self { descriptor: Ok(descriptor), values: values.into() }
    }

    pub fn descriptor(&self) -> Result<&'static Descriptor, Unlisted> {
        self.descriptor
    }

    pub fn values(&self) -> &[Value<'a>] {
        &self.values
    }

    /// Every buffer, with its name in reports.
    pub fn buffers(&self) -> impl Iterator<Item = &(&'static str, Span<'a>)> + Clone {
        self.values.iter().flat_map(|value| match value {
            Value::Buffer(buffer) => core::slice::from_ref(buffer),
            Value::Packed(packer) => &packer.buffers,
            _ => &[],
        })
    }

    /// The dynamic shared memory that its `#[shared(dynamic)]` arrays take.
    #[inline]
    pub fn shared_bytes(&self) -> usize {
        self.values.iter().fold(0, |sum, value| match value {
            Value::SharedLen { bytes, .. } => sum.saturating_add(*bytes),
            _ => sum,
        })
    }
}

/// Device memory that can be passed for a `Global<T>` parameter: a `&Buffer<T>` or a `Slice<T>`.
///
/// # Safety
///
/// Only the `warpsync` crate implements this. The span holds valid `T`s for `'a`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a `Global<{T}>` parameter",
    label = "expected `&Buffer<{T}>` or `Slice<{T}>`"
)]
pub unsafe trait Argument<'a, T: Element> {
    #[doc(hidden)]
    fn span(self) -> Span<'a>;
}

/// Device memory that can be borrowed for an optional view, or for a view in a struct.
///
/// # Safety
///
/// As for [`Argument`].
#[diagnostic::on_unimplemented(
    message = "`&{Self}` cannot be passed for a `Global<{T}>`",
    label = "expected `&Buffer<{T}>` or `&Slice<{T}>`"
)]
pub unsafe trait Lend<T> {
    /// The elements.
    fn lend(&self) -> Span<'_>;
}

/// A run of elements in one device's memory.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// Which device the memory belongs to.
    pub device: u64,
    /// The allocation, if it is the simulator's.
    pub memory: Option<&'a Arc<Memory>>,
    /// What the host keeps of the allocation, unless the memory is borrowed.
    pub owner: Option<&'a dyn Any>,
    /// The address of the first element.
    pub address: u64,
    /// The number of elements.
    pub len: usize,
    /// The size of one element.
    pub element_bytes: usize,
}

/// One argument of a call.
pub enum Value<'a> {
    /// A buffer, with its parameter's name. It becomes two parameters: address and length.
    Buffer((&'static str, Span<'a>)),
    /// The bytes of one parameter.
    Packed(Packer<'a>),
    /// The length of a `#[shared(dynamic)]` array.
    SharedLen {
        /// The number of elements, which is the parameter.
        len: usize,
        /// Their size, padded.
        bytes: usize,
    },
    /// The address of the grid barrier, which the device supplies.
    GridBarrier,
}

impl Value<'_> {
    /// The argument for a `#[shared(dynamic)]` array.
    pub fn shared_len<T>(len: usize) -> Self {
        Self::SharedLen { len, bytes: sized_bytes::<T>(len) }
    }
}

/// The bytes of a parameter, and the buffers whose addresses are among them.
pub struct Packer<'a> {
    /// As the entry point reads them.
    pub bytes: Parameter,
    buffers: Vec<(&'static str, Span<'a>)>,
}

impl<'a> Packer<'a> {
    #[inline]
    pub(crate) fn zeroed(bytes: usize) -> Self {
        Self { bytes: Parameter::from_elem(0, bytes), buffers: Vec::new() }
    }

    pub(crate) fn write<T: Plain>(&mut self, offset: usize, value: T) {
        self.bytes[offset..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    }

    /// Adds a buffer to the call, and gives its address and length.
    pub(crate) fn lend(&mut self, name: &'static str, span: Span<'a>) -> [usize; 2] {
        self.buffers.push((name, span));
        [span.address as usize, span.len]
    }
}

/// A shared array. Without a size, it is the dynamic shared memory.
pub struct SharedLayout {
    /// The parameter's name.
    pub name: &'static str,
    /// The size, padded to 16 bytes.
    pub bytes: Option<usize>,
    /// The alignment.
    pub align: usize,
    /// The size of one element.
    pub element_bytes: usize,
    /// Whether any bytes are a valid element.
    pub plain: bool,
}

/// The bytes of one raw parameter, as the CUDA driver takes them.
pub type Parameter = smallvec::SmallVec<[u8; 16]>;

/// What the host knows of a kernel.
pub struct Descriptor {
    /// The PTX symbol.
    pub name: &'static str,
    /// The most threads that a block may have.
    pub max_threads: usize,
    /// Whether a block is a row of just that many.
    pub has_team: bool,
    /// The blocks of its cluster; 1 if it has none.
    pub cluster: usize,
    /// The shared arrays, in the order that the entry point asks for them.
    pub shared: &'static [SharedLayout],
    /// Runs one simulated thread. The parameters must come from the same call.
    pub entry: unsafe fn(&[Parameter]),
    /// What its PTX must have been compiled from.
    pub identity: Identity,
}

/// The next raw parameter.
///
/// # Safety
///
/// Its bytes are a valid `T`.
pub unsafe fn parameter<T>(parameters: &mut core::slice::Iter<Parameter>) -> T {
    let bytes = parameters.next().filter(|bytes| bytes.len() == size_of::<T>());
    let bytes = bytes.expect("the host passes what the descriptor asks for");
    // SAFETY: the size was checked, and the caller promises the rest.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __kernel {
    (
        name = $name:ident,
        symbol = $symbol:literal,
        max_threads = $max_threads:expr,
        min_blocks = $min_blocks:expr,
        cluster = [$($cluster:expr)?],
        identity = { $origin:literal, $marked:literal, $parameters:tt, [$($index:literal: $number:expr),*] },
        shared = $shared:tt,
        body = { $($body:tt)* },
        entry = ($($raw:ident: $type:ty),*) $entry:block,
        host = {
            signature = { $($signature:tt)* },
            shared = [$($layout:expr),*],
            has_team = $has_team:literal,
            result = |$descriptor:ident| $result:expr,
        },
    ) => {
        $($signature)* {
            $($body)*

            #[allow(unused_mut, unused_variables, unused_unsafe)]
            unsafe fn __entry(parameters: &[$crate::__private::Parameter]) {
                let mut parameters = parameters.iter();
                // SAFETY: the parameters were made from the values of its call, in this order.
                $(let $raw: $type = unsafe { $crate::__private::parameter(&mut parameters) };)*
                $entry
            }

            static __DESCRIPTOR: $crate::__private::Descriptor = $crate::__private::Descriptor {
                name: $symbol,
                max_threads: $max_threads,
                has_team: $has_team,
                cluster: [$($cluster,)? 1][0],
                shared: &[$($layout),*],
                entry: __entry,
                identity: $crate::__private::Identity {
                    origin: $origin,
                    parameters: &$parameters,
                    numbers: &[$($number as u64),*],
                },
            };
            let $descriptor = &__DESCRIPTOR;
            $result
        }
    };
}
