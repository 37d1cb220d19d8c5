//! Prints `warpsync_inline.hpp`: each exported lock function as its own PTX in an `asm` block, so that
//! Rust stays the one source and a C++ caller links nothing.
//!
//! The prototypes and their comments come from `warpsync.h`, and the guards from `warpsync.hpp`.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use warpsync_module::names::{PREFIX, ZERO};
use warpsync_module::ptx::{Function, Instruction, Module, StatementKind, names_in};

use crate::source;

/// What the names of the inlined functions start with, after `warpsync_`.
const FAMILIES: [&str; 5] = ["mutex_", "spinlock_", "rwlock_", "block_mutex_", "semaphore_"];

const START: &str = "\
// The locks of warpsync.h, inlined: nothing needs linking. Generated from warpsync's PTX: do not edit.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// For sm_75 and later. `warpsync::inlined::mutex_lock` is `warpsync_mutex_lock`, and so on. Inlined,
// linked and Rust code may all use one lock.

#ifndef WARPSYNC_INLINE_HPP
#define WARPSYNC_INLINE_HPP

#include \"warpsync.h\"

namespace warpsync {
namespace inlined {

// Always 0, which the compiler cannot know. Behind each store stands a warp barrier that runs only
// if it is not: without one, ptxas can make a warp wait for its lanes before one of them unlocks.
static __constant__ unsigned long long zero;
";

const END: &str = "}  // namespace inlined\n}  // namespace warpsync\n\n#endif\n";

pub fn print(root: &Path, ptx: &str) -> Result<String> {
    let module = Module::parse(ptx)?;
    let (mut text, mut comment) = (START.to_owned(), String::new());
    let guards = source::read(&root.join("host/generated/warpsync.hpp"))?;
    let guards = between(&guards, "namespace warpsync {", "}  // namespace warpsync");
    let mut guards = guards.context("warpsync.hpp has no namespace")?.to_owned();
    for line in source::read(&root.join("host/generated/warpsync.h"))?.lines() {
        if line.starts_with("//") {
            writeln!(comment, "{line}")?;
            continue;
        }
        let comment = std::mem::take(&mut comment);
        let Some(function) = Prototype::parse(line) else { continue };
        let Prototype { name, .. } = function;
        let definition =
            function.define(&module).with_context(|| format!("cannot inline {name}"))?;
        write!(text, "\n{comment}{definition}")?;
        guards = guards.replace(&format!("warpsync_{name}("), &format!("{name}("));
    }
    Ok(text + &guards.replace(" inline ", " __forceinline__ ") + END)
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// A function that takes a lock's address and then integers, and returns an integer or nothing.
struct Prototype<'a> {
    returns: &'a str,
    name: &'a str,
    parameters: &'a str,
}

impl<'a> Prototype<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, parameters) = between(line, "__device__ ", ");")?.split_once('(')?;
        let (returns, name) = head.split_once(" warpsync_")?;
        let is_lock = FAMILIES.iter().any(|family| name.starts_with(family));
        is_lock.then_some(Self { returns, name, parameters })
    }

    fn define(&self, module: &Module) -> Result<String> {
        let Self { returns, name, parameters } = *self;
        let names: Vec<_> =
            parameters.split(", ").filter_map(|it| it.rsplit([' ', '*']).next()).collect();
        let has_result = returns != "void";
        let function = module.functions().find(|it| it.name.strip_prefix(PREFIX) == Some(name));
        let function = function.context("the PTX does not define it")?;

        let mut text = format!("__device__ __forceinline__ {returns} {name}({parameters}) {{\n");
        if has_result {
            writeln!(text, "  {returns} result;")?;
        }
        text += "  asm volatile(\n      \"{\\n\"\n";
        for line in inlined(function, module.text)? {
            writeln!(text, "      \"{line}\\n\"")?;
        }
        let output = if has_result { "\"=r\"(result) " } else { "" };
        let integers: String = names[1..].iter().map(|name| format!("\"r\"({name}), ")).collect();
        let zero = "\"l\"(__cvta_generic_to_constant(&zero))";
        let inputs = format!("\"l\"({0}), {integers}\"r\"(__isShared({0})), {zero}", names[0]);
        writeln!(text, "      \"warpsync_done:\\n}}\"\n      : {output}: {inputs} : \"memory\");")?;
        Ok(text + if has_result { "  return result;\n}\n" } else { "}\n" })
    }
}

/// The function's statements as an `asm` block has them. Its operands are any result, the
/// parameters, whether the lock is in shared memory, and the address of the word that is always 0.
fn inlined(function: &Function, ptx: &str) -> Result<Vec<String>> {
    let passed =
        Vec::from_iter(function.results.iter().chain(&function.parameters).map(|it| it.name));
    let (is_shared, zero) = (format!("%{}", passed.len()), format!("[%{}]", passed.len() + 1));
    let body = function.body()?;
    let declared = body.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Declared(all) => Some(all),
        _ => None,
    });
    let declared = Vec::from_iter(declared.flatten());
    ensure!(declared.iter().all(|it| it.space == ".reg"), "it needs a frame");
    // Its own names must not hide the caller's, which the operands stand for.
    let own = |text: &str| {
        let (mut renamed, mut copied) = (String::new(), 0);
        for name in names_in(text).filter(|name| name.starts_with(['%', '$'])) {
            let start = name.as_ptr().addr() - text.as_ptr().addr();
            let is_own = name.starts_with('$')
                || declared.iter().any(|it| it.name == name || it.covers(name));
            let new = if is_own { format!("{PREFIX}{}", &name[1..]) } else { format!("%{name}") };
            renamed += &(text[copied..start].to_owned() + &new);
            copied = start + name.len();
        }
        Vec::from_iter((renamed + &text[copied..]).split_whitespace()).join(" ")
    };
    let operand = |text: &str| match names_in(text).next().filter(|_| text.starts_with('[')) {
        Some(ZERO) => zero.clone(),
        Some(name) if let Some(index) = passed.iter().position(|it| *it == name) => {
            format!("%{index}")
        }
        _ => own(text),
    };
    let mut lines = Vec::new();
    for statement in &body {
        let StatementKind::Instruction(instruction @ Instruction { guard, opcode, operands }) =
            &statement.kind
        else {
            let is_code = !matches!(statement.kind, StatementKind::Mark(_));
            lines.extend(is_code.then(|| own(&ptx[statement.span.clone()])));
            continue;
        };
        let operands = Vec::from_iter(operands.iter().map(|text| operand(text)));
        let code = match instruction.operation() {
            "call" => bail!("`{instruction}` needs the module"),
            "ret" => "bra warpsync_done".into(),
            // The C++ compiler mostly knows the address space, where ptxas would test it at run time.
            "isspacep" if instruction.has(&["shared"]) => {
                format!("setp.ne.u32 {}, {is_shared}, 0", operands[0])
            }
            _ if let Some((_, ty)) = opcode.split_once(".param") => {
                format!("mov{ty} {}", operands.join(", "))
            }
            _ => format!("{opcode} {}", operands.join(", ")),
        };
        lines.push(format!("{} {code};", own(&guard.to_string())).trim_start().into());
    }
    Ok(lines)
}
