//! The attributes of `warpsync-kernels`. Use them through that crate.

mod expand;
mod signature;

use proc_macro::TokenStream;
use quote::quote;
use syn::{ItemFn, ItemStruct, parse_macro_input};

/// Makes a function a kernel.
///
/// Compiled for the GPU, it becomes a PTX entry point with the function's name. On the host, the
/// same name is a function that takes the arguments and returns a `Call` for `Device::launch`.
///
/// | Parameter | The host passes | In the PTX |
/// |---|---|---|
/// | `Global<T>` | `&Buffer<T>` or `Slice<T>` | a pointer, then a 64-bit length |
/// | a number, or other plain data | the value | the value, aligned to at most 16 |
/// | `#[shared(LEN)] name: Shared<T>` | nothing | a static shared array |
/// | `DynamicShared` | nothing; the launch sets `shared_bytes` | dynamic shared memory |
/// | `SyncGrid` | nothing; the launch is cooperative | a pointer to a zeroed `u32` |
///
/// These types are recognized by name, so do not rename them. Plain shared memory starts with
/// unspecified contents; locks in it are zeroed, behind a barrier, before the body runs.
///
/// `#[kernel(max_threads = 256, min_blocks = 4)]` is CUDA's `__launch_bounds__`. The default of
/// 1024 threads makes every block size launchable, and so limits a thread to 64 registers.
///
/// ```
/// use warpsync_kernels::{Global, grid, kernel};
///
/// #[kernel(max_threads = 256)]
/// fn scale(data: Global<f32>, factor: f32) {
///     if let Some(value) = data.get(grid().rank()) {
///         data.write(grid().rank(), value * factor);
///     }
/// }
///
/// let device = warpsync::Device::simulator();
/// let data = device.upload(&[1.0, 2.5])?;
/// device.launch(scale(&data, 2.0)).block(32).simulate()?;
/// assert_eq!(data.to_vec()?, [2.0, 5.0]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut bounds = signature::Bounds::default();
    let parser = syn::meta::parser(|option| bounds.parse(&option));
    parse_macro_input!(options with parser);
    let mut function = parse_macro_input!(item as ItemFn);
    signature::parameters(&mut function)
        .map(|parameters| expand::kernel(&function, &parameters, &bounds))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a struct plain data: `#[repr(C)]`, `Copy`, and fit for buffers, locks and parameters.
///
/// Its fields must be plain and leave no padding, so that both sides agree on every byte.
///
/// ```
/// #[warpsync_kernels::plain]
/// struct Hit {
///     cell: u32,
///     energy: f32,
/// }
///
/// let hits = warpsync::Device::simulator().upload(&[Hit { cell: 7, energy: 0.5 }])?;
/// assert_eq!(hits.to_vec()?[0].cell, 7);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[proc_macro_attribute]
pub fn plain(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as syn::parse::Nothing);
    let item = parse_macro_input!(item as ItemStruct);
    quote! {
        #[derive(
            ::core::clone::Clone,
            ::core::marker::Copy,
            ::warpsync_kernels::__private::bytemuck::Pod,
            ::warpsync_kernels::__private::bytemuck::Zeroable,
        )]
        #[bytemuck(crate = "::warpsync_kernels::__private::bytemuck")]
        #[repr(C)]
        #item
    }
    .into()
}
