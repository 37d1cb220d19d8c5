//! Makes negation and absolute value wrap.
//!
//! ptxas (13.0, and the driver's) takes it that neither is given the most negative number. It keeps
//! the 17th bit of a 16-bit result, and converts the result of `abs` to a float as if it had a sign.

use warpsync_module::ptx::Instruction;

/// The same operation, in instructions that ptxas gets right.
pub fn wrapped(Instruction { guard, opcode, operands }: &Instruction) -> Option<String> {
    let [result, value] = operands[..] else { return None };
    Some(match opcode.split_once(".s")? {
        (operation @ ("neg" | "abs"), "16") => format!(
            ".reg .b32 %wide; cvt.s32.s16 %wide, {value}; {operation}.s32 %wide, %wide; \
             {guard}cvt.u16.u32 {result}, %wide;"
        ),
        // Without their signs, a number's magnitude is the smaller of it and its negation.
        ("abs", bits @ ("32" | "64")) => format!(
            ".reg .b{bits} %negated; neg.s{bits} %negated, {value}; \
             {guard}min.u{bits} {result}, {value}, %negated;"
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::repairs::repaired as repair;

    #[test]
    fn only_the_last_step_is_guarded_and_the_rest_of_the_line_stays() {
        assert_eq!(
            repair("@p neg.s16 a, b; ret;").unwrap(),
            "{ .reg .b32 %wide; cvt.s32.s16 %wide, b; neg.s32 %wide, %wide; @p cvt.u16.u32 a, %wide; } ret;"
        );
        assert_eq!(
            repair("@p abs.s64 a, a; ret;").unwrap(),
            "{ .reg .b64 %negated; neg.s64 %negated, a; @p min.u64 a, a, %negated; } ret;"
        );
    }

    #[test]
    fn floats_and_wide_negations_are_left_alone() {
        let ptx = "abs.f32 a, b; neg.f64 a, b; neg.s32 a, b;";
        assert_eq!(repair(ptx).unwrap(), ptx);
    }
}
