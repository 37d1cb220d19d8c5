//! Whether ptxas takes a value for the same in all lanes of a warp. For some values neither answer is sure.

use warpsync_module::ptx::Instruction;

use super::flow::{COMPUTATIONS, Flow};

/// Whether it surely does not. Under `.reqntid` it knows that a warp shares the high bits of `%tid.x`.
pub fn differ<'a>(register: &'a str, flow: &Flow<'a, '_>) -> bool {
    let rounds = |mask: &&str| mask.parse::<i128>().is_ok_and(|mask| mask % 32 == 0);
    let keeps_lanes_apart = |it: &Instruction| match it.operation() {
        "and" => !it.operands.iter().any(rounds),
        other => !["shfl", "vote", "redux", "match", "shr", "div", "bfe"].contains(&other),
    };
    flow.sources(register, keeps_lanes_apart).into_iter().any(|value| {
        ["%tid.x", "%laneid"].contains(&value)
            || flow.writers_of(value).any(|it| it.operation() == "atom")
    })
}

/// Whether it surely does, in a kernel. A register with two writers may depend on the path.
pub fn agree<'a>(register: &'a str, flow: &Flow<'a, '_>) -> bool {
    let is_common = |name: &str| match name.strip_prefix('%') {
        Some(special) => ["ctaid", "nctaid", "ntid"].iter().any(|it| special.starts_with(it)),
        None => !name.starts_with("retval"),
    };
    let only_computes = |it: &Instruction| {
        let is_known = COMPUTATIONS.split(' ').any(|known| known == it.operation());
        it.guard.0.is_none() && (is_known || it.operation() == "mov" || it.has(&["param"]))
    };
    flow.sources(register, |_| true).into_iter().all(|value| {
        match Vec::from_iter(flow.writers_of(value))[..] {
            [] => is_common(value),
            [only] => only_computes(only),
            _ => false,
        }
    })
}
