//! Reads a kernel's signature, and refuses what a kernel cannot be.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, GenericArgument, ItemFn, Lifetime, Pat, PatType, PathArguments, Result,
    ReturnType, Type, parse_quote,
};

use crate::instances::{self, Instance};

const SCALARS: [&str; 12] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize", "f32", "f64"];

/// The attribute's options.
pub struct Options {
    /// The most threads, and the fewest blocks.
    pub bounds: [Expr; 2],
    pub cluster: Option<Expr>,
    pub instances: Vec<Instance>,
}

impl Default for Options {
    fn default() -> Self {
        Self { bounds: [parse_quote!(1024), parse_quote!(0)], cluster: None, instances: Vec::new() }
    }
}

impl Options {
    pub fn parse(&mut self, option: &ParseNestedMeta) -> Result<()> {
        if option.path.is_ident("max_threads") {
            self.bounds[0] = option.value()?.parse()?;
        } else if option.path.is_ident("min_blocks") {
            self.bounds[1] = option.value()?.parse()?;
        } else if option.path.is_ident("cluster") {
            self.cluster = Some(option.value()?.parse()?);
        } else if option.path.is_ident("instances") {
            self.instances.extend(instances::parse(option)?);
        } else {
            let help = "expected `max_threads = N`, `min_blocks = N`, `cluster = N` or \
                        `instances(<..>, ..)`";
            return Err(option.error(help));
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Parameter {
    pub name: Ident,
    pub kind: Kind,
}

#[derive(Clone)]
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
    /// A `BlockTeam` or a `ClusterTeam`: its type, and the words of its shared array.
    Team(Type, Box<Expr>),
    /// The attribute's cluster, of this many blocks. It comes last, and the body does not get it.
    Cluster(Box<Expr>),
}

impl Kind {
    /// The type and the length that it names.
    pub fn parts(&mut self) -> (Option<&mut Type>, Option<&mut Expr>) {
        match self {
            Self::Shared(ty, len) | Self::Team(ty, len) => (Some(ty), Some(len)),
            Self::Cluster(blocks) => (None, Some(blocks)),
            Self::Global(ty)
            | Self::Scalar(ty)
            | Self::Passed(Passed::Lent(ty) | Passed::Optional(ty) | Passed::Other(ty))
            | Self::Sized(ty)
            | Self::Barriers(ty) => (Some(ty), None),
            Self::Passed(Passed::Flag) | Self::DynamicShared | Self::SyncGrid => (None, None),
        }
    }
}

/// A parameter that crosses in one piece, or a field of one.
#[derive(Clone)]
pub enum Passed {
    Flag,
    /// A view of this element type. Only a field is one.
    Lent(Type),
    Optional(Type),
    /// Plain data, a struct of views, or an alias of a view.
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
        let made = ["Shared", "DynamicShared", "SyncGrid", "BlockTeam", "ClusterTeam"];
        if made.contains(&&*last_segment(ty).0) || is_barriers(ty) {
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
            Self::Lent(element) => {
                quote_spanned!(element.span()=> ::warpsync_kernels::View<'static, #element>)
            }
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
///
/// A team's size becomes the most threads.
pub fn parameters(function: &mut ItemFn, options: &mut Options) -> Result<Vec<Parameter>> {
    let signature = &mut function.sig;
    let generics = &signature.generics;
    if let Some(lifetime) = generics.lifetimes().next() {
        let help = "a kernel has no lifetime parameter: leave it out, as in `Global<u32>`";
        return Err(Error::new_spanned(lifetime, help));
    }
    if !generics.params.is_empty() && options.instances.is_empty() {
        let help = "list what to compile a generic kernel for, as in \
                    `#[kernel(instances(<f32, 4>, <f64, 2>))]`";
        return Err(Error::new_spanned(generics, help));
    }
    instances::check(&options.instances, generics)?;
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
    require_free(&signature.ident.unraw().to_string(), &signature.ident)?;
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
        if let Kind::Team(ty, _) = &kind {
            if parameters.iter().any(|other| matches!(other.kind, Kind::Team(..))) {
                return Err(Error::new_spanned(
                    input,
                    "a kernel has one `BlockTeam`, which serves all its calls",
                ));
            }
            if last_segment(ty).0 == "ClusterTeam" && options.cluster.is_none() {
                let help = "a `ClusterTeam` needs a cluster: write `#[kernel(cluster = N)]`";
                return Err(Error::new_spanned(input, help));
            }
            let (threads, most) = (of_team(ty, "THREADS"), &options.bounds[0]);
            options.bounds[0] =
                parse_quote!(::warpsync_kernels::__private::team_limit(#threads, #most));
        }
        parameters.push(Parameter { name, kind });
    }
    parameters.extend(options.cluster.take().map(|blocks| Parameter {
        name: format_ident!("cluster"),
        kind: Kind::Cluster(parse_quote!(::warpsync_kernels::__private::cluster_limit(#blocks))),
    }));
    Ok(parameters)
}

/// Requires that an entry point can have this name.
pub fn require_free(name: &str, place: impl ToTokens) -> Result<()> {
    let Some(who) = warpsync_module::names::reserver(name) else { return Ok(()) };
    let help = format!("a kernel cannot be named `{name}`, which {who} reserves: rename it");
    Err(Error::new_spanned(place, help))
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
        ("Shared", _, None) | ("Global", _, Some(_)) => {
            let help = "declare shared memory as `#[shared(LEN)] name: Shared<T>`, or with \
                        `#[shared(dynamic)]` for a length that the host passes";
            return Err(Error::new_spanned(input, help));
        }
        (name, element, Some(len)) => {
            let (ty, viewing) = (&input.ty, quote!(::warpsync_kernels::__private::Viewing));
            let of_alias =
                || Type::Verbatim(quote_spanned!(ty.span()=> <#ty as #viewing>::Element));
            let element = element.filter(|_| name == "Shared").unwrap_or_else(of_alias);
            if quote!(#len).to_string() == "dynamic" {
                Kind::Sized(element)
            } else {
                Kind::Shared(element, len)
            }
        }
        ("Global" | "View", Some(element), _) => Kind::Global(element),
        ("DynamicShared", ..) => Kind::DynamicShared,
        ("SyncGrid", ..) => Kind::SyncGrid,
        ("BlockTeam" | "ClusterTeam", ..) => {
            Kind::Team((*input.ty).clone(), of_team(&input.ty, "WORDS").into())
        }
        _ if is_barriers(&input.ty) => Kind::Barriers((*input.ty).clone()),
        (name, ..) if SCALARS.contains(&name) => Kind::Scalar((*input.ty).clone()),
        _ => Kind::Passed(Passed::new(&input.ty)),
    })
}

/// A constant of a team's type.
fn of_team(ty: &Type, name: &str) -> Expr {
    let name = format_ident!("{name}");
    Expr::Verbatim(
        quote_spanned!(ty.span()=> <#ty as ::warpsync_kernels::__private::TeamParameter>::#name),
    )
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
    let (name, arguments) = name_and_arguments(ty);
    (name, arguments.into_iter().next())
}

/// The same, with all its type arguments.
pub fn name_and_arguments(ty: &Type) -> (String, Vec<Type>) {
    let segment = match ty {
        // A type that came through `macro_rules!` is wrapped in an invisible group.
        Type::Group(group) => return name_and_arguments(&group.elem),
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let Some(segment) = segment else { return Default::default() };
    let mut types = Vec::new();
    if let PathArguments::AngleBracketed(list) = &segment.arguments {
        types.extend(list.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty.clone()),
            _ => None,
        }));
    }
    (segment.ident.to_string(), types)
}
