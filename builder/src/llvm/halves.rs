//! Gives the `half` crate the GPU's conversions of `f16`.
//!
//! On this target its `to_f32`, `from_f32` and operators convert in software, with branches. The
//! results are the same, but for the bits of a NaN. Those of `bf16` are so short that rustc has
//! inlined them by now.

use crate::Error;

/// An LLVM type, its constraint in inline assembly, and its width.
struct Register(&'static str, char, u32);

const HALF: Register = Register("i16", 'h', 16);
const SINGLE: Register = Register("float", 'f', 32);

/// How the path of `half`'s module for `f16` is mangled.
const MODULE: &str = "_4half8binary16";
/// The name of a conversion, its instruction, its operand and its result. Every function that makes
/// one has that in its name, and calls the private `NAME_fallback`.
const CONVERSIONS: [(&str, &str, Register, Register); 2] =
    [("f16_to_f32", "cvt.f32.f16", HALF, SINGLE), ("f32_to_f16", "cvt.rn.f16.f32", SINGLE, HALF)];

/// Whether the module has each conversion, and whether its body has been replaced.
#[derive(Default)]
pub struct Conversions([(bool, bool); CONVERSIONS.len()]);

impl Conversions {
    /// The function to have in place of the one that this line begins.
    pub fn in_hardware(&mut self, line: &str) -> Option<String> {
        let (result, rest) = line.strip_prefix("define ")?.split_once('@')?;
        let (symbol, parameters) = rest.split_once('(')?;
        let path = symbol.split_once(MODULE)?.1;
        let index = CONVERSIONS.iter().position(|(name, ..)| path.contains(name))?;
        self.0[index].0 = true;
        let is_fallback = path.contains(&format!("{}_fallback", CONVERSIONS[index].0));
        let body = body(index, result.trim_end(), parameters).filter(|_| is_fallback)?;
        self.0[index].1 = true;
        Some(format!("{line}\n{body}"))
    }

    pub fn require_found(self) -> Result<(), Error> {
        let missed = self.0.iter().position(|&(is_used, is_replaced)| is_used && !is_replaced);
        let pattern =
            |index: usize| format!("half::binary16::arch::{}_fallback", CONVERSIONS[index].0);
        missed.map_or(Ok(()), |index| Err(Error::PatternGone(pattern(index))))
    }
}

fn body(conversion: usize, result: &str, parameters: &str) -> Option<String> {
    let (_, instruction, Register(from, input, bits), Register(to, output, _)) =
        &CONVERSIONS[conversion];
    let operand = parameters.rsplit_once(')')?.0.strip_prefix(from)?.rsplit_once(' ')?.1;
    // The operand goes through a register of its own, since LLVM may put a constant in its place.
    result.ends_with(to).then(|| {
        format!(
            "start:\n  %converted = call {to} asm \"{{ .reg .b{bits} t; mov.b{bits} t, $1; \
             {instruction} $0, t; }}\", \"={output},{input}\"({from} {operand}) nounwind \
             willreturn memory(none)\n  ret {to} %converted\n}}"
        )
    })
}
