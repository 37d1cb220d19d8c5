//! Structs of locks, and structs of views.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Field, Fields, ItemStruct, Result, parse_quote};

use crate::instances;
use crate::signature::Passed;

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
    let (Fields::Named(_), [lifetime]) = (fields, &Vec::from_iter(generics.lifetimes())[..]) else {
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
            #cfgs #via::pack(host.#field, #label, offset + ::core::mem::offset_of!(Self::Raw, #field), packer);
        });
    }
    let on_host = quote!(#[cfg(not(target_arch = "nvptx64"))]);
    let ((parameters, arguments, bounds), names) =
        (generics.split_for_impl(), instances::names(generics));
    // A derive would ask that the elements be `Copy`, which locks are not.
    let copy = |cfg: &TokenStream, name: &Ident| {
        quote! {
            #cfg
            #[automatically_derived]
            impl #parameters ::core::marker::Copy for #name #arguments #bounds {}
            #cfg
            #[automatically_derived]
            impl #parameters ::core::clone::Clone for #name #arguments #bounds {
                #[inline(always)]
                fn clone(&self) -> Self { *self }
            }
        }
    };
    let copies = [copy(&quote!(), name), copy(&on_host, &twin)];
    Ok(quote! {
        #[derive(#private::Described)]
        #item

        #[doc = #about]
        #on_host
        #vis struct #twin #generics #bounds { #(#host),* }

        #(#copies)*

        const _: () = {
            #[repr(C)]
            pub struct __Raw #generics #bounds {
                #(#raw,)* __lifetime: ::core::marker::PhantomData<&#lifetime ()>
            }

            // SAFETY: each field is packed where it is bound from.
            #[automatically_derived]
            #[allow(clippy::undocumented_unsafe_blocks)]
            unsafe impl #parameters #private::Passed for #name #arguments #bounds {
                type Raw = __Raw #arguments;
                type Bound<'__launch> = #name<'__launch, #names>;
                #on_host
                type Host<'__call> = #twin<'__call, #names>;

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
