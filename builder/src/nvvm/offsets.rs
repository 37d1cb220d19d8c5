//! Turns `index + 1024 < 4096` into `index < 3072`, which LLVM 7 can prove from an earlier test of `index`.
//!
//! The bounds checks that it would leave keep their indices in registers, twice as many in some sorts.

use std::collections::HashMap;

use super::text::{Assignment, operands};

/// It takes an optimized module, in which a sum that cannot wrap is marked `nuw`.
pub fn moved_to_bounds(module: &str) -> String {
    let (mut output, mut sums) = (String::with_capacity(module.len()), HashMap::new());
    for line in module.lines() {
        if line.starts_with("define ") {
            sums.clear();
        }
        if let Some(Assignment { result, operation, rest, metadata }) = Assignment::of(line)
            && let [first, constant] = operands(rest)[..]
            && let (Some((start, value)), Ok(constant)) =
                (first.rsplit_once(' '), constant.parse::<u64>())
        {
            if operation == "add" && start.starts_with("nuw ") && value.starts_with('%') {
                sums.insert(result, (value, constant));
            } else if operation == "icmp"
                && start.starts_with("ult ")
                && let Some(&(index, offset)) = sums.get(value)
                && let Some(bound) = constant.checked_sub(offset)
            {
                output += &format!("  {result} = icmp {start} {index}, {bound}{metadata}\n");
                continue;
            }
        }
        output.extend([line, "\n"]);
    }
    output
}
