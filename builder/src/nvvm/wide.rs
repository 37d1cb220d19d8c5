//! Mends Rust-CUDA's shifts of 128 bits, and refuses the signed products whose overflow it misjudges.

use super::Notes;
use super::text::{Assignment, Function, beside, operands};
use crate::Error;

/// `i128::overflowing_mul`, as it is mangled. Every method that looks for that overflow calls it.
pub const PRODUCT: &str = "3numn15overflowing_mul";

const CARRY: &str = "a shift of 128 bits";
const OVERFLOW: &str = "the overflow of a signed product of 128 bits";
pub const PATTERNS: [&str; 2] = [CARRY, OVERFLOW];

/// What crosses from one half to the other is shifted by 64 less the distance. A shift by 64 has
/// no defined result, so it is sound to make that 0 wherever it stands.
#[derive(Default)]
pub struct Shifts<'a> {
    /// The last value that is 64 less another.
    complement: Option<&'a str>,
}

impl<'a> Shifts<'a> {
    /// The lines to have in place of this one.
    pub fn guarded(&mut self, line: &'a str, notes: &mut Notes) -> Option<String> {
        let plain = without_constant_shifts(line);
        let Some(Assignment { result, operation, rest, metadata }) = Assignment::of(line) else {
            return plain;
        };
        if operation == "sub" && rest.starts_with("i64 64, ") {
            self.complement = Some(result);
        }
        if !["shl", "lshr"].contains(&operation) || !rest.starts_with("i64 ") {
            return plain;
        }
        let distance = *operands(rest).last()?;
        if distance != "64" && Some(distance) != self.complement {
            return plain;
        }
        notes.found.insert(CARRY);
        let (shifted, fits) = (beside(result, "shifted"), beside(result, "fits"));
        Some(format!(
            "  {shifted} = {operation} {rest}\n  {fits} = icmp ult i64 {distance}, 64\n  \
             {result} = select i1 {fits}, i64 {shifted}, i64 0{metadata}"
        ))
    }
}

/// The same for a shift of a constant, which is an expression inside the line.
fn without_constant_shifts(line: &str) -> Option<String> {
    line.contains(", i64 64)").then_some(())?;
    let starts = ["shl (i64 ", "lshr (i64 "].into_iter().flat_map(|it| line.match_indices(it));
    let (start, end) = starts.into_iter().find_map(|(start, found)| {
        let inside = start + found.len();
        let [value, "i64 64"] = operands(&line[inside..])[..] else { return None };
        Some((start, inside + value.len() + ", i64 64)".len()))
    })?;
    let line = format!("{}0{}", &line[..start], &line[end..]);
    without_constant_shifts(&line).or(Some(line))
}

/// The line to have in place of this one. From an assumption about 128 bits, LLVM 7 draws wrong conclusions
/// about their halves. So only those of `warpsync-kernels` are kept, which bound ranks and sizes.
pub fn assumption(line: &str, function: &Function) -> Option<String> {
    if line.starts_with("  call void @llvm.assume(") {
        return Some(String::new());
    }
    let (_, arguments) = line.split_once("_4core4hint16assert_unchecked(i1 zeroext ")?;
    let condition = *operands(arguments).first().filter(|_| function.is_in("warpsync_kernels"))?;
    Some(format!("  call void @llvm.assume(i1 {condition})"))
}

/// With `overflow-checks`, the operator has the wrong test in place, with no function to replace.
pub fn refuse_checked_products(function: &Function, notes: &mut Notes) -> Result<(), Error> {
    // Whether both words of the upper half are all ones, and both all zeros.
    const STEPS: [(&str, &str); 7] = [
        ("icmp slt i64 ", ", 0"),
        ("icmp eq i64 ", ", 0"),
        ("icmp eq i64 ", ", 0"),
        ("and i1 ", ""),
        ("icmp eq i64 ", ", -1"),
        ("icmp eq i64 ", ", -1"),
        ("and i1 ", ""),
    ];
    let is_step = |(line, (start, end)): (&&str, (&str, &str))| {
        line.contains(start) && Assignment::of(line).is_some_and(|it| it.rest.ends_with(end))
    };
    if !function.body.windows(STEPS.len()).any(|lines| lines.iter().zip(STEPS).all(is_step)) {
        return Ok(());
    }
    if !function.is_cores(PRODUCT) {
        return Err(function.refusal("`*` of `i128` under `overflow-checks` (use `checked_mul`)"));
    }
    notes.found.insert(OVERFLOW);
    Ok(())
}
