//! What C and PTX see of an exported function, and the macros that record it.

/// A type as C spells it.
#[derive(Clone, Copy)]
pub struct Type {
    /// The name of the type, or of what it points to.
    pub name: &'static str,
    pub is_pointer: bool,
    /// Its size as a parameter.
    pub bytes: usize,
}

pub struct Parameter {
    pub name: &'static str,
    pub kind: Type,
}

pub struct Function {
    pub symbol: &'static str,
    pub doc: &'static [&'static str],
    pub parameters: &'static [Parameter],
    pub returns: Type,
}

/// A type whose bytes only our functions touch.
pub struct Opaque {
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub bytes: usize,
    pub align: usize,
}

/// A type that C has a name for. There is no `bool`, whose passing C compilers do not agree on.
pub trait CType: Sized {
    const NAME: &'static str;
    const TYPE: Type = Type { name: Self::NAME, is_pointer: false, bytes: size_of::<Self>() };
}

impl<T: CType> CType for &T {
    const NAME: &'static str = T::NAME;
    const TYPE: Type = Type { name: T::NAME, is_pointer: true, bytes: size_of::<Self>() };
}

// No `<stdint.h>` names: NVRTC, which CuPy uses, has no such header.
macro_rules! names {
    ($($type:ty = $name:literal,)*) => {$(
        impl CType for $type {
            const NAME: &'static str = $name;
        }
    )*};
}

names! {
    () = "void",
    i32 = "int",
    u32 = "unsigned int",
    i64 = "long long",
    u64 = "unsigned long long",
    f32 = "float",
    f64 = "double",
}

/// Names Rust types in C, and lists them as `TYPES`.
macro_rules! opaque_types {
    ($($(#[doc = $doc:literal])+ $name:ident = $type:ty;)*) => {
        $(impl $crate::export::abi::CType for $type {
            const NAME: &'static str = stringify!($name);
        })*

        pub(super) const TYPES: &[$crate::export::abi::Opaque] = &[$(
            $crate::export::abi::Opaque {
                name: stringify!($name),
                doc: &[$($doc),+],
                bytes: size_of::<$type>(),
                align: align_of::<$type>(),
            }
        ),*];
    };
}
pub(super) use opaque_types;

/// On the GPU, a function with the C calling convention and this symbol. On the simulator it is an
/// ordinary function, so that tests can check it and no program that links it gains a symbol.
macro_rules! device_function {
    ($symbol:expr, $(#[$meta:meta])* fn $($rest:tt)*) => {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = $symbol)]
        // Rust-CUDA drops a function that no kernel calls.
        #[cfg_attr(feature = "rust-cuda", nvvm_internal::used)]
        $(#[$meta])*
        pub unsafe extern "C" fn $($rest)*

        #[cfg(not(target_arch = "nvptx64"))]
        #[inline]
        #[track_caller]
        $(#[$meta])*
        pub unsafe fn $($rest)*
    };
}
pub(super) use device_function;

/// Defines device functions with the symbols `warpsync_<name><suffix>`, and lists them as
/// `FUNCTIONS`. A doc comment is the caller's contract, and covers those after it that have none.
macro_rules! device_functions {
    (
        suffix = $suffix:expr;
        $(
            $(#[doc = $doc:literal])*
            fn $name:ident($($parameter:ident: $type:ty),*) $(-> $returns:ty)? $body:block
        )*
    ) => {
        $($crate::export::abi::device_function! {
            concat!("warpsync_", stringify!($name), $suffix),
            $(#[doc = $doc])*
            #[allow(clippy::missing_safety_doc, reason = "the header's text is the contract")]
            fn $name($($parameter: $type),*) $(-> $returns)? $body
        })*

        pub const FUNCTIONS: &[$crate::export::Function] = {
            use $crate::export::abi::{CType, Function, Parameter};
            &[$(Function {
                symbol: concat!("warpsync_", stringify!($name), $suffix),
                doc: &[$($doc),*],
                parameters: &[$(Parameter { name: stringify!($parameter), kind: <$type>::TYPE }),*],
                #[allow(unused_parens, reason = "with no return type, they are the unit type")]
                returns: <($($returns)?)>::TYPE,
            }),*]
        };
    };
}
pub(super) use device_functions;
