//! Adds launch bounds to the PTX. rustc has no attribute for them, so `#[kernel]` leaves a mark.

use std::collections::HashMap;

use warpsync_module::names::{BOUNDS, SIGNATURE};
use warpsync_module::ptx::{Edits, ItemKind, Module};

/// Makes directives of the marks, which it takes out.
pub fn add(module: &Module, edits: &mut Edits) {
    let mut bounds = HashMap::new();
    for item in &module.items {
        if let ItemKind::Mark(mark) = item.kind
            && let Some(values) = mark.strip_prefix(BOUNDS)
            && let [kernel, threads, blocks] = Vec::from_iter(values.split_whitespace())[..]
        {
            bounds.insert(kernel, (threads, blocks));
            let has_line_end = module.text[item.end..].starts_with('\n');
            edits.replace(item.start.offset..item.end + usize::from(has_line_end), "");
        }
    }
    for function in module.functions() {
        if let Some((&(threads, blocks), body)) = bounds.get(function.name).zip(function.opening) {
            // The driver then refuses any other block, whoever launches it.
            let is_own = |mark: &&str| mark.split(' ').next() == Some(function.name);
            let has_team = module.marks(SIGNATURE).filter(is_own).any(|it| it.contains(":team:"));
            let directive = if has_team { "reqntid" } else { "maxntid" };
            edits.insert(body.offset, format!(".{directive} {threads}\n"));
            if blocks != "0" {
                edits.insert(body.offset, format!(".minnctapersm {blocks}\n"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_named_entry_gets_its_bounds() {
        let ptx = "// warpsync.bounds a 256 4\n.visible .entry ab()\n{\n}\n.visible .entry a(\n)\n{\n{\n}\n}\n";
        let bounded = ".visible .entry ab()\n{\n}\n.visible .entry a(\n)\n.maxntid 256\n.minnctapersm 4\n{\n{\n}\n}\n";
        assert_eq!(crate::repairs::repair(ptx).unwrap(), bounded);
    }
}
