//! Builds both halves of a kernel.
//!
//! A `cfg` here would test the user's features, so the halves go to `warpsync_kernels::__kernel!`,
//! which each back end defines to keep its own.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ItemFn, Signature, TypeParam, parse_quote};

use crate::identity;
use crate::signature::{Kind, Options, Parameter};

/// The fragments that the parameters contribute, in parameter order.
#[derive(Default)]
struct Pieces {
    /// The entry point's own parameters.
    raw: Vec<TokenStream>,
    /// Statements, and then expressions, that turn those into the body's arguments.
    first: Vec<TokenStream>,
    bound: Vec<TokenStream>,
    /// The host function's parameters, and the values that it makes of them.
    host: Vec<TokenStream>,
    values: Vec<TokenStream>,
    /// Shared memory, as PTX declares it and as the host describes it.
    arrays: Vec<TokenStream>,
    layouts: Vec<TokenStream>,
    /// For each shared array, whether it needs no zeroing.
    plain: Vec<TokenStream>,
    /// Which of the layouts is the dynamic shared memory.
    dynamic: Option<usize>,
    /// How many named barriers each parameter takes.
    barriers: Vec<TokenStream>,
    /// The blocks of the cluster, and the shared word that counts a block's threads at their end.
    cluster: Option<(Box<Expr>, TokenStream)>,
}

impl Pieces {
    fn new(symbol: &str, parameters: &[Parameter]) -> Self {
        let mut pieces = Self::default();
        for (index, parameter) in parameters.iter().enumerate() {
            pieces.add(symbol, index, parameter);
        }
        pieces
    }

    /// Binds `__dynamic`, once. Reports name it after a parameter that has all of it.
    fn use_dynamic(&mut self, label: &str, element_bytes: &TokenStream) {
        let private = quote!(::warpsync_kernels::__private);
        let layout = |label: &str, element_bytes: &TokenStream| {
            quote!(#private::SharedLayout {
                name: #label, bytes: None, align: 16, element_bytes: #element_bytes, plain: true,
            })
        };
        if let Some(slot) = self.dynamic {
            self.layouts[slot] = layout("dynamic shared memory", &quote!(1));
            return;
        }
        let slot = *self.dynamic.insert(self.layouts.len());
        self.layouts.push(layout(label, element_bytes));
        self.first.push(quote! {
            #[allow(unused_mut)]
            let mut __dynamic = #private::bind_dynamic(&__launch, #private::dynamic_shared(#slot));
        });
    }

    fn add(&mut self, symbol: &str, index: usize, Parameter { name, kind }: &Parameter) {
        let library = quote!(::warpsync_kernels);
        let private = quote!(#library::__private);
        let (raw, label) = (format_ident!("__raw_{index}"), name.unraw().to_string());
        let (slot, launch) = (self.layouts.len(), quote!(__launch));
        match kind {
            Kind::Global(element) => {
                let len = format_ident!("__len_{index}");
                self.raw.push(quote!(#raw: *mut #element, #len: usize));
                self.bound.push(quote!(#private::bind_view(&__launch, #raw, #len)));
                self.host.push(quote_spanned! {element.span()=>
                    #name: impl ::warpsync_kernels::Argument<'call, #element>
                });
                self.values.push(
                    quote!(#private::Value::Buffer((#label, #library::Argument::span(#name)))),
                );
            }
            Kind::Scalar(ty) => {
                self.raw.push(quote!(#raw: #ty));
                self.bound.push(quote!(#raw));
                self.host.push(quote!(#name: #ty));
                self.values.push(quote!(#private::Value::packed::<#ty>(#name, #label)));
            }
            Kind::Passed(passed) => {
                let (via, implementor) = (passed.via(), passed.implementor());
                let host = passed.on_host(&parse_quote!('call));
                self.raw.push(quote_spanned!(via.span()=> #raw: #via::Raw));
                self.bound.push(quote_spanned!(via.span()=> #via::bind(&#launch, #raw)));
                self.host.push(quote!(#name: #host));
                self.values.push(quote!(#private::Value::packed::<#implementor>(#name, #label)));
            }
            Kind::Shared(element, len) => {
                let array = format!("{symbol}{}{slot}", warpsync_module::names::SHARED_ARRAY);
                let size = quote!(::core::mem::size_of::<#element>());
                let bytes = quote!(#private::padded(#size * (#len)));
                let align = quote!(#private::padded(::core::mem::align_of::<#element>()));
                let plain = quote!(<#element as #library::Element>::PLAIN);
                self.bound.push(quote! {
                    #private::bind_shared::<#element>(&__launch, #library::__shared_array!(#array, #slot, #element, #bytes), #len)
                });
                self.arrays.push(quote!((#array, #bytes, #align)));
                self.layouts.push(quote!(#private::SharedLayout {
                    name: #label, bytes: Some(#bytes), align: #align, element_bytes: #size, plain: #plain,
                }));
                self.plain.push(plain);
            }
            Kind::Team(_, words) => {
                let kind = Kind::Shared(parse_quote!(u32), words.clone());
                self.add(symbol, index, &Parameter { name: name.clone(), kind });
                let words = self.bound.pop();
                self.bound.push(quote!(#private::TeamParameter::bind(#words)));
            }
            Kind::Cluster(blocks) => {
                let kind = Kind::Shared(parse_quote!(u32), parse_quote!(1));
                self.add(symbol, index, &Parameter { name: name.clone(), kind });
                self.cluster = self.bound.pop().map(|word| (blocks.clone(), word));
            }
            Kind::Sized(element) => {
                self.use_dynamic(&label, &quote!(::core::mem::size_of::<#element>()));
                self.raw.push(quote!(#raw: usize));
                self.first.push(quote! {
                    let #raw = #private::bind_sized::<#element>(&__launch, &mut __dynamic, #raw);
                });
                self.bound.push(quote!(#raw));
                self.host.push(quote!(#name: usize));
                self.values.push(quote!(#private::Value::shared_len::<#element>(#name)));
                self.plain.push(quote!(<#element as #library::Element>::PLAIN));
            }
            Kind::DynamicShared => {
                self.use_dynamic(&label, &quote!(1));
                self.bound.push(quote!(__dynamic));
            }
            Kind::Barriers(ty) => {
                let (numbered, before) = (quote!(<#ty as #private::Numbered>), &self.barriers);
                self.bound.push(quote!(#numbered::numbered(1 #(+ #before)*)));
                self.barriers.push(quote!(#numbered::COUNT));
            }
            Kind::SyncGrid => {
                self.raw.push(quote!(#raw: *mut u32));
                self.bound.push(quote! {
                    #library::SyncGrid::from_word(#private::bind_view(&__launch, #raw, 1).atomic(0))
                });
                self.values.push(quote!(#private::Value::GridBarrier));
            }
        }
    }
}

fn is_for_callers(attribute: &Attribute) -> bool {
    attribute.path().is_ident("doc") || attribute.path().is_ident("deprecated")
}

/// The user's function, under another name.
pub fn body(ItemFn { attrs, sig, block, .. }: &ItemFn, name: &Ident) -> TokenStream {
    let Signature { generics, inputs, .. } = sig;
    let (lints, bounds) = (attrs.iter().filter(|it| !is_for_callers(it)), &generics.where_clause);
    quote! {
        #(#lints)*
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        fn #name #generics (#inputs) #bounds #block
    }
}

/// The function that the host calls.
pub struct Host {
    pub signature: TokenStream,
    /// Makes its result, from its parameters and `__descriptor`.
    pub call: TokenStream,
}

impl Host {
    pub fn new(ItemFn { attrs, vis, sig, .. }: &ItemFn, parameters: &[Parameter]) -> Self {
        let Pieces { host, values, .. } = Pieces::new("", parameters);
        let (name, docs) = (&sig.ident, attrs.iter().filter(|it| is_for_callers(it)));
        let mut generics = sig.generics.clone();
        generics.params.insert(0, parse_quote!('call));
        for TypeParam { ident, .. } in sig.generics.type_params() {
            generics.make_where_clause().predicates.push(parse_quote!(#ident: 'static));
        }
        let bounds = &generics.where_clause;
        let signature = quote! {
            #(#docs)*
            #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
            #vis fn #name #generics (#(#host),*) -> ::warpsync_kernels::Call<'call> #bounds
        };
        // SAFETY: the values and the entry point are made from one signature.
        let call = quote!({
            let __values = [#(#values),*];
            #[allow(clippy::undocumented_unsafe_blocks)]
            let __call = unsafe { ::warpsync_kernels::Call::new(__descriptor, __values) };
            __call
        });
        Self { signature, call }
    }
}

/// An entry point, and the host's descriptor of it.
pub struct Entry<'a> {
    pub symbol: &'a str,
    pub parameters: &'a [Parameter],
    pub bounds: &'a [Expr; 2],
    pub identity: TokenStream,
    /// What only the entry point sees, and the function that it calls.
    pub items: TokenStream,
    pub body: TokenStream,
}

impl Entry<'_> {
    /// The host gets a function with this `signature`, whose `result` can use `__descriptor`.
    pub fn expand(&self, signature: &TokenStream, result: &TokenStream) -> TokenStream {
        let Self { symbol, parameters, bounds: [max_threads, min_blocks], identity, items, body } =
            self;
        let Pieces { raw, first, bound, arrays, layouts, plain, barriers, cluster, .. } =
            Pieces::new(symbol, parameters);
        let barrier_limit = (!barriers.is_empty()).then(|| {
            let help = "a kernel can have at most 15 named barriers: the block keeps one of its 16";
            quote!(
                const _: () = ::core::assert!(#(#barriers)+* <= 15, #help);
            )
        });
        let has_team = parameters.iter().any(|it| matches!(it.kind, Kind::Team(..)));
        let module = format_ident!("__kernel_{symbol}");
        let arguments: Vec<_> = (0..bound.len())
            .map(|index| Ident::new(&format!("argument_{index}"), Span::mixed_site()))
            .collect();
        // With no parameters there would be a bare `()`, which lints in the user's crate.
        let bind = (!bound.is_empty() || cluster.is_some()).then(|| {
            quote! {
                // Views borrow this local, so none can outlive the launch.
                let __launch = ();
                #[allow(unused_unsafe, clippy::undocumented_unsafe_blocks, clippy::unused_unit)]
                let (#(#arguments,)*) = unsafe { #(#first)* (#(#bound,)*) };
            }
        });
        let (private, run) =
            (quote!(::warpsync_kernels::__private), quote!(#body(#(#arguments),*);));
        let entry = match &cluster {
            None => quote!(#bind #private::publish_zeroes(true #(& #plain)*); #run),
            Some((blocks, word)) => quote! {
                #private::require_cluster(#blocks);
                #bind
                #[allow(clippy::undocumented_unsafe_blocks)]
                let __ended = unsafe { #word };
                #private::enter_cluster(__ended);
                #run
                #private::leave_cluster(__ended);
            },
        };
        let cluster = cluster.map(|(blocks, _)| blocks);
        quote! {
            ::warpsync_kernels::__kernel! {
                name = #module,
                symbol = #symbol,
                max_threads = ::warpsync_kernels::__private::block_limit(#max_threads),
                min_blocks = #min_blocks,
                cluster = [#cluster],
                identity = { #identity },
                shared = [#(#arrays)*],
                body = { #barrier_limit #items },
                entry = (#(#raw),*) { #entry },
                host = {
                    signature = { #signature },
                    shared = [#(#layouts),*],
                    has_team = #has_team,
                    result = |__descriptor| #result,
                },
            }
        }
    }
}

/// A kernel that is not generic.
pub fn kernel(
    function: &ItemFn,
    source: &TokenStream,
    parameters: &[Parameter],
    Options { bounds, .. }: &Options,
) -> TokenStream {
    let (symbol, name) = (&function.sig.ident.unraw().to_string(), format_ident!("__body"));
    let identity = identity::of_kernel(source, parameters, bounds, &[]);
    let (items, body) = (body(function, &name), quote!(#name));
    let Host { signature, call } = Host::new(function, parameters);
    Entry { symbol, parameters, bounds, identity, items, body }.expand(&signature, &call)
}
