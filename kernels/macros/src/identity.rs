//! What a kernel is compiled from, as `warpsync_module::identity` compares it at a launch.

use std::hash::Hasher;
use std::{env, fs};

use fnv::FnvHasher;
use proc_macro2::{Delimiter, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ItemStruct, Type, parse_quote};
use warpsync_module::identity::UNKNOWN_CRATE;

use crate::instances;
use crate::signature::{Kind, Parameter, Passed};

/// The kernel's origin, its signature, the names of its parameters, and its numbers with their indices.
///
/// `item` is as rustc gave it, since another version of `syn` might print it otherwise. An instance
/// of a generic kernel has `arguments`.
pub fn of_kernel(
    item: &TokenStream,
    parameters: &[Parameter],
    [max_threads, min_blocks]: &[Expr; 2],
    arguments: &[Type],
) -> TokenStream {
    let is_before = |token: &TokenTree| !matches!(token, TokenTree::Ident(word) if word == "fn");
    let (count, source) =
        (parameters.len(), hash(item.clone().into_iter().skip_while(is_before).collect()));
    let mut numbers = vec![quote!(#max_threads), quote!(#min_blocks), quote!(#count)];
    numbers.extend(parameters.iter().flat_map(numbers_of).chain([quote!(#source)]));
    numbers.extend(arguments.iter().map(Some).map(layout));
    let indices = (0..numbers.len()).map(Literal::usize_unsuffixed);
    let names = parameters.iter().map(|parameter| parameter.name.unraw().to_string());
    let origin = origin(&compiler_arguments());
    let signature = String::from_iter(parameters.iter().map(|Parameter { name, kind }| {
        let (class, held) = class_of(kind);
        format!(" {}:{class}:{}", word(name.unraw()), word(held))
    }));
    quote!(#origin, #signature, [#(#names),*], [#(#indices: #numbers),*])
}

/// The tokens as one word of a mark, in ASCII, and with no brace that `asm!` would read.
fn word(tokens: impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string();
    let kept = text.chars().filter(|it| !it.is_whitespace() && !"{}\\".contains(*it));
    kept.map(|it| if it.is_ascii_graphic() { it } else { '_' }).collect()
}

fn class_of(kind: &Kind) -> (&'static str, Option<&Type>) {
    match kind {
        Kind::Global(element) => ("view", Some(element)),
        Kind::Scalar(ty) => ("value", Some(ty)),
        Kind::Passed(passed) => (class(passed), held(passed)),
        Kind::Shared(element, _) => ("shared", Some(element)),
        Kind::Sized(element) => ("sized", Some(element)),
        Kind::DynamicShared => ("dynamic", None),
        Kind::SyncGrid => ("grid", None),
        Kind::Barriers(_) => ("barriers", None),
        Kind::Team(..) => ("team", None),
        Kind::Cluster(_) => ("cluster", None),
    }
}

fn numbers_of(Parameter { name, kind }: &Parameter) -> [TokenStream; 4] {
    let (private, none) = (quote!(::warpsync_kernels::__private), || quote!(0));
    let (class, held) = class_of(kind);
    let len = match kind {
        Kind::Shared(_, len) | Kind::Team(_, len) | Kind::Cluster(len) => quote!(#len),
        Kind::Barriers(ty) => quote!(<#ty as #private::Numbered>::COUNT),
        _ => none(),
    };
    let bytes = match kind {
        // A view itself need not have one size on both sides.
        Kind::Passed(passed @ Passed::Other(_)) => {
            let via = passed.via();
            quote_spanned!(via.span()=> ::core::mem::size_of::<#via::Raw>())
        }
        _ => held.map_or_else(none, |ty| quote!(::core::mem::size_of::<#ty>())),
    };
    let declaration = hash(quote!(#name #class));
    [quote!(#declaration), bytes, len, layout(held)]
}

fn class(passed: &Passed) -> &'static str {
    match passed {
        Passed::Flag => "flag",
        Passed::Lent(_) => "view",
        Passed::Optional(_) => "optional",
        Passed::Other(_) => "value",
    }
}

fn held(passed: &Passed) -> Option<&Type> {
    match passed {
        Passed::Flag => None,
        Passed::Lent(ty) | Passed::Optional(ty) | Passed::Other(ty) => Some(ty),
    }
}

fn layout(ty: Option<&Type>) -> TokenStream {
    ty.map_or(quote!(0), |ty| quote!(::warpsync_kernels::__layout!(#ty)))
}

/// Implements `Described` for a `#[repr(C)]` struct, or one of views. As a derive it sees no field
/// that a `cfg` removes.
pub fn of_struct(ItemStruct { ident: name, generics, fields, .. }: &ItemStruct) -> TokenStream {
    let private = quote!(::warpsync_kernels::__private);
    let (mut label, mut parts) = (String::new(), Vec::new());
    let names = instances::names(generics);
    let mut mark = word(quote!(#name<#names>));
    for (field, member) in fields.iter().zip(fields.members()) {
        let passed = Passed::new(&field.ty);
        label += &format!("{} {},", quote!(#member), class(&passed));
        mark += &format!(" {}:{}", word(&member).trim_start_matches("r#"), word(&field.ty));
        parts.push(layout(held(&passed)));
    }
    // A struct of views crosses as its fields do, whatever its own size.
    let has_views = generics.lifetimes().next().is_some();
    let whole = if has_views { quote!(()) } else { quote!(Self) };
    let mut generics = generics.clone();
    // So it must be described for any arguments, or its size would be compared.
    for parameter in generics.type_params_mut().filter(|_| !has_views) {
        parameter.bounds.push(parse_quote!(#private::Described));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        ::warpsync_kernels::__fields!(#mark);

        #[automatically_derived]
        impl #parameters #private::Described for #name #arguments #bounds {
            const LAYOUT: u64 = #private::layout_of::<#whole>(#label, &[#(#parts),*]);
        }
    }
}

/// The same for any spacing, comments and compiler.
fn hash(tokens: TokenStream) -> u64 {
    fn add(tokens: TokenStream, text: &mut String) {
        for token in tokens {
            let TokenTree::Group(group) = token else {
                *text += &format!("{token} ");
                continue;
            };
            let first = group.stream().into_iter().next();
            let is_doc = matches!(first, Some(TokenTree::Ident(name)) if name == "doc");
            let before_doc = text.strip_suffix("# ").or_else(|| text.strip_suffix("# ! "));
            match (group.delimiter(), before_doc) {
                (Delimiter::Bracket, Some(before)) if is_doc => text.truncate(before.len()),
                (Delimiter::None, _) => add(group.stream(), text),
                (delimiter, _) => {
                    *text += &format!("{delimiter:?}( ");
                    add(group.stream(), text);
                    // rustfmt adds and removes a last comma.
                    text.truncate(text.strip_suffix(", ").unwrap_or(text).len());
                    *text += ") ";
                }
            }
        }
    }
    let (mut text, mut hasher) = (String::new(), FnvHasher::default());
    add(tokens, &mut text);
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// A macro runs inside rustc, whose arguments alone hold the features that cargo has unified.
fn compiler_arguments() -> Vec<String> {
    let arguments = env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let expanded = arguments.flat_map(|argument| match argument.strip_prefix('@') {
        Some(file) => {
            fs::read_to_string(file).unwrap_or_default().lines().map(Into::into).collect()
        }
        None => vec![argument],
    });
    expanded.collect()
}

/// The crate's name and its features, in ASCII as PTX is.
fn origin(arguments: &[String]) -> String {
    let values = |option: &'static str| {
        arguments.iter().enumerate().filter_map(move |(index, argument)| {
            match argument.strip_prefix(option)? {
                "" => arguments.get(index + 1).map(String::as_str),
                joined => joined.strip_prefix('='),
            }
        })
    };
    let name = values("--crate-name").next().unwrap_or(UNKNOWN_CRATE);
    let features =
        values("--cfg").filter_map(|it| it.strip_prefix("feature=\"")?.strip_suffix('"'));
    let words = Vec::from_iter([name].into_iter().chain(features));
    words.join(",").as_bytes().escape_ascii().to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_changes_the_hash() {
        let hash = |text: &str| super::hash(text.parse().unwrap());
        let plain = hash("{ const A: u32 = f(1, 2); }");
        assert_eq!(hash("{ //! In.\n /// Of A.\n const A : u32 = f(1, /* two */ 2,\n); }"), plain);
        assert_ne!(hash("{ const A: u32 = f(1, 3); }"), plain);
        assert_ne!(hash("{ const A: u32 = f[1, 2]; }"), plain);
    }

    #[test]
    fn the_origin_is_read_from_either_spelling() {
        let origin = |line: &str| super::origin(&Vec::from_iter(line.split(' ').map(Into::into)));
        let line = r#"rustc --crate-name k --cfg feature="a" --cfg=feature="é" --cfg test"#;
        assert_eq!(origin(line), r"k,a,\xc3\xa9");
        assert_eq!(origin("analyzer"), "?");
    }
}
