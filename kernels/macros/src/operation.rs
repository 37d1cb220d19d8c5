//! Writes the kernels of a device-wide operation, and the constant that lets the host call them.
//!
//! Each kernel has a shared array of its element, even an empty one, so that a launch compares the
//! layout of that type on the two sides.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, ItemConst, Result};

use crate::signature::name_and_arguments;

pub fn expand(mut item: ItemConst) -> Result<TokenStream> {
    let (kind, types) = name_and_arguments(&item.ty);
    let (library, function) = (quote!(::warpsync_kernels), &item.expr);
    let ops = quote!(#library::__private::ops);
    let stem = item.ident.unraw().to_string().to_lowercase();
    let [reduce, scan, by_key, merge, select, key] =
        ["reduce", "scan", "by_key", "merge", "select", "key"]
            .map(|it| format_ident!("{stem}_{it}"));
    let on_host = quote!(#[cfg(not(target_arch = "nvptx64"))]);
    let nothing = quote!(::core::marker::PhantomData);
    let size = types.first().map(|element| quote!(#ops::checked_size::<#element>()));
    let tiling = |most| quote!({ #ops::rows(#size, #most) }, { #ops::run_len(#size, #most) });
    let kernel = |blocks: TokenStream| quote!(#[#library::kernel(max_threads = #ops::THREADS, min_blocks = #blocks)]);

    let (value, kernels) = match (kind.as_str(), &types[..]) {
        ("Reducer", [element]) => {
            let value = quote!(#library::ops::Reducer {
                kernels: #ops::ReducerKernels {
                    #on_host reduce: |job| #reduce(job),
                    #on_host scan: |job| #scan(job),
                    #on_host by_key: |job, places| #by_key(job, places),
                    #on_host merge: |job, words| #merge(job, words),
                },
                element: #nothing,
            });
            let (tiling, items) = (tiling(quote!(16)), quote!({ #ops::chunk_items(#size) }));
            let folding = kernel(quote!(#ops::RESIDENT_FOLDING));
            let kernel = kernel(quote!(#ops::resident(#size)));
            let kernels = quote! {
                #folding
                fn #reduce(
                    __job: #ops::Reduce,
                    #[shared(0)] _element: #library::Shared<#element>,
                    #[shared(#ops::reduce_bytes::<#element>())] __memory: #library::Shared<u8>,
                ) {
                    __job.run::<#element, _, #tiling, #items>(#function, __memory);
                }

                #kernel
                fn #scan(
                    __job: #ops::Scan,
                    #[shared(#ops::store_stage(#size))] __stage: #library::Shared<#element>,
                    #[shared(#ops::scan_bytes::<#element>())] __memory: #library::Shared<u8>,
                ) {
                    __job.run::<#element, _, #tiling>(#function, __stage, __memory);
                }

                #folding
                fn #by_key(
                    __job: #ops::ByKey,
                    #[shared(0)] _element: #library::Shared<#element>,
                    #[shared(#ops::by_key_bytes::<#element>())] __memory: #library::Shared<u8>,
                    #[shared(dynamic)] __places: #library::Shared<u16>,
                ) {
                    __job.run::<#element, _, #items>(#function, __memory, __places);
                }

                #[#library::kernel(max_threads = #ops::MERGE_THREADS, min_blocks = 1)]
                fn #merge(
                    __job: #ops::Merge,
                    #[shared(0)] _element: #library::Shared<#element>,
                    #[shared(dynamic)] __near: #library::Shared<u64>,
                ) {
                    __job.run::<#element, _>(#function, __near);
                }
            };
            (value, kernels)
        }
        ("Predicate", [element, argument @ ..]) if argument.len() < 2 => {
            let (tiling, kernel) =
                (tiling(quote!(#ops::SELECT_RUN)), kernel(quote!(#ops::resident(#size))));
            let given = Vec::from_iter(argument.iter().map(|_| quote!(__argument)));
            let pattern = given.first().cloned().unwrap_or(quote!(()));
            let value = quote!(#library::ops::Predicate {
                #on_host kernel: |job, #pattern| #select(job #(, #given)*),
                types: #nothing,
            });
            let kernels = quote! {
                #kernel
                fn #select(
                    __job: #ops::Select,
                    #(#given: #argument,)*
                    #[shared(#ops::select_stage(#size))] __stage: #library::Shared<#element>,
                ) {
                    fn typed<F: Fn(#element #(, #argument)*) -> bool>(function: F) -> F { function }
                    let __keeps = |element| typed(#function)(element #(, #given)*);
                    __job.by_predicate::<#element, #tiling>(__keeps, __stage);
                }
            };
            (value, kernels)
        }
        ("SortKey", [element, number]) => {
            let value = quote!(#library::ops::SortKey { #on_host kernel: |job| #key(job), types: #nothing });
            let kernels = quote! {
                #[#library::kernel]
                fn #key(__job: #ops::Extract, #[shared(0)] _element: #library::Shared<#element>) {
                    __job.run::<#element, #number>(#function);
                }
            };
            (value, kernels)
        }
        _ => {
            let help = "an operation is a `Reducer<T>`, a `Predicate<T>`, a `Predicate<T, A>` or a \
                        `SortKey<T, K>`, from `warpsync_kernels::ops`";
            return Err(Error::new_spanned(&item.ty, help));
        }
    };
    *item.expr = Expr::Verbatim(value);
    Ok(quote! {
        #[cfg_attr(target_arch = "nvptx64", allow(dead_code))]
        #[allow(clippy::redundant_closure)]
        #item
        #kernels
    })
}
