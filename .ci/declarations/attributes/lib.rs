//! Declares the attributes of `cuda_std` that warpsync uses.

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn address_space(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// Exports the function, so that it counts as used.
#[proc_macro_attribute]
pub fn kernel(_: TokenStream, item: TokenStream) -> TokenStream {
    let export: TokenStream = "#[unsafe(no_mangle)]".parse().expect("it is an attribute");
    export.into_iter().chain(item).collect()
}
