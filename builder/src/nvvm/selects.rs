//! Chooses between the values of two arrays on the stack, where LLVM 7 chose between their addresses.
//!
//! It does that for `select_unpredictable` of a struct, and both arrays would stay in local memory. A sort
//! of pairs then takes ten times as long.

use std::collections::{HashMap, HashSet};

use super::text::{Assignment, beside, operands};

/// It takes an optimized module. What it leaves unused, libnvvm removes.
pub fn of_values(module: &str) -> String {
    let mut output = String::with_capacity(module.len());
    // For an address that was chosen: the condition, and the two that it may be.
    let (mut arrays, mut chosen) = (HashSet::new(), HashMap::<_, (&str, [String; 2])>::new());
    for line in module.lines() {
        if line.starts_with("define ") {
            arrays.clear();
            chosen.clear();
        }
        let step = Assignment::of(line);
        let parts = step.as_ref().map(|it| operands(it.rest)).unwrap_or_default();
        let last_word = |part: &str| part.rsplit(' ').next().unwrap_or_default().to_owned();
        match (step, &parts[..]) {
            (Some(Assignment { result, operation: "alloca", .. }), _) => _ = arrays.insert(result),
            (Some(Assignment { result, operation: "select", .. }), &[condition, first, second]) => {
                let both = [first, second].map(last_word);
                // Of one type, so that what lies inside one lies inside the other.
                if both.iter().all(|it| arrays.contains(it.as_str())) {
                    chosen.insert(result, (condition, both));
                }
            }
            (Some(Assignment { result, operation, rest, .. }), &[kind, ..])
                if ["bitcast", "getelementptr", "load"].contains(&operation)
                    && !rest.starts_with("volatile ")
                    && !rest.starts_with("atomic ")
                    && let Some((before, address)) = rest.split_once("* %")
                    && let (number, after) =
                        address.split_at(address.find([',', ' ']).unwrap_or(0))
                    && let Some((condition, both)) =
                        chosen.get(&*format!("%{number}")).cloned() =>
            {
                let twins = ["first", "second"].map(|role| beside(result, role));
                for (twin, address) in twins.iter().zip(both) {
                    output += &format!("  {twin} = {operation} {before}* {address}{after}\n");
                }
                if operation == "load" {
                    let [first, second] = twins;
                    output += &format!(
                        "  {result} = select {condition}, {kind} {first}, {kind} {second}\n"
                    );
                    continue;
                }
                chosen.insert(result, (condition, twins));
            }
            _ => {}
        }
        output += line;
        output.push('\n');
    }
    output
}
