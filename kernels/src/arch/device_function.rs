//! Functions that CUDA C++ can call.

/// On the GPU, a function with the C calling convention and this symbol. On the simulator it is an
/// ordinary function, so that tests can check it and no program that links it gains a symbol.
macro_rules! device_function {
    ($symbol:expr, $(#[$meta:meta])* fn $($rest:tt)*) => {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = $symbol)]
        $(#[$meta])*
        pub unsafe extern "C" fn $($rest)*

        #[cfg(not(target_arch = "nvptx64"))]
        #[inline]
        #[track_caller]
        $(#[$meta])*
        pub unsafe fn $($rest)*
    };
}
pub(crate) use device_function;
