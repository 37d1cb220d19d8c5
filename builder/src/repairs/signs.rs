//! Keeps the bits of a NaN through a negation or an absolute value.
//!
//! Rust promises that these change the sign alone. ptxas makes additions of them, which give
//! another NaN.

use warpsync_module::ptx::Instruction;

use super::flow::Flow;

/// The same operation on the bits, unless only arithmetic reads the result, where ptxas makes it free.
pub fn by_bits(instruction: &Instruction, flow: &Flow) -> Option<String> {
    let Instruction { guard, opcode, operands } = instruction;
    let ([result, value], (operation, ty)) =
        (operands[..].try_into().ok()?, opcode.split_once('.')?);
    let (bits, sign): (u32, u64) = match ty {
        "f16" | "bf16" => (16, 1 << 15),
        "f16x2" | "bf16x2" => (32, 0x8000_8000),
        "f32" => (32, 1 << 31),
        "f64" => (64, 1 << 63),
        _ => return None,
    };
    let (operation, mask) = match operation {
        "neg" => ("xor", sign),
        "abs" => ("and", !sign & u64::MAX >> (64 - bits)),
        _ => return None,
    };
    let value: &str = value;
    flow.shows_sign(result)
        .then(|| format!("{guard}{operation}.b{bits} {result}, {value}, {mask:#x};"))
}

#[cfg(test)]
mod tests {
    use crate::repairs::repaired;

    #[test]
    fn a_sign_that_can_be_seen_is_changed_as_a_bit() {
        assert_eq!(
            repaired("abs.f32 a, x; @p neg.f32 word, a; st.b32 [q], word;").unwrap(),
            "{ and.b32 a, x, 0x7fffffff; } { @p xor.b32 word, a, 0x80000000; } st.b32 [q], word;"
        );
        let arithmetic = "neg.f64 a, x; fma.rn.f64 b, a, y, z; abs.f32 c, x; setp.lt.f32 p, c, y;";
        assert_eq!(repaired(arithmetic).unwrap(), arithmetic);
    }
}
