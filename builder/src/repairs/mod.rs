//! What is done to the PTX text, whichever compiler wrote it.

mod bounds;
mod calls;
mod dependents;
mod exits;
mod flow;
mod hiding;
mod idling;
mod integers;
mod joins;
mod lanes;
mod ledger;
mod limits;
#[cfg(any(test, feature = "rust-cuda"))]
pub mod nvvm;
mod paths;
mod publishing;
mod signs;
mod stores;

use std::collections::HashSet;

use warpsync_module::manifest::Compiler;
use warpsync_module::names;
use warpsync_module::ptx::{self, Edits, Function, Module, StatementKind};

use crate::Error;
use calls::Calls;
use flow::Flow;
pub use limits::Limits;
use paths::Paths;

/// The instructions that need a later PTX than their target does, the latest first. That needs a later
/// driver too, so only a module that has one asks for it.
const LATER: [(&str, &str); 8] = [
    ("st.async", "8.1"),
    ("cp.async.bulk", "8.0"),
    ("fence.proxy.async", "8.0"),
    ("mbarrier.arrive.release.cluster", "8.0"),
    ("mbarrier.arrive_drop.release.cluster", "8.0"),
    ("_wait.acquire.cluster", "8.0"),
    ("_wait.parity.acquire.cluster", "8.0"),
    ("mbarrier.test_wait.parity", "7.1"),
];

/// The text as the driver gets it. A module that the driver would refuse is an error.
pub fn finish(ptx: &str, compiler: Compiler, limits: &Limits) -> Result<String, Error> {
    let ptx = &ledger::add(ptx).map_err(Error::unreadable(ptx))?;
    let repaired = repair(ptx).map_err(Error::unreadable(ptx))?;
    Ok(compiler.mark() + &limits.apply(repaired)?)
}

/// Adds launch bounds, and rewrites the instructions that ptxas is known to get wrong.
///
/// Everything else is kept, and text that cannot be read is an error.
fn repair(ptx: &str) -> ptx::Result<String> {
    let (module, mut edits) = (Module::parse(ptx)?, Edits::default());
    bounds::add(&module, &mut edits);
    let is_endless = |it: &&Function| it.directives.iter().any(|it| it.0 == ".noreturn");
    let endless = module.functions().filter(is_endless).map(|it| it.name).collect();
    let callers = Calls::new(&module)?.functions.into_values();
    let called = HashSet::<_>::from_iter(callers.flat_map(|it| it.callees));
    for function in module.functions() {
        repair_function(function, called.contains(function.name), &endless, &mut edits)?;
    }
    for item in &module.items {
        if item.name().is_some_and(|name| [names::FAULT_RECORD, names::FAULT_CLAIM].contains(&name))
            && let Some(linkage) = item.linkage
        {
            // Modules that are linked together each define these.
            edits.replace(item.start.offset..item.start.offset + linkage.len(), ".weak");
        }
    }
    if let Some((directive, own)) = module.directive(".version")
        && let Some((_, needed)) = LATER.iter().find(|(text, it)| *it > own && ptx.contains(text))
    {
        edits.replace(directive.span(), format!(".version {needed}"));
    }
    if let Some((header, _)) = module.directive(".address_size") {
        edits.insert(header.end, format!("\n.weak .const .align 8 .b64 {};", names::ZERO));
    }
    Ok(edits.print(ptx))
}

fn repair_function(
    function: &Function,
    is_called: bool,
    endless: &HashSet<&str>,
    edits: &mut Edits,
) -> ptx::Result<()> {
    let body = function.body()?;
    let (flow, paths) = (Flow::new(&body), Paths::new(&body));
    if is_called {
        exits::secure(&body, &paths, endless, edits);
    }
    let mut registers = stores::Registers::new(function);
    for statement in &body {
        registers.follow(&statement.kind);
        let instruction = match &statement.kind {
            StatementKind::Instruction(instruction) => instruction,
            StatementKind::Mark(mark) if let Some(register) = mark.strip_prefix(names::OPAQUE) => {
                let hidden = hiding::constant(register.trim(), &flow);
                edits.replace(statement.span.clone(), hidden.unwrap_or_default());
                continue;
            }
            _ => continue,
        };
        let unreadable = |reason| ptx::Error { line: statement.line, reason };
        let steps = (stores::narrowed(instruction, &registers).map_err(unreadable)?)
            .or_else(|| integers::wrapped(instruction))
            .or_else(|| hiding::comparison(instruction))
            .or_else(|| signs::by_bits(instruction, &flow));
        if let Some(steps) = steps {
            edits.replace(statement.span.clone(), format!("{{ {steps} }}"));
        }
        let frame = || hiding::frame(instruction).filter(|_| !function.is_kernel);
        if let Some(after) = hiding::extremum(instruction, &flow).or_else(frame) {
            edits.insert(statement.span.end, format!("\n\t{after}"));
        }
    }
    idling::keep(&body, &paths, edits);
    dependents::delay(&body, &paths, edits);
    joins::secure(&body, &paths, function.is_kernel, &flow, endless, edits);
    publishing::add_guards(&body, &paths, function.is_kernel, edits);
    Ok(())
}

/// What becomes of these statements, in a function that has some registers.
#[cfg(test)]
fn repaired(code: &str) -> Result<String, Error> {
    let start =
        ".func f() { .reg .b16 %rs<3>; .reg .b32 %r<3>, word; .reg .b64 %rd<20>; .reg .f32 %f<2>;";
    let ptx = format!("{start}{code}}}");
    let repaired = repair(&ptx).map_err(Error::unreadable(&ptx))?;
    Ok(repaired[start.len()..repaired.len() - 1].into())
}

/// Takes each `mark` out, and requires that the repair puts a block that begins with `start` there, and nowhere else.
#[cfg(test)]
#[track_caller]
fn assert_inserted(ptx: &str, mark: &str, start: &str) {
    let repaired = repair(&ptx.replace(mark, "")).unwrap();
    let mut pieces = repaired.split(start);
    let first = pieces.next().unwrap().to_owned();
    let marked = pieces.fold(first, |all, it| all + mark + it.split_once("}\n\t").unwrap().1);
    assert_eq!(marked, ptx);
}
