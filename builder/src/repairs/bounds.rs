//! Adds launch bounds to the PTX. rustc has no attribute for them, so `#[kernel]` leaves a comment.

use std::collections::HashMap;

use super::statement::Statement;

const MARKER: &str = "// warpsync.bounds ";

/// What each `// warpsync.bounds NAME THREADS BLOCKS` says.
pub struct Bounds<'a>(HashMap<&'a str, (&'a str, &'a str)>);

impl<'a> Bounds<'a> {
    pub fn find(ptx: &'a str) -> Self {
        let marked = ptx.lines().filter_map(|line| {
            let mut words = line.trim().strip_prefix(MARKER)?.split(' ');
            Some((words.next()?, (words.next()?, words.next()?)))
        });
        Self(marked.collect())
    }

    /// The header of a marked kernel's definition, with its directives.
    pub fn added_to(&self, header: &Statement) -> Option<String> {
        let (name, _) = header.function().filter(|_| !header.text.ends_with(';'))?;
        let (threads, blocks) = self.0.get(name)?;
        let mut bounded = format!("{}\n.maxntid {threads}", header.text);
        if *blocks != "0" {
            bounded += &format!("\n.minnctapersm {blocks}");
        }
        Some(bounded)
    }
}

pub fn without_markers(ptx: &str) -> String {
    ptx.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(MARKER)).collect()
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
