//! The three kinds of struct that a kernel can use: plain data, locks, and views.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Field, Fields, GenericParam, ItemStruct, Result, parse_quote};

use crate::signature::Passed;

pub fn plain(item: &ItemStruct) -> TokenStream {
    let private = quote!(::warpsync_kernels::__private);
    // `bytemuck` knows which generic structs can have no padding.
    let derive = if item.generics.params.is_empty() {
        quote!(#[derive(#private::CheckedPod)])
    } else {
        quote! {
            #[derive(#private::bytemuck::Pod, #private::bytemuck::Zeroable)]
            #[bytemuck(crate = "::warpsync_kernels::__private::bytemuck")]
        }
    };
    quote! {
        #[derive(::core::clone::Clone, ::core::marker::Copy, #private::Described)]
        #derive
        #[repr(C)]
        #item
    }
}

/// What `bytemuck` derives, with errors in our own words. As a derive it sees no field that a `cfg`
/// removes.
pub fn checked_pod(ItemStruct { ident: name, fields, .. }: &ItemStruct) -> TokenStream {
    let private = quote!(::warpsync_kernels::__private);
    let sizes = fields
        .iter()
        .map(|Field { ty, .. }| quote_spanned!(ty.span()=> #private::plain_size::<#ty>()));
    let padding = format!(
        "`{name}` has padding: put its fields in falling order of alignment, and fill any gap at \
         the end with a field such as `unused: [u8; 3]`"
    );
    quote! {
        const _: () = {
            ::core::assert!(::core::mem::size_of::<#name>() == 0 #(+ #sizes)*, #padding);
            // SAFETY: the fields are plain, and fill the struct.
            #[automatically_derived]
            unsafe impl #private::bytemuck::Zeroable for #name {}
            // SAFETY: likewise.
            #[automatically_derived]
            unsafe impl #private::bytemuck::Pod for #name {}
        };
    }
}

pub fn sync_element(item: &ItemStruct) -> TokenStream {
    let (name, library) = (&item.ident, quote!(::warpsync_kernels));
    let mut generics = item.generics.clone();
    for Field { ty, .. } in &item.fields {
        let bound = quote_spanned!(ty.span()=> #ty: ::warpsync_kernels::__private::SyncField);
        generics.make_where_clause().predicates.push(parse_quote!(#bound));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[derive(#library::__private::Described)]
        #[repr(C)]
        #item

        // SAFETY: every field is valid as zeroes, and holds no pointer.
        #[automatically_derived]
        unsafe impl #parameters #library::Element for #name #arguments #bounds {}
        // SAFETY: every field changes only through its own atomics.
        #[automatically_derived]
        unsafe impl #parameters #library::SyncElement for #name #arguments #bounds {}
        // It conflicts with a `Drop`, which nothing on the device would run.
        #[allow(dead_code, drop_bounds)]
        const _: () = {
            trait MustNotImplementDrop {}
            impl<T: ::core::ops::Drop> MustNotImplementDrop for T {}
            impl #parameters MustNotImplementDrop for #name #arguments #bounds {}
        };
    }
}

pub fn views(item: &ItemStruct) -> Result<TokenStream> {
    let ItemStruct { vis, ident: name, generics, fields, .. } = item;
    let (Fields::Named(_), [GenericParam::Lifetime(lifetime)]) =
        (fields, &Vec::from_iter(&generics.params)[..])
    else {
        let help = format!(
            "a struct of views has named fields and one lifetime: \
             `struct {name}<'a> {{ values: Global<'a, u32> }}`"
        );
        return Err(Error::new_spanned(name, help));
    };
    let (lifetime, private) = (&lifetime.lifetime, quote!(::warpsync_kernels::__private));
    let twin = format_ident!("{name}Args");
    let about = format!("What the host passes for a [`{name}`].");
    let [mut host, mut raw, mut bound, mut packed] = [const { Vec::new() }; 4];
    for Field { attrs, vis, ident: field, ty, .. } in fields {
        let passed = Passed::field(ty)?;
        let (via, host_type) = (passed.via(), passed.in_struct(lifetime));
        let docs = attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let cfgs = attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let (cfgs, label) = (quote!(#(#cfgs)*), format!("{name}::{}", quote!(#field)));
        host.push(quote!(#(#docs)* #cfgs #vis #field: #host_type));
        raw.push(quote!(#cfgs #field: #via::Raw));
        bound.push(quote!(#cfgs #field: unsafe { #via::bind(launch, raw.#field) }));
        packed.push(quote! {
            #cfgs #via::pack(host.#field, #label, offset + ::core::mem::offset_of!(__Raw, #field), packer);
        });
    }
    let on_host = quote!(#[cfg(not(target_arch = "nvptx64"))]);
    Ok(quote! {
        #[derive(::core::clone::Clone, ::core::marker::Copy, #private::Described)]
        #item

        #[doc = #about]
        #on_host
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #vis struct #twin<#lifetime> { #(#host),* }

        const _: () = {
            #[repr(C)]
            pub struct __Raw<#lifetime> { #(#raw,)* __lifetime: ::core::marker::PhantomData<&#lifetime ()> }

            // SAFETY: each field is packed where it is bound from.
            #[automatically_derived]
            #[allow(clippy::undocumented_unsafe_blocks)]
            unsafe impl<#lifetime> #private::Passed for #name<#lifetime> {
                type Raw = __Raw<#lifetime>;
                type Bound<'__launch> = #name<'__launch>;
                #on_host
                type Host<'__call> = #twin<'__call>;

                #[inline(always)]
                unsafe fn bind(launch: &(), raw: Self::Raw) -> Self::Bound<'_> {
                    #name { #(#bound),* }
                }

                #on_host
                fn pack<'__call>(
                    host: Self::Host<'__call>,
                    _: &'static str,
                    offset: usize,
                    packer: &mut #private::Packer<'__call>,
                ) {
                    #(#packed)*
                }
            }
        };
    })
}
