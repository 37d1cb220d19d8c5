//! Makes the library's waits answer the host, for a launch with a time limit.
//!
//! The host keeps the time. When it is up, the host sets a word of the table [`WATCH`]. Each wait
//! that sees this counts itself in its line's [`Row`] and stays there, until a second word has it fault.
//! A module is watched only as it is loaded, so a launch with no limit pays nothing.

use crate::names::{STOP, WAITING, WATCH};
use crate::ptx::{Edits, Module, Result, StatementKind};

/// How many threads wait on a line, and the block and the index of one. Row 0 is the host's.
pub type Row = [u32; 8];
/// Row 0, to have the waits answer.
pub const ANSWER: Row = [1, 0, 0, 0, 0, 0, 0, 0];
/// Row 0, to have them fault.
pub const FAULT: Row = [1, 1, 0, 0, 0, 0, 0, 0];
/// The most rows that a table has. Waits on further lines count as those with no line do.
pub const MOST_ROWS: usize = 1024;

/// A wait reads the table only while these bits of its clock are 0, since a read on every turn
/// slows a contended lock. That is 2^23 cycles, which outlast the longest sleep, in each 2^28.
const CLOSED: u32 = 0x1f << 23;

/// A module whose waits answer.
pub struct Watched {
    /// Its PTX, which also has the kernel [`STOP`].
    pub text: String,
    /// The user's file and line for each row after row 0. The first is for waits with no line.
    pub lines: Vec<(String, u32)>,
}

impl Watched {
    /// Puts a look at the table where each wait has left its mark.
    ///
    /// # Errors
    /// The text is malformed.
    pub fn new(ptx: &str) -> Result<Self> {
        let (module, mut edits) = (Module::parse(ptx)?, Edits::default());
        let mut lines = vec![(String::new(), 0)];
        for function in module.functions() {
            let mut place = ("", 0);
            for statement in function.body()? {
                match statement.kind {
                    StatementKind::Source(file, line, _) => {
                        place = (module.file(file).unwrap_or(""), line)
                    }
                    StatementKind::Mark(WAITING) => {
                        edits.replace(statement.span, look(row_of(place, &mut lines)))
                    }
                    _ => {}
                }
            }
        }
        let words = (lines.len() + 1) * size_of::<Row>() / 4;
        let header = module.directive(".address_size").map_or(0, |(item, _)| item.end);
        edits.insert(header, format!("\n.visible .global .align 32 .u32 {WATCH}[{words}];"));
        let text = edits.print(ptx) + &format!(".visible .entry {STOP}() {{ trap; }}\n");
        Ok(Self { text, lines })
    }
}

fn row_of((file, line): (&str, u32), lines: &mut Vec<(String, u32)>) -> usize {
    let known = lines.iter().position(|it| (&*it.0, it.1) == (file, line));
    if known.is_none() && lines.len() + 1 < MOST_ROWS {
        lines.push((file.into(), line));
        return lines.len();
    }
    known.unwrap_or(0) + 1
}

/// Lanes that run together read one clock, so they all take the same way.
///
/// To ptxas, all of this leads back into the wait. With a second way out of a loop, it no longer
/// brings the lanes together after it; and with a `trap` or a call, it slows the loops around it too.
/// So the fault is a store to the odd address that [`FAULT`] holds.
/// The sleeps keep the steps apart, so that they need few registers.
fn look(row: usize) -> String {
    let at = row * size_of::<Row>();
    let places = ["ctaid.x", "ctaid.y", "ctaid.z", "tid.x", "tid.y", "tid.z"].iter().zip(1..);
    let stores = String::from_iter(places.map(|(place, word)| {
        let at = at + 4 * word;
        format!("mov.u32 %word, %{place}; st.volatile.global.u32 [{WATCH}+{at}], %word; nanosleep.u32 0; ")
    }));
    format!(
        "{{ .reg .b32 %word; .reg .pred %is; mov.u32 %word, %clock; and.b32 %word, %word, {CLOSED}; \
         setp.ne.u32 %is, %word, 0; @%is bra.uni back; \
         ld.volatile.global.u32 %word, [{WATCH}]; setp.eq.u32 %is, %word, 0; @%is bra back; \
         atom.global.inc.u32 %word, [{WATCH}+{at}], 0xffffffff; setp.ne.u32 %is, %word, 0; @%is bra stay; \
         {stores}stay: nanosleep.u32 1000000; ld.volatile.global.u32 %word, [{WATCH}+4]; \
         setp.eq.u32 %is, %word, 0; @%is bra stay; st.volatile.shared.u32 [%word], %word; back: }}"
    )
}

#[cfg(test)]
mod tests {
    use super::Watched;
    use crate::ptx::Module;

    #[test]
    fn the_waits_of_one_line_share_a_row() {
        let wait = |place| format!("{place}\n// warpsync.waiting\n");
        let waits = ["", ".loc 1 7 5", ".loc 1 9 5", ".loc 1 7 30"].map(wait).concat();
        let ptx = format!(".address_size 64\n.entry k() {{ {waits} ret; }}\n.file 1 \"a.rs\"\n");
        let Watched { text, lines } = Watched::new(&ptx).unwrap();
        assert_eq!(lines, [("".into(), 0), ("a.rs".into(), 7), ("a.rs".into(), 9)]);
        let rows = text.split("atom.global.inc.u32 %word, [warpsync_watch+").skip(1);
        assert_eq!(Vec::from_iter(rows.map(|rest| &rest[..2])), ["32", "64", "96", "64"]);
        let module = Module::parse(&text).unwrap();
        assert_eq!(module.variable("warpsync_watch").unwrap().declared.bytes, Some(128));
        assert!(module.functions().all(|function| function.body().is_ok()));
    }
}
