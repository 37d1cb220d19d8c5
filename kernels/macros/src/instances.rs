//! The option `instances(<f32, 4>, ..)`: the arguments for which a generic item is compiled.

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::{AngleBracketedGenericArguments, Error, GenericParam, Generics, Result, Token};

pub type Instance = AngleBracketedGenericArguments;

pub fn parse(option: &ParseNestedMeta) -> Result<Vec<Instance>> {
    let list;
    syn::parenthesized!(list in option.input);
    Ok(list.parse_terminated(Instance::parse, Token![,])?.into_iter().collect())
}

/// Requires each instance to have one argument for each parameter.
pub fn check(instances: &[Instance], generics: &Generics) -> Result<()> {
    let wanted = generics.params.len();
    let is_wrong = |instance: &&Instance| wanted == 0 || instance.args.len() != wanted;
    let Some(instance) = instances.iter().find(is_wrong) else { return Ok(()) };
    let help = match wanted {
        0 => "only what is generic has instances".into(),
        _ => format!("an instance gives each of `{}`", names(generics)).replace(" ,", ","),
    };
    Err(Error::new_spanned(instance, help))
}

/// The type and const parameters, as arguments.
pub fn names(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(it) => Some(&it.ident),
        GenericParam::Const(it) => Some(&it.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(#(#names),*)
}
