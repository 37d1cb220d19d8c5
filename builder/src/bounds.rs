//! Adds launch bounds to the PTX. rustc has no attribute for them, so `#[kernel]` leaves a comment.

use std::collections::HashMap;

const MARKER: &str = "// warpsync.bounds ";

/// Replaces each `// warpsync.bounds NAME THREADS BLOCKS` by directives on that entry.
pub fn apply(ptx: &str) -> String {
    let bounds: HashMap<&str, (&str, &str)> = ptx
        .lines()
        .filter_map(|line| {
            let mut words = line.trim().strip_prefix(MARKER)?.split(' ');
            Some((words.next()?, (words.next()?, words.next()?)))
        })
        .collect();
    let mut output = String::with_capacity(ptx.len());
    let mut pending = None;
    for line in ptx.lines().filter(|line| !line.trim().starts_with(MARKER)) {
        if let Some(signature) = line.strip_prefix(".visible .entry ") {
            pending = signature.split('(').next().and_then(|name| bounds.get(name));
        }
        if let Some((threads, blocks)) = pending.take_if(|_| line.starts_with('{')) {
            output += &format!(".maxntid {threads}\n");
            if *blocks != "0" {
                output += &format!(".minnctapersm {blocks}\n");
            }
        }
        output += line;
        output.push('\n');
    }
    output
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_named_entry_gets_its_bounds() {
        let ptx = "// warpsync.bounds a 256 4\n.visible .entry ab()\n{\n}\n.visible .entry a(\n)\n{\n{\n}\n}\n";
        let bounded = ".visible .entry ab()\n{\n}\n.visible .entry a(\n)\n.maxntid 256\n.minnctapersm 4\n{\n{\n}\n}\n";
        assert_eq!(super::apply(ptx), bounded);
    }
}
