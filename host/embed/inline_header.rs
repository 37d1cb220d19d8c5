//! Prints `warpsync_inline.hpp`: each exported lock function as its own PTX in an `asm` block, so that
//! Rust stays the one source and a C++ caller links nothing.
//!
//! The prototypes and their comments come from `warpsync.h`, and the guards from `warpsync.hpp`.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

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
        let definition = function.define(ptx).with_context(|| format!("cannot inline {name}"))?;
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

    fn define(&self, ptx: &str) -> Result<String> {
        let Self { returns, name, parameters } = *self;
        let names: Vec<_> =
            parameters.split(", ").filter_map(|it| it.rsplit([' ', '*']).next()).collect();
        let has_result = returns != "void";
        let symbol = format!("warpsync_{name}");
        // A declaration ahead of its definition has no body of its own.
        let head = format!(" {symbol}(");
        let heads = ptx.match_indices(&head).map(|(at, _)| &ptx[at..]);
        let mut definitions =
            heads.filter(|rest| rest.find('{') < rest.find(';').or(Some(usize::MAX)));
        let body = definitions.find_map(|rest| between(rest, "\n{", "\n}"));
        let operands = Operands { symbol: &symbol, first: has_result.into(), count: names.len() };

        let mut text = format!("__device__ __forceinline__ {returns} {name}({parameters}) {{\n");
        if has_result {
            writeln!(text, "  {returns} result;")?;
        }
        text += "  asm volatile(\n      \"{\\n\"\n";
        for line in body.context("the PTX does not define it")?.lines() {
            let code = line.split("//").next().unwrap_or_default();
            let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
            if !code.is_empty() {
                writeln!(text, "      \"{}\\n\"", operands.rewrite(&code)?)?;
            }
        }
        let output = if has_result { "\"=r\"(result) " } else { "" };
        let integers: String = names[1..].iter().map(|name| format!("\"r\"({name}), ")).collect();
        let zero = "\"l\"(__cvta_generic_to_constant(&zero))";
        let inputs = format!("\"l\"({0}), {integers}\"r\"(__isShared({0})), {zero}", names[0]);
        writeln!(text, "      \"warpsync_done:\\n}}\"\n      : {output}: {inputs} : \"memory\");")?;
        Ok(text + if has_result { "  return result;\n}\n" } else { "}\n" })
    }
}

/// The `asm` block's operands: any result, the parameters, whether the lock is in shared memory,
/// and the address of the word that is always 0.
struct Operands<'a> {
    symbol: &'a str,
    /// The number of the first parameter's.
    first: usize,
    count: usize,
}

impl Operands<'_> {
    fn rewrite(&self, statement: &str) -> Result<String> {
        // The function's own registers must not hide the caller's, which the operands name.
        let mut code = statement.replace("$L", "warpsync_L").replace('%', "%%");
        for class in ["%%r", "%%rs", "%%rd", "%%p"] {
            for next in "0123456789<".chars() {
                let own = format!("warpsync_{}{next}", &class[2..]);
                code = code.replace(&format!("{class}{next}"), &own);
            }
        }
        for index in 0..self.count {
            let operand = format!("%{}", self.first + index);
            code = code.replace(&format!("[{}_param_{index}]", self.symbol), &operand);
        }
        code = code.replace("[warpsync_zero]", &format!("[%{}]", self.first + self.count + 1));
        code = code.replace("[func_retval0]", "%0").replace("ret;", "bra warpsync_done;");
        code = code.replace("ld.param", "mov").replace("st.param", "mov");
        // The C++ compiler mostly knows the address space, where ptxas would test it at run time.
        if let Some(predicate) = between(&code, "isspacep.shared ", ",") {
            return Ok(format!("setp.ne.u32 {predicate}, %{}, 0;", self.first + self.count));
        }
        let needs_more = ["call", ".param", "_param_", ".local", "\""];
        ensure!(!needs_more.iter().any(|it| code.contains(it)), "`{statement}` needs the module");
        Ok(code)
    }
}
