//! Keeps the test in `if n < 32 { x << n } else { 0 }` when `n` has more bits than the shift reads.
//!
//! A shift in PTX gives zero past the width, so llc drops such a test. But it passes on only the low
//! bits of `n`, and an `n` of 2^32 then shifts by nothing. Hiding the test's result prevents that.

use std::collections::HashSet;

/// An instruction's result, and the words after it up to any metadata.
fn instruction(line: &str) -> Option<(&str, Vec<&str>)> {
    let (result, rest) = line.strip_prefix("  %")?.split_once(" = ")?;
    let words = rest.split([' ', ',']).filter(|word| !word.is_empty());
    let flags = ["nuw", "nsw", "exact", "samesign"];
    let words = words.take_while(|word| !word.starts_with('!')).filter(|it| !flags.contains(it));
    Some((result, words.collect()))
}

/// The values of a function that lose bits on their way to being the amount of a shift.
fn narrowed_amounts(function: &str) -> HashSet<&str> {
    let (mut amounts, mut narrowed, mut truncations) = (HashSet::new(), HashSet::new(), Vec::new());
    for (result, words) in function.lines().filter_map(instruction) {
        match words[..] {
            ["shl" | "lshr", width, _, amount] => {
                amounts.extend(amount.strip_prefix('%'));
                narrowed.extend(Some(amount).filter(|_| width == "i64"));
            }
            ["trunc", _, source, ..] => truncations.push((result, source)),
            _ => {}
        }
    }
    truncations.retain(|(result, _)| amounts.contains(result));
    narrowed.into_iter().chain(truncations.into_iter().map(|(_, source)| source)).collect()
}

/// Hides each comparison of such a value with a constant, in optimized IR.
pub fn keep_tests(module: &str) -> String {
    let mut output = String::with_capacity(module.len());
    for function in module.split_inclusive("\n}\n") {
        let amounts = narrowed_amounts(function);
        for line in function.lines() {
            if let Some((result, words)) = instruction(line)
                && let ["icmp", _, _, value, bound] = words[..]
                && amounts.contains(value)
                && bound.parse::<u8>().is_ok_and(|bound| (7..=64).contains(&bound))
            {
                let shown = format!("%\"test of {}\"", result.trim_matches('"'));
                output += &line.replacen(&format!("%{result}"), &shown, 1);
                output += &format!("\n  %{result} = call i1 {HIDE}(i1 {shown})\n");
            } else {
                output += line;
                output.push('\n');
            }
        }
    }
    output
}

const HIDE: &str = r#"asm "mov.pred $0, $1;", "=b,b""#;
