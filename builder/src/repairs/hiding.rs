//! Hides from ptxas the values that it reasons wrongly about.
//!
//! A value is hidden by an `xor` with a word that is 0, and that the host could write.

use warpsync_module::names::ZERO;
use warpsync_module::ptx::{Guard, Instruction};

use super::flow::{Flow, is_extremum};

fn hide(guard: Guard, to: &str, value: &str, bits: &str) -> String {
    format!(
        ".reg .b{bits} %zero; ld.const.b{bits} %zero, [{ZERO}]; {guard}xor.b{bits} {to}, {value}, %zero;"
    )
}

/// What follows a minimum or maximum that feeds another. From sm_90, ptxas joins the two into one
/// instruction, and can lose a negation or a mask on the way. It joins one of 16 bits with a
/// comparison too, and wrongly, so those are always hidden.
pub fn extremum<'a>(instruction: &Instruction<'a>, flow: &Flow<'a, '_>) -> Option<String> {
    let result = *instruction.operands.first()?;
    let bits = if instruction.has(&["s16", "u16"]) { "16" } else { "32" };
    (is_extremum(instruction) && (bits == "16" || flow.begins_risky_chain(instruction)))
        .then(|| format!("{{ {} }}", hide(instruction.guard, result, result, bits)))
}

/// A signed comparison, with its first operand hidden. Inside a branch on one, ptxas can take an
/// unsigned comparison of the same number for the same test, and delete it.
pub fn comparison(instruction: &Instruction) -> Option<String> {
    let bits = instruction.modifiers().last()?.strip_prefix('s')?;
    let compares = ["setp", "set"].contains(&instruction.operation());
    if !(compares && instruction.has(&["lt", "le", "gt", "ge"])) {
        return None;
    }
    let mut hidden = instruction.clone();
    let value = std::mem::replace(hidden.operands.get_mut(1)?, "%hidden");
    Some(format!(".reg .b{bits} %hidden; {} {hidden}", hide(Guard(None), "%hidden", value, bits)))
}

/// What follows the address of a frame, in a function that is no kernel. If it is called through a pointer,
/// ptxas can read that address from a register for the whole warp, which it has not set.
pub fn frame(instruction: &Instruction) -> Option<String> {
    let [base, name] = instruction.operands[..] else { return None };
    (instruction.operation() == "mov" && name.starts_with("__local_depot")).then(|| {
        format!(
            "{{ .reg .b32 %lane, %zero; .reg .b64 %own; mov.u32 %lane, %laneid; \
             ld.const.b32 %zero, [{ZERO}]; and.b32 %lane, %lane, %zero; \
             cvt.u64.u32 %own, %lane; add.s64 {base}, {base}, %own; }}"
        )
    })
}

/// What goes before a branch, so that for all ptxas knows the lanes may part there. No lane's own bit is 0.
/// The hidden word would not do: it would lie in a uniform register, which is what gets overwritten.
pub fn agreement(branch: &Instruction) -> String {
    let step = match (branch.guard.0, branch.operands[0]) {
        (Some((taken, _)), _) => format!("setp.eq.xor.u32 {taken}, %own, 0, {taken};"),
        (None, index) => format!(
            ".reg .pred %never; setp.eq.u32 %never, %own, 0; selp.b32 {index}, 0, {index}, %never;"
        ),
    };
    format!("{{ .reg .b32 %own; mov.u32 %own, %lanemask_eq; {step} }}\n\t")
}

/// A return that no lane takes. With nothing before it, ptxas would still go wrong at an endless loop.
pub const EARLY_RETURN: &str = "{ .reg .b32 %mask; .reg .pred %always; mov.u32 %mask, %lanemask_eq; \
    setp.ne.u32 %always, %mask, 0; @%always bra $L__warpsync_on; nanosleep.u32 0; ret; $L__warpsync_on: }\n\t";

/// What stands for `items::opaque` of this register. ptxas folds some operations on constants
/// wrongly, which LLVM would have folded first if it had known them.
pub fn constant<'a>(register: &'a str, flow: &Flow<'a, '_>) -> Option<String> {
    let hidden = || format!("{{ {} }}", hide(Guard(None), register, register, "32"));
    flow.may_be_constant(register).then(hidden)
}

#[cfg(test)]
mod tests {
    use crate::repairs::repaired;

    /// The registers that get a hidden value.
    fn hidden(code: &str) -> Vec<String> {
        let repaired = repaired(code).unwrap();
        let xors = repaired.split("xor.b").skip(1).filter_map(|xor| xor.split([' ', ',']).nth(1));
        xors.map(String::from).collect()
    }

    #[test]
    fn a_minimum_is_hidden_only_where_it_may_feed_another() {
        assert_eq!(hidden("max.s32 a, x, y; max.s32 b, a, z; st.b32 [p], word;"), ["a"]);
        assert_eq!(
            hidden("max.u16 a, x, 7; mov.b16 b, a; cvt.s32.s16 c, b; min.s32 d, c, 9;"),
            ["a"]
        );
        assert_eq!(hidden("min.s16 a, x, 4; setp.eq.b16 p, a, 4;"), ["a"]);
        assert_eq!(hidden("abs.s32 a, x; min.u32 b, a, y;"), ["a"]);
        assert_eq!(hidden("min.s32 word, x, y; st.param.b32 [p], word;"), ["word"]);
        assert!(
            hidden("min.s32 a, x, y; add.s32 b, a, 1; min.f32 c, d, e; min.f32 f, c, e;")
                .is_empty()
        );
    }

    #[test]
    fn a_chain_of_one_type_on_loaded_values_is_left_alone() {
        let chain = |first, second| {
            hidden(&format!("ld.b32 x, [p]; ld.b32 y, [q]; neg.s32 z, y; {first}; {second};"))
        };
        assert!(chain("max.s32 a, x, y", "min.s32 b, a, y").is_empty());
        assert_eq!(chain("max.s32 a, x, z", "max.s32 b, a, y"), ["a"]);
        assert_eq!(chain("max.s32 a, x, y", "max.s32 b, a, z"), ["a"]);
        assert_eq!(chain("max.s32 a, x, 7", "min.s32 b, a, y"), ["a"]);
        assert_eq!(chain("max.u32 a, x, y", "min.s32 b, a, y"), ["a"]);
    }

    #[test]
    fn only_a_signed_order_is_compared_on_a_hidden_copy() {
        assert!(
            repaired("@q setp.le.s32 p, x, 32;")
                .unwrap()
                .ends_with("@q setp.le.s32 p, %hidden, 32; }")
        );
        assert!(
            hidden("setp.eq.s32 p, x, 1; setp.lt.u32 p, x, 1; setp.lt.f32 p, x, y;").is_empty()
        );
    }

    #[test]
    fn only_outside_a_kernel_does_a_frame_depend_on_the_lane() {
        let code = "mov.u64 %SPL, __local_depot3; mov.u64 a, tile;";
        assert_eq!(repaired(code).unwrap().matches("%own; }").count(), 1);
        assert!(repaired(code).unwrap().contains("add.s64 %SPL, %SPL, %own;"));
        let kernel = format!(".entry f() {{ {code} }}");
        assert_eq!(crate::repairs::repair(&kernel).unwrap(), kernel);
    }

    #[test]
    fn only_a_constant_that_is_opaque_costs_an_instruction() {
        let opaque = |code| hidden(&format!("{code}\n// warpsync.opaque a\n"));
        assert_eq!(opaque("mov.b32 b, -5; mov.b32 a, b;"), ["a"]);
        assert_eq!(opaque("selp.b32 a, 1, 2, p;"), ["a"]);
        assert_eq!(opaque("mov.b32 a, 5; add.s32 a, a, 1;"), ["a"]);
        assert!(opaque("add.s32 a, x, 1;").is_empty());
        assert!(opaque("mov.u32 a, %tid.x;").is_empty());
    }

    #[test]
    fn a_copy_of_what_is_always_hidden_is_not_hidden_again() {
        let twice = |between, after| {
            let first = format!("mov.b32 a, 5; {between}\n// warpsync.opaque a\n");
            hidden(&format!("{first} {after} selp.b32 b, a, c, p;\n// warpsync.opaque b\n"))
        };
        assert_eq!(twice("", ""), ["a"]);
        assert_eq!(twice("mov.b32 c, a;", ""), ["a", "b"]);
        assert_eq!(twice("", "@q mov.b32 a, 6;"), ["a", "b"]);
    }
}
