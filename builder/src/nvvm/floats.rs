//! Makes `%` exact, and has a cast to an integer saturate.

use super::Notes;
use super::text::{Assignment, Function, operands};
use crate::Error;

/// Each type of float, with libdevice's remainder for it.
const REMAINDERS: [(&str, &str); 2] = [("float", "@__nv_fmodf"), ("double", "@__nv_fmod")];

/// The line to have in place of this one.
pub fn exact(line: &str, function: &Function, notes: &mut Notes) -> Result<Option<String>, Error> {
    let Some(Assignment { result, operation, rest, metadata }) = Assignment::of(line) else {
        return Ok(None);
    };
    if !["frem", "fptosi", "fptoui"].contains(&operation) {
        return Ok(None);
    }
    let unknown = || function.refusal(&format!("`{operation} {rest}`"));
    // Only flags come before the type of a single float.
    let typed = REMAINDERS.iter().filter_map(|&(float, remainder)| {
        let (flags, values) = rest.split_once(&format!("{float} "))?;
        (!flags.contains(['<', '(', '%'])).then_some((float, remainder, values))
    });
    let (float, remainder, values) = typed.into_iter().next().ok_or_else(unknown)?;
    let call = if operation == "frem" {
        let [number, by] = operands(values)[..] else { return Err(unknown()) };
        format!("{float} {remainder}({float} {number}, {float} {by})")
    } else {
        let (value, bits) = values.rsplit_once(" to i").ok_or_else(unknown)?;
        let name = format!("@warpsync_{operation}_{float}_{bits}");
        let bits = bits.parse().ok().filter(|bits| (1..=128).contains(bits)).ok_or_else(unknown)?;
        notes.items.insert(saturating(&name, operation, float, bits));
        format!("i{bits} {name}({float} {value})")
    };
    Ok(Some(format!("  {result} = call {call}{metadata}")))
}

fn saturating(name: &str, cast: &str, float: &str, bits: u32) -> String {
    let magnitude = bits - u32::from(cast == "fptosi");
    let most = u128::MAX >> (128 - magnitude);
    let least = if cast == "fptosi" { -1 << magnitude } else { 0_i128 };
    // Both limits are powers of two or zero, so a float holds them, but for 2^128 in an `f32`.
    let past = 2_f64.powi(magnitude as i32);
    let past = if float == "float" { f64::from(past as f32) } else { past };
    let (low, high) = ((least as f64).to_bits(), past.to_bits());
    format!(
        "define internal i{bits} {name}({float} %x) alwaysinline nounwind readnone {{
  %inside = {cast} {float} %x to i{bits}
  %is_low = fcmp ole {float} %x, 0x{low:016X}
  %is_high = fcmp oge {float} %x, 0x{high:016X}
  %is_nan = fcmp uno {float} %x, %x
  %raised = select i1 %is_low, i{bits} {least}, i{bits} %inside
  %clamped = select i1 %is_high, i{bits} {most}, i{bits} %raised
  %result = select i1 %is_nan, i{bits} 0, i{bits} %clamped
  ret i{bits} %result
}}"
    )
}
