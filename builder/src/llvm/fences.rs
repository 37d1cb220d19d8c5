//! Makes `compiler_fence` what it is elsewhere: no instruction, which no access is moved past.
//!
//! llc has no fence for a single thread on this target, and crashes on one.

/// The line to have in place of this one, if it is such a fence.
pub fn as_assembly(line: &str) -> Option<String> {
    let order = line.strip_prefix("  fence syncscope(\"singlethread\") ")?;
    let metadata = order.find(',').map_or("", |comma| &order[comma..]);
    Some(format!("  call void asm sideeffect \"\", \"~{{memory}}\"() nounwind{metadata}"))
}
