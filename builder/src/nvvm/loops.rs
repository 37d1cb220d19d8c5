//! Keeps libnvvm from unrolling a loop of unknown length that holds a block barrier.
//!
//! ptxas may then run out of registers. A loop of known length must still be unrolled, or its arrays stay
//! in local memory. And one around a warp's collective is half as slow again if it is left rolled.

use super::text::{block_begun, blocks_named};

/// No module has so many nodes.
const ROLLED: &str = "!4000000000";

/// It takes an optimized module, whose blocks are numbered in the order of the text.
pub fn keep_rolled(module: &str) -> String {
    let (mut output, mut block, mut last_barrier) = (String::with_capacity(module.len()), 0, None);
    for line in module.lines() {
        output += line;
        if line.starts_with("define ") {
            (block, last_barrier) = (0, None);
        } else if let Some(label) = block_begun(line) {
            block = label;
        } else if line.contains("@llvm.nvvm.barrier") || line.contains("barrier.sync") {
            last_barrier = Some(block);
        } else if line.starts_with("  br ")
            && !line.contains("!llvm.loop")
            && blocks_named(line).any(|to| Some(to) <= last_barrier)
        {
            output += &format!(", !llvm.loop {ROLLED}");
        }
        output.push('\n');
    }
    output
        + &format!(
            "{ROLLED} = distinct !{{{ROLLED}, !{{!\"llvm.loop.unroll.runtime.disable\"}}}}\n"
        )
}
