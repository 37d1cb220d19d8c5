//! The macros of `warpsync-kernels`. Use them through that crate.

mod expand;
mod generic;
mod identity;
mod instances;
mod operation;
mod plain;
mod print;
mod signature;
mod structs;

use proc_macro::TokenStream;
use syn::{ItemConst, ItemFn, ItemStruct, parse_macro_input};

/// Makes a function a kernel.
///
/// Compiled for the GPU, it becomes a PTX entry point with the function's name. On the host, the
/// same name is a function that takes the arguments and returns a `Call` for `Device::launch`.
///
/// | Parameter | The host passes | In the PTX |
/// |---|---|---|
/// | `Global<T>` | `&Buffer<T>` or `Slice<T>` | a pointer, then a 64-bit length |
/// | a number, or other plain data | the value | the value, aligned to at most 16 |
/// | `bool` | the value | a byte, 0 or 1 |
/// | `Option<Global<T>>` | `Some(&buffer)`, `Some(&slice)` or `None` | a struct of an address, all ones for `None`, and a length |
/// | a [`#[views]`](macro@views) struct `Name` | a `NameArgs` | a C struct of the fields |
/// | `GlobalMap<K, V>`, `GlobalQueue<T>` | `&HashMap<K, V>`, `&Queue<T>` | a struct of an address and a length in 64-bit words |
/// | `#[shared(LEN)] name: Shared<T>` | nothing | a static shared array |
/// | `#[shared(dynamic)] name: Shared<T>` | its length | the length; the array, padded to 16 bytes, is at the front of the dynamic shared memory |
/// | `DynamicShared` | nothing; the launch sets `shared_bytes` | the rest of the dynamic shared memory |
/// | `BlockTeam`, `ClusterTeam` | nothing; the block is the team | a static shared array, and `.reqntid` |
/// | `SyncGrid` | nothing; the launch is cooperative | a pointer to a zeroed `u32` |
/// | `NamedBarrier`, or an array of them | nothing; a kernel has at most 15 | nothing |
///
/// Plain data, views and structs may have aliases. For an alias of `Global<T>` the host passes
/// `&buffer` or `&slice`, and the PTX has a struct of an address and a length. The other types are
/// recognized by name.
///
/// Plain shared memory starts with unspecified contents; locks in it are zeroed, behind a barrier,
/// before the body runs.
///
/// A kernel may have type and const parameters, which its bounds and lengths may use.
/// `#[kernel(instances(<f16, 8>, <f32, 4>))]` lists what it is compiled for. In the PTX each instance
/// is named after the kernel and its arguments, as `norm_f16_8`. To launch one that is not listed
/// is an error, on a simulator too.
///
/// A kernel cannot have a name that PTX reserves (`A7`, `WARP_SZ`, `function_name`, `inlined_at`),
/// nor that of a routine which its crate needs, such as `fmod` for `%`. The build says so.
///
/// `#[kernel(max_threads = 256, min_blocks = 4)]` is CUDA's `__launch_bounds__`. The default of
/// 1024 threads makes every block size launchable, and so limits a thread to 64 registers.
///
/// `#[kernel(cluster = 4)]` makes a cluster of each four blocks along x. The module
/// `warpsync_kernels::cluster` says what they can do.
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
    let mut parsed = signature::Options::default();
    let parser = syn::meta::parser(|option| parsed.parse(&option));
    parse_macro_input!(options with parser);
    let source = item.clone().into();
    let mut function = parse_macro_input!(item as ItemFn);
    let expanded = signature::parameters(&mut function, &mut parsed).and_then(|parameters| {
        if parsed.instances.is_empty() {
            Ok(expand::kernel(&function, &source, &parameters, &parsed))
        } else {
            generic::kernel(&function, &source, &parameters, &parsed)
        }
    });
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Compiles device-wide operations for a constant of type `Reducer`, `Predicate` or `SortKey`.
///
/// The module `warpsync_kernels::ops` shows how. The kernels are named after the constant, in lower
/// case: `TOTAL` gives `total_reduce`, `total_scan`, and so on.
#[proc_macro_attribute]
pub fn operation(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as syn::parse::Nothing);
    let item = parse_macro_input!(item as ItemConst);
    operation::expand(item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a struct plain data: `#[repr(C)]`, `Copy`, and fit for buffers, locks and parameters.
///
/// Its fields must be plain and leave no padding, so that both sides agree on every byte.
///
/// A generic struct is plain for any plain arguments if its fields are of one type, or arrays of it.
/// Any other lists its arguments, as in `#[plain(instances(<u32, f32>, <u64, f64>))]`, and code that
/// is generic over it says `where Pair<K, V>: Plain`.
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
    plain::attribute(&options.into(), &parse_macro_input!(item as ItemStruct)).into()
}

#[doc(hidden)]
#[proc_macro_derive(CheckedPod, attributes(plain_options))]
pub fn checked_pod(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as ItemStruct);
    plain::derive(&item).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro_derive(Described)]
pub fn described(item: TokenStream) -> TokenStream {
    identity::of_struct(&parse_macro_input!(item as ItemStruct)).into()
}

/// Makes a struct of atomics and locks, or of arrays of them, an element of buffers and shared arrays.
///
/// It becomes `#[repr(C)]` and a `SyncElement`, which a view's `at` lends. Zeroed memory is a valid one.
///
/// ```
/// # use warpsync_kernels::{*, atomic::{Atomic, Relaxed}};
/// #[sync_element]
/// #[derive(Debug, Default)]
/// struct Bucket {
///     visits: Atomic<u32>,
///     latest: Mutex<[u32; 2]>,
/// }
///
/// #[kernel]
/// fn visit(buckets: Global<Bucket>) {
///     let visit = buckets.at(0).visits.fetch_add(1, Relaxed);
///     *buckets.at(0).latest.lock() = [visit, grid().rank() as u32];
/// }
/// # let device = warpsync::Device::simulator();
/// let buckets = device.zeroed(1)?;
/// device.launch(visit(&buckets)).block(8).simulate()?;
/// assert_eq!(buckets.read(0)?.visits.into_inner(), 8);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[proc_macro_attribute]
pub fn sync_element(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as syn::parse::Nothing);
    structs::sync_element(&parse_macro_input!(item as ItemStruct)).into()
}

/// Makes a struct that holds views `Copy`, and a kernel parameter.
///
/// A field is a `Global`, an `Option` of one, a `bool`, plain data, or another such struct. For a
/// struct `Name` the host passes a `NameArgs`, with `&buffer` or `&slice` for each view. Type and
/// const parameters may follow the lifetime, as in `Table<'a, K: Plain>`.
///
/// ```
/// # use warpsync_kernels::*;
/// #[views]
/// struct Graph<'a> {
///     starts: Global<'a, u32>,
///     weights: Option<Global<'a, f32>>,
///     directed: bool,
/// }
///
/// #[kernel]
/// fn degrees(graph: Graph, out: Global<u32>) {
///     let node = grid().rank();
///     out.write(node, graph.starts.read(node + 1) - graph.starts.read(node));
/// }
/// # let device = warpsync::Device::simulator();
/// let (starts, out) = (device.upload(&[0, 2, 7])?, device.zeroed(2)?);
/// let graph = GraphArgs { starts: &starts, weights: None, directed: true };
/// device.launch(degrees(graph, &out)).block(2).simulate()?;
/// assert_eq!(out.to_vec()?, [2, 5]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[proc_macro_attribute]
pub fn views(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as syn::parse::Nothing);
    let item = parse_macro_input!(item as ItemStruct);
    structs::views(&item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Prints from a kernel to standard output, as `std`'s macro does; see `warpsync_kernels::printing`.
#[proc_macro]
pub fn print(input: TokenStream) -> TokenStream {
    let tokens = input.clone().into();
    parse_macro_input!(input as print::Format).expand(&tokens, "").into()
}

/// As [`print!`], with a line end.
#[proc_macro]
pub fn println(input: TokenStream) -> TokenStream {
    let tokens = input.clone().into();
    parse_macro_input!(input as print::Format).expand(&tokens, "\n").into()
}
