//! Keeps LLVM 7 from copying a barrier, shuffle or vote into both arms of a branch.
//!
//! It copies no call that is `convergent`, and drops that word from the functions that do not need it.

/// The first line of a function, which may hold one.
pub fn header(line: &str) -> String {
    let tail = line.rfind(')').map_or(0, |end| end + 1);
    let at =
        tail + if line[tail..].starts_with(" unnamed_addr") { " unnamed_addr".len() } else { 0 };
    format!("{} convergent{}", &line[..at], &line[at..])
}

/// The line to have in place of this one, if it is an `asm!` in which threads meet.
pub fn assembly(line: &str) -> Option<String> {
    let (_, text) = line.split_once(" asm ")?;
    let meets = ["bar", ".sync", "activemask"].iter().any(|word| text.contains(word));
    let (call, rest) = line.rsplit_once(')').filter(|_| meets)?;
    Some(format!("{call}) convergent{rest}"))
}
