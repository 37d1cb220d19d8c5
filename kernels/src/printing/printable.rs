//! The types that a kernel can print.

use super::line::{Line, Spec, Style, starts_a_character};
use super::number;
use crate::maths::{Half, bf16, f16};

/// A type that a kernel can print. `format_args!` has checked that the spec suits it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot print `{Self}`",
    note = "it can print numbers, `bool`, `char`, `str`, and arrays, tuples and `Option`s of them: \
            print a struct by its fields"
)]
pub trait Printable {
    /// Adds the text.
    fn print(&self, line: &mut Line, spec: &Spec);
}

macro_rules! printable {
    ($([$($generics:tt)*] $type:ty: |$value:pat_param, $line:ident, $spec:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Printable for $type {
            #[inline]
            fn print(&self, $line: &mut Line, $spec: &Spec) {
                let $value = self;
                $body
            }
        }
    )*};
}

macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)*) => {$(printable! {
        [] $unsigned: |&n, line, spec| number::integer(line, spec, false, n as u128, n as u128);
        [] $signed: |&n, line, spec| {
            number::integer(line, spec, n < 0, n.unsigned_abs() as u128, n.cast_unsigned() as u128)
        };
    })*};
}

integers!(u8, i8; u16, i16; u32, i32; u64, i64; u128, i128; usize, isize;);

printable! {
    [] f32: |x, line, spec| number::float(line, spec, x.to_bits().into(), 32, 23);
    [] f64: |x, line, spec| number::float(line, spec, x.to_bits(), 64, 52);
    [] f16: |x, line, spec| half(line, spec, x.widen(), x.to_bits());
    [] bf16: |x, line, spec| half(line, spec, x.widen(), x.to_bits());
    [] bool: |&holds, line, spec| text(line, spec, if holds { "true" } else { "false" });
    [] char: |letter, line, spec| quoted(line, spec, letter.encode_utf8(&mut [0; 4]), '\'');
    [] str: |string, line, spec| quoted(line, spec, string, '"');
    [T: Printable + ?Sized] &T: |value, line, spec| T::print(value, line, spec);
    [T: Printable + ?Sized] &mut T: |value, line, spec| T::print(value, line, spec);
    [T: Printable, const N: usize] [T; N]: |items, line, spec| items[..].print(line, spec);
    [T: Printable] [T]: |items, line, spec| {
        line.text("[");
        for (index, item) in items.iter().enumerate() {
            line.text(if index == 0 { "" } else { ", " });
            item.print(line, spec);
        }
        line.text("]");
    };
    [T: Printable] Option<T>: |option, line, spec| {
        let Some(value) = option else { return line.text("None") };
        line.text("Some(");
        value.print(line, spec);
        line.text(")");
    };
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(printable! {
        [First: Printable, $($type: Printable),*] (First, $($type),*): |tuple, line, spec| {
            line.text("(");
            tuple.0.print(line, spec);
            $(line.text(", "); tuple.$index.print(line, spec);)*
            line.text(")");
        };
    })*};
}

tuples!((B 1) (B 1, C 2) (B 1, C 2, D 3));

/// As the `half` crate has it: a radix shows the bits, and neither that nor an exponent heeds a flag.
#[inline]
fn half(line: &mut Line, spec: &Spec, value: f32, bits: u16) {
    match spec.style {
        Style::Radix(..) if !spec.debug => bits.print(line, &spec.bare()),
        Style::Exponent(_) => value.print(line, &spec.bare()),
        _ => value.print(line, spec),
    }
}

/// A precision is the most characters to show.
#[inline(never)]
fn text(line: &mut Line, spec: &Spec, text: &str) {
    line.padded(spec, None, |line| {
        let mut count = 0;
        for byte in text.bytes() {
            count += usize::from(starts_a_character(byte));
            if spec.precision.is_none_or(|most| count <= most) {
                line.push(byte);
            }
        }
    });
}

#[inline]
fn quoted(line: &mut Line, spec: &Spec, string: &str, quote: char) {
    if spec.debug { escaped(line, string, quote) } else { text(line, spec, string) }
}

#[inline(never)]
fn escaped(line: &mut Line, string: &str, quote: char) {
    line.repeat(quote, 1);
    for letter in string.chars() {
        let is_other_quote = matches!(letter, '"' | '\'') && letter != quote;
        for letter in letter.escape_debug().skip(is_other_quote.into()) {
            line.repeat(letter, 1);
        }
    }
    line.repeat(quote, 1);
}
