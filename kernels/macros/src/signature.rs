//! Reads a kernel's signature, and refuses what a kernel cannot be.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, GenericArgument, ItemFn, Lifetime, Pat, PatType, PathArguments, Result,
    ReturnType, Type, parse_quote,
};

const SCALARS: [&str; 12] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize", "f32", "f64"];

/// The attribute's options.
pub struct Bounds {
    pub max_threads: Expr,
    pub min_blocks: Expr,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { max_threads: parse_quote!(1024), min_blocks: parse_quote!(0) }
    }
}

impl Bounds {
    pub fn parse(&mut self, option: &ParseNestedMeta) -> Result<()> {
        if option.path.is_ident("max_threads") {
            self.max_threads = option.value()?.parse()?;
        } else if option.path.is_ident("min_blocks") {
            self.min_blocks = option.value()?.parse()?;
        } else {
            return Err(option.error("expected `max_threads = N` or `min_blocks = N`"));
        }
        Ok(())
    }
}

pub struct Parameter {
    pub name: Ident,
    pub kind: Kind,
}

pub enum Kind {
    /// A buffer of this element type.
    Global(Type),
    Scalar(Type),
    Passed(Passed),
    /// A static shared array: element type and length.
    Shared(Type, Box<Expr>),
    /// A shared array of this element type, whose length the host passes.
    Sized(Type),
    DynamicShared,
    SyncGrid,
    /// A named barrier, or an array of them.
    Barriers(Type),
}

/// A parameter that crosses in one piece, or a field of one.
pub enum Passed {
    Flag,
    /// A view of this element type. Only a field is one.
    Lent(Type),
    Optional(Type),
    /// Plain data, or a struct of views.
    Other(Type),
}

impl Passed {
    pub fn new(ty: &Type) -> Self {
        let (name, argument) = last_segment(ty);
        match (name.as_str(), argument.as_ref().and_then(viewed)) {
            ("bool", _) => Self::Flag,
            ("Option", Some(element)) => Self::Optional(element),
            _ => viewed(ty).map_or_else(|| Self::Other(ty.clone()), Self::Lent),
        }
    }

    pub fn field(ty: &Type) -> Result<Self> {
        if ["Shared", "DynamicShared", "SyncGrid"].contains(&&*last_segment(ty).0)
            || is_barriers(ty)
        {
            let help = "the host cannot pass this: make it a parameter of the kernel itself";
            return Err(Error::new_spanned(ty, help));
        }
        Ok(Self::new(ty))
    }

    /// The type that implements `Passed` for it.
    pub fn implementor(&self) -> TokenStream {
        let private = quote!(::warpsync_kernels::__private);
        match self {
            Self::Flag => quote!(#private::Flag),
            Self::Lent(element) => quote_spanned!(element.span()=> #private::Lent<#element>),
            Self::Optional(element) => {
                quote_spanned!(element.span()=> #private::Optional<#element>)
            }
            Self::Other(ty) => quote!(#ty),
        }
    }

    /// The path to the items of that implementation.
    pub fn via(&self) -> TokenStream {
        let implementor = self.implementor();
        quote_spanned!(implementor.span()=> <#implementor as ::warpsync_kernels::__private::Passed>)
    }

    /// What the host passes for it.
    pub fn on_host(&self, lifetime: &Lifetime) -> TokenStream {
        let buffer = |element| quote!(&#lifetime dyn ::warpsync_kernels::__private::Lend<#element>);
        let via = self.via();
        match self {
            Self::Flag => quote!(bool),
            Self::Lent(element) => buffer(element),
            Self::Optional(element) => {
                let buffer = buffer(element);
                quote!(::core::option::Option<#buffer>)
            }
            Self::Other(ty) => quote_spanned!(ty.span()=> #via::Host<#lifetime>),
        }
    }

    /// The same for a field. Plain data is named as it is, so that the struct stays covariant.
    pub fn in_struct(&self, lifetime: &Lifetime) -> TokenStream {
        match self {
            Self::Other(ty) if !quote!(#ty).to_string().contains('\'') => quote!(#ty),
            _ => self.on_host(lifetime),
        }
    }
}

/// The element type, if this is a view of global memory.
fn viewed(ty: &Type) -> Option<Type> {
    let (name, element) = last_segment(ty);
    element.filter(|_| name == "Global" || name == "View")
}

/// Classifies the parameters, and strips their `#[shared]` attributes from the function.
pub fn parameters(function: &mut ItemFn) -> Result<Vec<Parameter>> {
    let signature = &mut function.sig;
    if let Some(generic) = signature.generics.params.first() {
        let help = "a kernel cannot be generic: call a generic function from one kernel per type";
        return Err(Error::new_spanned(generic, help));
    }
    if let ReturnType::Type(_, output) = &signature.output {
        return Err(Error::new_spanned(output, "a kernel returns nothing: write to a `Global`"));
    }
    if signature.unsafety.is_some()
        || signature.asyncness.is_some()
        || signature.constness.is_some()
        || signature.abi.is_some()
    {
        let help = "a kernel is a plain `fn`: not `unsafe`, `async`, `const` or `extern`";
        return Err(Error::new_spanned(&*signature, help));
    }
    if !signature.ident.to_string().is_ascii() {
        return Err(Error::new_spanned(
            &signature.ident,
            "a kernel's name must be ASCII, as PTX is",
        ));
    }
    let name = signature.ident.unraw().to_string();
    if let Some(who) = warpsync_module::names::reserver(&name) {
        let help = format!("a kernel cannot be named `{name}`, which {who} reserves: rename it");
        return Err(Error::new_spanned(&signature.ident, help));
    }
    let mut parameters: Vec<Parameter> = Vec::new();
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel cannot be a method"));
        };
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument_{index}"),
        };
        let kind = kind(input)?;
        let is_dynamic = |kind: &Kind| matches!(kind, Kind::DynamicShared);
        if is_dynamic(&kind) && parameters.iter().any(|other| is_dynamic(&other.kind)) {
            return Err(Error::new_spanned(
                input,
                "a kernel has one `DynamicShared`: split it with `take`",
            ));
        }
        parameters.push(Parameter { name, kind });
    }
    Ok(parameters)
}

fn kind(input: &mut PatType) -> Result<Kind> {
    let attribute = input.attrs.iter().position(|attribute| attribute.path().is_ident("shared"));
    let len: Option<Box<Expr>> =
        attribute.map(|index| input.attrs.remove(index).parse_args()).transpose()?;
    if let Type::Reference(_) | Type::Ptr(_) = &*input.ty {
        let help = "host memory cannot be passed to a kernel: write `Global<T>`, and pass a \
                    `&Buffer<T>`";
        return Err(Error::new_spanned(&input.ty, help));
    }
    let (name, element) = last_segment(&input.ty);
    Ok(match (name.as_str(), element, len) {
        ("Shared", Some(element), Some(len)) if quote!(#len).to_string() == "dynamic" => {
            Kind::Sized(element)
        }
        ("Shared", Some(element), Some(len)) => Kind::Shared(element, len),
        ("Shared", ..) | (.., Some(_)) => {
            let help = "declare shared memory as `#[shared(LEN)] name: Shared<T>`, or with \
                        `#[shared(dynamic)]` for a length that the host passes";
            return Err(Error::new_spanned(input, help));
        }
        ("Global" | "View", Some(element), _) => Kind::Global(element),
        ("DynamicShared", ..) => Kind::DynamicShared,
        ("SyncGrid", ..) => Kind::SyncGrid,
        _ if is_barriers(&input.ty) => Kind::Barriers((*input.ty).clone()),
        (name, ..) if SCALARS.contains(&name) => Kind::Scalar((*input.ty).clone()),
        _ => Kind::Passed(Passed::new(&input.ty)),
    })
}

fn is_barriers(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_barriers(&group.elem),
        Type::Array(array) => is_barriers(&array.elem),
        _ => last_segment(ty).0 == "NamedBarrier",
    }
}

/// The name of a type without its path, and its first type argument.
fn last_segment(ty: &Type) -> (String, Option<Type>) {
    let segment = match ty {
        // A type that came through `macro_rules!` is wrapped in an invisible group.
        Type::Group(group) => return last_segment(&group.elem),
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let Some(segment) = segment else { return (String::new(), None) };
    let element = match &segment.arguments {
        PathArguments::AngleBracketed(list) => {
            list.args.iter().find_map(|argument| match argument {
                GenericArgument::Type(element) => Some(element.clone()),
                _ => None,
            })
        }
        _ => None,
    };
    (segment.ident.to_string(), element)
}
