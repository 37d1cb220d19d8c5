//! Structs of plain data, which must have no padding.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Field, ItemStruct, Meta, Result, Token, Type, parse_quote};

use crate::instances;

pub fn attribute(options: &TokenStream, item: &ItemStruct) -> TokenStream {
    let private = quote!(::warpsync_kernels::__private);
    quote! {
        #[derive(::core::clone::Clone, ::core::marker::Copy, #private::Described, #private::CheckedPod)]
        #[plain_options(#options)]
        #[repr(C)]
        #item
    }
}

/// What `bytemuck` derives, for more generic structs and with errors in our own words. As a derive
/// it sees no field that a `cfg` removes.
pub fn derive(item: &ItemStruct) -> Result<TokenStream> {
    let ItemStruct { attrs, ident: name, generics, fields, .. } = item;
    let mut listed = Vec::new();
    for attribute in attrs.iter().filter(|it| it.path().is_ident("plain_options")) {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("instances") {
                return Err(option.error("expected `instances(<..>, ..)`"));
            }
            instances::parse(&option).map(|more| listed.extend(more))
        })?;
    }
    instances::check(&listed, generics)?;

    let mut bounded = generics.clone();
    for Field { ty, .. } in fields.iter().filter(|_| !generics.params.is_empty()) {
        let bound = quote_spanned!(ty.span()=> #ty: ::warpsync_kernels::Plain);
        bounded.make_where_clause().predicates.push(parse_quote!(#bound));
    }
    let (parameters, arguments, bounds) = bounded.split_for_impl();
    let bytemuck = quote!(::warpsync_kernels::__private::bytemuck);
    // SAFETY: each use has shown that the fields are plain, and fill the struct.
    let implement = |parameters: TokenStream, rest: TokenStream| {
        quote! {
            #[automatically_derived]
            #[allow(clippy::undocumented_unsafe_blocks)]
            unsafe impl #parameters #bytemuck::Zeroable for #name #rest {}
            #[automatically_derived]
            #[allow(clippy::undocumented_unsafe_blocks)]
            unsafe impl #parameters #bytemuck::Pod for #name #rest {}
        }
    };
    if listed.is_empty() && !generics.params.is_empty() {
        if !is_never_padded(item)? {
            let help = "some arguments could leave padding here: list those to use, as in \
                        `#[plain(instances(<u32, f32>))]`";
            return Err(Error::new_spanned(generics, help));
        }
        let bounds = bounds.iter().flat_map(|it| &it.predicates);
        let rest = quote!(#arguments where Self: ::core::marker::Copy + 'static, #(#bounds),*);
        return Ok(implement(quote!(#parameters), rest));
    }

    if listed.is_empty() {
        listed.push(parse_quote!(<>));
    }
    let each = listed.iter().map(|instance| {
        let given = (!instance.args.is_empty()).then(|| quote!(#instance).to_string());
        let padding = format!(
            "`{name}{}` has padding: put its fields in falling order of alignment, and fill any gap \
             at the end with a field such as `unused: [u8; 3]`",
            given.unwrap_or_default().replace(' ', ""),
        );
        let implemented = implement(quote!(), quote!(#instance));
        quote!(::core::assert!(is_full::#instance(), "{}", #padding); #implemented)
    });
    let sizes = fields.iter().map(|Field { ty, .. }| quote_spanned!(ty.span()=> ::warpsync_kernels::__private::plain_size::<#ty>()));
    Ok(quote! {
        const _: () = {
            #[allow(clippy::multiple_bound_locations)]
            const fn is_full #parameters () -> bool #bounds {
                ::core::mem::size_of::<#name #arguments>() == 0 #(+ #sizes)*
            }
            #(#each)*
        };
    })
}

/// Whether it is packed, or is all of one type and aligned as that is.
fn is_never_padded(ItemStruct { attrs, fields, .. }: &ItemStruct) -> Result<bool> {
    fn element(ty: &Type) -> String {
        match ty {
            Type::Array(array) => element(&array.elem),
            _ => ty.to_token_stream().to_string(),
        }
    }
    let mut hints = Vec::new();
    for repr in attrs.iter().filter(|it| it.path().is_ident("repr")) {
        hints.extend(repr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?);
    }
    let is_packed = hints.iter().any(|hint| {
        ["packed", "packed(1)"].contains(&&*quote!(#hint).to_string().replace(' ', ""))
    });
    let is_aligned = hints.iter().any(|hint| hint.path().is_ident("align"));
    let elements = Vec::from_iter(fields.iter().map(|field| element(&field.ty)));
    Ok(is_packed || !is_aligned && elements.iter().all(|it| *it == elements[0]))
}
