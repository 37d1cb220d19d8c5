//! Turns a generic kernel into one entry point for each instance, and one function for the host.
//!
//! An instance has the kernel's parameters with its own arguments put in. What means something only
//! under the kernel's bounds, such as `T::Wide` or a length, it gets through a trait of a marker type.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, GenericParam, Generics, ItemFn, Result, Type, parse_quote};

use crate::expand::{self, Entry, Host};
use crate::identity;
use crate::instances::{self, Instance};
use crate::signature::{self, Options, Parameter};

/// Rewrites a kernel's types and numbers for one instance. Each instance collects the same items.
struct Rewriter<'a> {
    generics: &'a Generics,
    instance: &'a Instance,
    /// The path to the items of the trait.
    via: TokenStream,
    declared: Vec<TokenStream>,
    defined: Vec<TokenStream>,
}

impl Rewriter<'_> {
    fn number(&mut self, value: &Expr) -> Expr {
        let (via, name) = (&self.via, format_ident!("NUMBER_{}", self.declared.len()));
        self.declared.push(quote!(const #name: usize;));
        self.defined.push(quote!(const #name: usize = (#value) as usize;));
        Expr::Verbatim(quote!(#via::#name))
    }

    fn ty(&mut self, ty: &Type) -> Type {
        Type::Verbatim(self.tokens(ty.to_token_stream()))
    }

    fn tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let (tokens, mut output) = (Vec::from_iter(tokens), TokenStream::new());
        let is = |token: &TokenTree, text: &str| token.to_string() == text;
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let (new, taken) = match rest {
                [TokenTree::Group(group), ..] => {
                    let inside = self.tokens(group.stream());
                    (Group::new(group.delimiter(), inside).into_token_stream(), 1)
                }
                // The later part of a path is no parameter, whatever its name.
                [colon, later, ..] if is(colon, ":") && matches!(later, TokenTree::Ident(_)) => {
                    (quote!(#colon #later), 2)
                }
                [TokenTree::Ident(word), after @ ..] if let Some(value) = self.argument(word) => {
                    match after {
                        [colon, _, item, ..] if is(colon, ":") => (self.projected(word, item), 4),
                        _ => (value, 1),
                    }
                }
                _ => (rest[0].to_token_stream(), 1),
            };
            output.extend(new);
            rest = &rest[taken..];
        }
        output
    }

    fn argument(&self, word: &Ident) -> Option<TokenStream> {
        let mut pairs = self.generics.params.iter().zip(&self.instance.args);
        let (_, argument) = pairs.find(|(parameter, _)| match parameter {
            GenericParam::Type(it) => it.ident == *word,
            GenericParam::Const(it) => it.ident == *word,
            GenericParam::Lifetime(_) => false,
        })?;
        Some(argument.to_token_stream())
    }

    fn projected(&mut self, parameter: &Ident, item: &TokenTree) -> TokenStream {
        let (via, name) = (&self.via, format_ident!("Type{}", self.declared.len()));
        self.declared.push(quote!(type #name;));
        self.defined.push(quote!(type #name = #parameter::#item;));
        quote!(#via::#name)
    }
}

/// The kernel's name, and then each word and number of the arguments: `norm_f16_8`.
fn symbol(name: &str, instance: &Instance) -> String {
    let text = instance.args.to_token_stream().to_string().replace('-', " minus ");
    let words = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    Vec::from_iter([name].into_iter().chain(words)).join("_")
}

pub fn kernel(
    function: &ItemFn,
    source: &TokenStream,
    parameters: &[Parameter],
    options: &Options,
) -> Result<TokenStream> {
    let (generics, name) = (&function.sig.generics, function.sig.ident.unraw().to_string());
    let [body, marker, parts] =
        ["body", "Marker", "Parts"].map(|it| format_ident!("__{it}_{name}"));
    let private = quote!(::warpsync_kernels::__private);
    let (mut symbols, mut entries, mut choices) = (Vec::new(), Vec::new(), Vec::new());
    let (mut declared, mut defined) = (Vec::new(), Vec::new());
    for instance in &options.instances {
        let (symbol, arguments) = (symbol(&name, instance), &instance.args);
        signature::require_free(&symbol, instance)?;
        if symbols.contains(&symbol) {
            let help = format!("two instances would be named `{symbol}` in the PTX");
            return Err(Error::new_spanned(instance, help));
        }
        let via = quote!(<#marker<#arguments> as #parts>);
        let mut rewriter = Rewriter { generics, instance, via, declared: vec![], defined: vec![] };
        let bounds = options.bounds.each_ref().map(|bound| rewriter.number(bound));
        let parameters = Vec::from_iter(parameters.iter().map(|parameter| {
            let mut parameter = parameter.clone();
            let (ty, len) = parameter.kind.parts();
            ty.into_iter().for_each(|ty| *ty = rewriter.ty(ty));
            len.into_iter().for_each(|len| *len = rewriter.number(len));
            parameter
        }));
        (declared, defined) = (rewriter.declared, rewriter.defined);

        let types = (generics.params.iter().zip(arguments))
            .filter(|(parameter, _)| matches!(parameter, GenericParam::Type(_)))
            .map(|(_, argument)| parse_quote!(#argument));
        let descriptor = format_ident!("__instance_{symbol}");
        let entry = Entry {
            symbol: &symbol,
            parameters: &parameters,
            bounds: &bounds,
            identity: identity::of_kernel(source, &parameters, &bounds, &Vec::from_iter(types)),
            items: quote!(),
            body: quote!(#body::<#arguments>),
        };
        let signature =
            quote!(#[allow(non_snake_case)] fn #descriptor() -> &'static #private::Descriptor);
        entries.push(entry.expand(&signature, &quote!(__descriptor)));
        choices.push(quote!((::core::any::TypeId::of::<#marker<#arguments>>(), #descriptor())));
        symbols.push(symbol);
    }

    let (with_bounds, arguments, bounds) = generics.split_for_impl();
    let (names, types) = (instances::names(generics), generics.type_params().map(|it| &it.ident));
    let Host { signature, call } = Host::new(function, parameters);
    let body = expand::body(function, &body);
    Ok(quote! {
        #body

        #[allow(dead_code, non_camel_case_types)]
        struct #marker #with_bounds (#(::core::marker::PhantomData<#types>),*) #bounds;
        #[allow(non_camel_case_types)]
        trait #parts { #(#declared)* }
        #[allow(unused_parens, trivial_numeric_casts, clippy::unnecessary_cast)]
        impl #with_bounds #parts for #marker #arguments #bounds { #(#defined)* }

        #(#entries)*

        #[cfg(not(target_arch = "nvptx64"))]
        #signature {
            match #private::listed::<#marker<#names>>(#name, &[#(#choices),*]) {
                ::core::result::Result::Ok(__descriptor) => #call,
                ::core::result::Result::Err(__unlisted) => __unlisted,
            }
        }
    })
}
