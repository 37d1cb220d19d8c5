//! Adds launch bounds and clusters to the PTX. rustc has no attribute for them, so `#[kernel]` leaves
//! marks.

use std::collections::HashMap;

use warpsync_module::names::{BOUNDS, CLUSTER, SIGNATURE};
use warpsync_module::ptx::{Edits, ItemKind, Module};
use warpsync_module::target::{HOPPER, TARGETS};

/// Makes directives of the marks. It takes out those of the bounds.
pub fn add(module: &Module, edits: &mut Edits) {
    let is_older = |name: &str| TARGETS.iter().any(|it| it.name == name && it.sm < HOPPER);
    let has_clusters = module.directive(".target").is_some_and(|(_, name)| !is_older(name));
    let clusters = module.marks(CLUSTER).filter_map(|mark| mark.split_once(' '));
    let clusters = HashMap::<_, _>::from_iter(clusters.filter(|_| has_clusters));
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
            if let Some(blocks) = clusters.get(function.name) {
                edits.insert(
                    body.offset,
                    format!(".explicitcluster\n.reqnctapercluster {blocks}\n"),
                );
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
