//! Calls Rust's own routines for the operations that the GPU has no instruction for.
//!
//! LLVM calls no library on this target. It crashes on a conversion between a float and a 128-bit
//! integer, and computes `a % b` as `a - trunc(a / b) * b`, which is wrong once the quotient rounds.

use crate::Error;

/// An operation, the types of its operand and its result, and the routine in `compiler_builtins`.
const ROUTINES: [(&str, &str, &str, &str); 11] = [
    ("frem", "half", "half", "fmodf16"),
    ("frem", "float", "float", "fmodf"),
    ("frem", "double", "double", "fmod"),
    ("uitofp", "i128", "float", "__floatuntisf"),
    ("uitofp", "i128", "double", "__floatuntidf"),
    ("sitofp", "i128", "float", "__floattisf"),
    ("sitofp", "i128", "double", "__floattidf"),
    // These saturate, as `as` does.
    ("fptoui", "float", "i128", "__fixunssfti"),
    ("fptoui", "double", "i128", "__fixunsdfti"),
    ("fptosi", "float", "i128", "__fixsfti"),
    ("fptosi", "double", "i128", "__fixdfti"),
];

/// The routines, each of which must be among those that `compiler_builtins` has `defined`.
pub fn routines(defined: &[&str]) -> Result<[&'static str; ROUTINES.len()], Error> {
    let routines = ROUTINES.map(|(.., routine)| routine);
    let missing = routines.into_iter().find(|routine| !defined.contains(routine));
    missing.map_or(Ok(routines), |routine| Err(Error::PatternGone(routine.into())))
}

/// llc compiles any other operation that [`call`] has missed rightly, or crashes on it.
pub fn require_no_remainder(module: &str) -> Result<(), Error> {
    match module.lines().find(|line| line.starts_with("  %") && operation(line) == "frem") {
        Some(line) => Err(Error::PatternGone(line.trim().into())),
        None => Ok(()),
    }
}

/// The word after `  %result = `.
fn operation(line: &str) -> &str {
    let rest = line.split_once('=').map_or("", |(_, rest)| rest.trim_ascii_start());
    rest.split_once(' ').map_or(rest, |(operation, _)| operation)
}

/// The line to have in place of this one, if it is one of the operations.
pub fn call(line: &str) -> Option<String> {
    // A build script is not optimized, so most lines must be passed over at a glance.
    match operation(line) {
        "frem" | "uitofp" | "sitofp" | "fptoui" | "fptosi" => {}
        "call" | "tail" if line.split_once('@')?.1.starts_with("llvm.fpto") => {}
        _ => return None,
    }
    let (result, instruction) = line.strip_prefix("  %")?.split_once(" = ")?;
    let (instruction, metadata) =
        instruction.split_at(instruction.find(", !").unwrap_or(instruction.len()));
    let (operation, from, operands, to) = saturating(instruction).or_else(|| plain(instruction))?;
    let (.., routine) =
        ROUTINES.iter().find(|row| (row.0, row.1, row.2) == (operation, from, to))?;
    let arguments = operands.replace(", ", &format!(", {from} "));
    // Of the metadata, a call takes only the line.
    let line = metadata.split(", ").find(|item| item.starts_with("!dbg "));
    let line = line.map_or(String::new(), |line| format!(", {line}"));
    Some(format!("  %{result} = call {to} @{routine}({from} {arguments}){line}"))
}

/// Reads `frem nsz float %a, %b` or `uitofp nneg i128 %a to float`.
fn plain(instruction: &str) -> Option<(&str, &str, &str, &str)> {
    let (operation, rest) = instruction.split_once(' ')?;
    let mut rows = ROUTINES.iter().filter(|row| row.0 == operation && !rest.contains('<'));
    let (from, rest) =
        rows.find_map(|row| Some((row.1, rest.split_once(&format!("{} ", row.1))?.1)))?;
    let (operands, to) = rest.split_once(" to ").unwrap_or((rest, from));
    Some((operation, from, operands, to))
}

/// Reads `tail call i128 @llvm.fptoui.sat.i128.f32(float %a)`.
fn saturating(instruction: &str) -> Option<(&str, &str, &str, &str)> {
    let (operation, rest) = instruction.split_once(" @llvm.")?.1.split_once(".sat.i128.")?;
    let (from, operand) = rest.split_once('(')?.1.rsplit_once(')')?.0.split_once(' ')?;
    Some((operation, from, operand, "i128"))
}

#[cfg(test)]
mod tests {
    use super::call;

    #[test]
    fn each_form_becomes_a_call() {
        let rewrites = [
            ("frem nsz float %a, 3.0, !dbg !7", "float @fmodf(float %a, float 3.0), !dbg !7"),
            ("uitofp nneg i128 %a to double", "double @__floatuntidf(i128 %a)"),
            ("fptosi double %a to i128", "i128 @__fixdfti(double %a)"),
            (
                "tail call i128 @llvm.fptoui.sat.i128.f32(float %a) #3",
                "i128 @__fixunssfti(float %a)",
            ),
        ];
        for (operation, called) in rewrites {
            assert_eq!(call(&format!("  %1 = {operation}")), Some(format!("  %1 = call {called}")));
        }
        assert_eq!(call("  %1 = uitofp i64 %a to float"), None);
        assert_eq!(call("  %1 = fptoui float %a to i64"), None);
    }
}
