//! Keeps libnvvm from deleting a call that may never return.
//!
//! To LLVM 7, a call with no effect is dead code, even one of `fn halt() -> ! { loop {} }`. In Rust it is
//! not, and a check may rest on it. So a function that may be endless gets an effect, which takes no instruction.

use std::collections::HashSet;

use super::text::{block_begun, blocks_named};

const EFFECT: &str = "  call void asm sideeffect \"\", \"\"()\n";

/// It takes an optimized module, whose blocks are numbered in the order of the text.
pub fn keep_called(module: &str) -> String {
    let marked = module.lines().filter_map(|line| line.split_once(", !\"kernel\", "));
    let kernels = HashSet::<_>::from_iter(marked.filter_map(|it| it.0.rsplit('@').next()));
    let (mut output, mut lines) = (String::with_capacity(module.len()), module.lines());
    while let Some(line) = lines.next() {
        output.extend([line, "\n"]);
        if line.starts_with("define ")
            && !line.split(['@', '(']).any(|word| kernels.contains(word))
            && may_be_endless(lines.clone().take_while(|&line| line != "}"))
        {
            output += EFFECT;
        }
    }
    output
}

/// Whether it has a loop, or a call that may be recursive.
fn may_be_endless<'a>(mut body: impl Iterator<Item = &'a str>) -> bool {
    let mut block = 0;
    body.any(|line| {
        block = block_begun(line).unwrap_or(block);
        let calls = line.contains(" call ") && !line.contains(" @llvm.") && !line.contains(" asm ");
        calls || blocks_named(line).any(|to| to <= block)
    })
}
