//! Numbers the instructions of PTX, and says what each is to the check.

use anyhow::Result;
use warpsync_module::ptx::{Edits, Instruction, ItemKind, Module, StatementKind};

/// A PTX instruction.
pub struct Origin {
    pub text: String,
    /// Whether another thread may be waiting for what it does.
    pub publishes: bool,
    /// Whether it is the warp barrier that the builder puts behind a store, and that never runs.
    pub is_guard: bool,
}

fn publishes(instruction: &Instruction) -> bool {
    match instruction.operation() {
        "st" => instruction.has(&["relaxed", "release", "volatile"]),
        "atom" | "red" => true,
        "mbarrier" | "cp" => instruction.has(&["arrive", "arrive_drop"]),
        _ => false,
    }
}

fn is_guard(instruction: &Instruction) -> bool {
    let is_never = instruction.guard.0.is_some_and(|(predicate, _)| predicate.ends_with("never"));
    is_never && instruction.opcode == "bar.warp.sync"
}

/// The same PTX, in which each instruction's source line is its place in `origins`, from 1.
pub fn numbered(ptx: &str, origins: &mut Vec<Origin>) -> Result<String> {
    let (module, mut edits) = (Module::parse(ptx)?, Edits::default());
    for item in module.items.iter().filter(|item| matches!(item.kind, ItemKind::File(..))) {
        edits.replace(item.span(), "");
    }
    for function in module.functions() {
        for statement in function.body()? {
            match statement.kind {
                StatementKind::Source(..) => edits.replace(statement.span, ""),
                StatementKind::Instruction(it) => {
                    let (publishes, is_guard) = (publishes(&it), is_guard(&it));
                    origins.push(Origin { text: it.to_string(), publishes, is_guard });
                    edits.insert(statement.span.start, format!("\n.loc 1 {} 0\n", origins.len()));
                }
                _ => {}
            }
        }
    }
    Ok(edits.print(ptx) + "\n.file 1 \"instructions\"\n")
}

/// The same PTX with the cure taken out, for tests that the check can fail.
pub fn without_guards(ptx: &str) -> Result<String> {
    let (module, mut edits) = (Module::parse(ptx)?, Edits::default());
    for function in module.functions() {
        for statement in function.body()? {
            if matches!(&statement.kind, StatementKind::Instruction(it) if is_guard(it) || hides_agreement(it))
            {
                edits.replace(statement.span, "");
            }
        }
    }
    Ok(edits.print(ptx))
}

/// The same PTX with only the kernels whose names pass the test.
pub fn with_kernels(ptx: &str, is_kept: impl Fn(&str) -> bool) -> Result<String> {
    let mut edits = Edits::default();
    for item in Module::parse(ptx)?.items {
        if matches!(&item.kind, ItemKind::Function(it) if it.is_kernel && !is_kept(it.name)) {
            edits.replace(item.span(), "");
        }
    }
    Ok(edits.print(ptx))
}

/// The step that hides a warp's agreement at a branch. It keeps ptxas from moving some waits too.
fn hides_agreement(instruction: &Instruction) -> bool {
    instruction.opcode == "setp.eq.xor.u32" && instruction.operands.contains(&"%own")
}
