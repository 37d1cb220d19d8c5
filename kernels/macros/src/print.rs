//! Turns a format string into calls of the kernels' own formatter.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, LitStr, Result, Token, parse_quote};

pub struct Format {
    string: LitStr,
    /// Those that were written, and then those that the string captures.
    arguments: Vec<(Option<String>, Expr)>,
    /// The argument that the next `{}` takes.
    next: usize,
}

impl Parse for Format {
    fn parse(input: ParseStream) -> Result<Self> {
        let string = if input.is_empty() { parse_quote!("") } else { input.parse()? };
        let mut arguments = Vec::new();
        while !input.is_empty() && input.parse::<Token![,]>().map(|_| !input.is_empty())? {
            arguments.push(match input.parse()? {
                Expr::Assign(named) => {
                    let name = named.left;
                    (Some(quote!(#name).to_string()), *named.right)
                }
                value => (None, value),
            });
        }
        Ok(Self { string, arguments, next: 0 })
    }
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Removes `start` from the text, if it is there.
fn eat(text: &mut &str, start: &str) -> bool {
    text.strip_prefix(start).map(|rest| *text = rest).is_some()
}

impl Format {
    /// `input` is the macro's own, and `end` follows the text.
    pub fn expand(mut self, input: &TokenStream, end: &str) -> TokenStream {
        // rustc checks the string and the types, and explains what is wrong. None of it is compiled.
        let check =
            if input.is_empty() { quote!(()) } else { quote!(::core::format_args!(#input)) };
        let Some(steps) = self.steps(&(self.string.value() + end)) else {
            let help =
                "a kernel cannot print this format: it has all of `std`'s but `{:p}` and `{:#?}`";
            let error = Error::new_spanned(&self.string, help).into_compile_error();
            return quote!({ let _ = #check; #error });
        };
        let (line, arguments) = (local("line"), local("arguments"));
        let values = self.arguments.iter().map(|(_, value)| value);
        quote! {
            if false {
                let _ = #check;
            } else {
                match (#(&(#values),)*) {
                    #arguments => {
                        let mut #line = <::warpsync_kernels::__private::Line as ::core::default::Default>::default();
                        #(#steps;)*
                        #line.flush();
                    }
                }
            }
        }
    }

    fn steps(&mut self, mut rest: &str) -> Option<Vec<TokenStream>> {
        let (mut steps, line) = (Vec::new(), local("line"));
        while !rest.is_empty() {
            let text = if eat(&mut rest, "{{") {
                "{"
            } else if eat(&mut rest, "}}") {
                "}"
            } else if eat(&mut rest, "{") {
                steps.push(self.field(&mut rest)?);
                continue;
            } else {
                let end = rest.find(['{', '}']).unwrap_or(rest.len());
                let text;
                (text, rest) = rest.split_at((end > 0).then_some(end)?);
                text
            };
            steps.push(quote!(#line.text(#text)));
        }
        Some(steps)
    }

    /// Reads from after a `{` to after its `}`.
    fn field(&mut self, rest: &mut &str) -> Option<TokenStream> {
        let private = quote!(::warpsync_kernels::__private);
        let name;
        (name, *rest) = rest.split_at(rest.find([':', '}'])?);
        let has_spec = eat(rest, ":");
        let alignment = |letter| match letter {
            '<' => Some(quote!(Left)),
            '^' => Some(quote!(Centre)),
            '>' => Some(quote!(Right)),
            _ => None,
        };
        let mut fill = ' ';
        if has_spec && rest.chars().nth(1).and_then(alignment).is_some() {
            fill = rest.chars().next()?;
            *rest = &rest[fill.len_utf8()..];
        }
        let align = rest.chars().next().and_then(alignment).inspect(|_| *rest = &rest[1..]);
        let align = option(align.map(|align| quote!(#private::Align::#align)));
        let (plus, _, alternate) = (eat(rest, "+"), eat(rest, "-"), eat(rest, "#"));
        let zero = !rest.starts_with("0$") && eat(rest, "0");
        let width = self.count(rest).unwrap_or(quote!(0));
        let precision = option(if eat(rest, ".") { self.count(rest) } else { None });
        let kind;
        (kind, *rest) = rest.split_once('}')?;
        let debug = kind.trim_end().ends_with('?');
        let style = match kind.trim_end().trim_end_matches('?') {
            _ if debug && alternate => return None,
            "" => quote!(Decimal),
            "e" => quote!(Exponent(b'e')),
            "E" => quote!(Exponent(b'E')),
            "b" => quote!(Radix(2, b'a')),
            "o" => quote!(Radix(8, b'a')),
            "x" => quote!(Radix(16, b'a')),
            "X" => quote!(Radix(16, b'A')),
            _ => return None,
        };
        let spec = quote!(#private::Spec {
            fill: #fill, align: #align, plus: #plus, alternate: #alternate, zero: #zero,
            width: #width, precision: #precision, style: #private::Style::#style, debug: #debug,
        });
        let (value, line) = (self.argument(name.trim())?, local("line"));
        Some(quote!(#private::Printable::print(#value, &mut #line, &#spec)))
    }

    /// Reads a width or a precision: `8`, `1$`, `name$` or `*`.
    fn count(&mut self, rest: &mut &str) -> Option<TokenStream> {
        let word = rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
        if eat(rest, "*") || eat(rest, &format!("{word}$")) {
            return self.argument(word).map(|count| quote!(*#count));
        }
        let digits = word.split(|letter: char| !letter.is_ascii_digit()).next()?;
        eat(rest, digits);
        digits.parse().ok().map(|count: usize| quote!(#count))
    }

    /// A reference to the argument with this number or name, or to the next one.
    fn argument(&mut self, name: &str) -> Option<TokenStream> {
        let named = self.arguments.iter().position(|(given, _)| given.as_deref() == Some(name));
        let index = if name.is_empty() {
            self.next += 1;
            self.next - 1
        } else if let Some(index) = name.parse().ok().or(named) {
            index
        } else {
            let mut captured: Ident = syn::parse_str(name)
                .or_else(|_| syn::parse_str::<Token![self]>(name).map(Into::into))
                .ok()?;
            captured.set_span(self.string.span());
            self.arguments.push((Some(name.into()), parse_quote!(#captured)));
            self.arguments.len() - 1
        };
        let span = self.arguments.get(index)?.1.span();
        let (arguments, index) = (local("arguments"), syn::Index { index: index as u32, span });
        Some(quote_spanned!(span=> #arguments.#index))
    }
}

fn option(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
