//! Collects the text of one call. What is not tiny stays out of line, to keep kernels small.

use crate::arch;

const CAPACITY: usize = 512;

/// Where a field's text goes in its width.
#[derive(Clone, Copy)]
pub enum Align {
    /// `<`
    Left,
    /// `^`
    Centre,
    /// `>`
    Right,
}

/// How a number is written.
#[derive(Clone, Copy)]
pub enum Style {
    /// In decimal.
    Decimal,
    /// In decimal, with this letter before an exponent.
    Exponent(u8),
    /// As bits, in this radix. The letter is the digit for ten.
    Radix(u8, u8),
}

/// What follows the colon in a format string.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the names are those of `std::fmt`")]
pub struct Spec {
    pub fill: char,
    pub align: Option<Align>,
    pub plus: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
    pub style: Style,
    pub debug: bool,
}

impl Spec {
    /// This style, with no flags, width or precision.
    #[inline(always)]
    pub(super) fn bare(&self) -> Self {
        let (plus, alternate, zero) = (false, false, false);
        Self { plus, alternate, zero, width: 0, precision: None, ..*self }
    }
}

/// Text on its way out.
pub struct Line {
    bytes: [u8; CAPACITY],
    len: usize,
    nuls: usize,
    /// While a field is being measured, its characters so far.
    counted: Option<usize>,
}

impl Default for Line {
    #[inline(always)]
    fn default() -> Self {
        Self { bytes: [0; CAPACITY], len: 0, nuls: 0, counted: None }
    }
}

impl Line {
    /// Adds text.
    #[inline(never)]
    pub fn text(&mut self, text: &str) {
        text.bytes().for_each(|byte| self.push(byte));
    }

    /// Prints what was added.
    #[inline(never)]
    pub fn flush(&mut self) {
        let end = core::mem::take(&mut self.len).min(CAPACITY - 1);
        (self.bytes[end], self.nuls) = (0, 0);
        // SAFETY: a NUL was just put at the end, and `push` counts the others.
        unsafe { arch::print(&self.bytes[..=end]) };
    }

    #[inline(never)]
    pub(super) fn push(&mut self, byte: u8) {
        let starts = starts_a_character(byte);
        if let Some(counted) = &mut self.counted {
            *counted += usize::from(starts);
        } else {
            // There is always room for a whole character and the NUL.
            if starts && self.len + 5 > CAPACITY || byte == 0 && self.nuls == arch::MOST_NULS {
                self.flush();
            }
            self.bytes[self.len % CAPACITY] = byte;
            self.len += 1;
            self.nuls += usize::from(byte == 0);
        }
    }

    #[inline(never)]
    pub(super) fn repeat(&mut self, letter: char, count: usize) {
        let mut bytes = [0; 4];
        let letter = letter.encode_utf8(&mut bytes);
        (0..count).for_each(|_| self.text(letter));
    }

    /// Adds what `body` adds, filled out to the width. A number has a `sign`, which may be empty.
    #[inline(always)]
    pub(super) fn padded(
        &mut self,
        spec: &Spec,
        sign: Option<[&str; 2]>,
        body: impl Fn(&mut Self),
    ) {
        let mut after = 0;
        // The first round only measures. As a loop, the body is compiled once.
        for round in u32::from(spec.width == 0)..arch::opaque(2) {
            if round == 0 {
                self.counted = Some(0);
            } else {
                after = self.open_field(spec, sign);
            }
            body(self);
        }
        self.repeat(spec.fill, after);
    }

    /// Adds what goes before the body that was measured, and returns how much fill goes after it.
    #[inline(never)]
    fn open_field(&mut self, spec: &Spec, sign: Option<[&str; 2]>) -> usize {
        let [first, second] = sign.unwrap_or_default();
        let used = self.counted.take().unwrap_or(0) + first.len() + second.len();
        let spare = spec.width.saturating_sub(used);
        let zeroes = if sign.is_some() && spec.zero { spare } else { 0 };
        let before = match spec.align.or(sign.map(|_| Align::Right)) {
            Some(Align::Right) => spare - zeroes,
            Some(Align::Centre) => (spare - zeroes) / 2,
            _ => 0,
        };
        self.repeat(spec.fill, before);
        self.text(first);
        self.text(second);
        self.repeat('0', zeroes);
        spare - zeroes - before
    }
}

pub(super) fn starts_a_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}
