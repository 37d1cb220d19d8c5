//! Makes one branch of libnvvm's branch over a branch.
//!
//! After such a pair, ptxas lets no other lanes run between the rounds of a loop around a lock. A warp
//! whose lanes collide on a few locks then takes nearly twice as long.

/// It takes PTX.
pub fn joined(ptx: &str) -> String {
    let mut lines = Vec::from_iter(ptx.lines().map(String::from));
    let is_code = |line: &str| !line.trim().is_empty() && !line.starts_with("\t.loc ");
    let code = Vec::from_iter(ptx.lines().enumerate().filter(|(_, line)| is_code(line)));
    for &[(at, first), (next, second), (_, third)] in code.array_windows() {
        if let Some((condition, near)) = first.split_once(" bra \t")
            && let Some(predicate) = condition.strip_prefix("\t@%")
            && let Some(far) = second.strip_prefix("\tbra.uni \t")
            && near.strip_suffix(';') == third.strip_suffix(':')
        {
            (lines[at], lines[next]) = (format!("\t@!%{predicate} bra \t{far}"), String::new());
        }
    }
    lines.join("\n") + "\n"
}
