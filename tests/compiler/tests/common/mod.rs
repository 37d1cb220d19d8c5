//! Reads the PTX that a test has built.

#![allow(dead_code, reason = "each test program uses a part of this")]

use warpsync_module::ptx::{Initial, Module, Number, StatementKind};

/// An instruction, and where it stands.
pub struct Placed<'a> {
    pub function: &'a str,
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
    pub is_guarded: bool,
    /// The source line that is in force.
    pub line: Option<u32>,
}

#[track_caller]
pub fn parse(ptx: &str) -> Module<'_> {
    Module::parse(ptx).unwrap_or_else(|error| panic!("{error}\n{ptx}"))
}

/// Every instruction, in the order of the text.
pub fn instructions(ptx: &str) -> Vec<Placed<'_>> {
    let mut found = Vec::new();
    for function in parse(ptx).functions() {
        let mut line = None;
        for statement in function.body().unwrap() {
            match statement.kind {
                StatementKind::Source(_, number, _) => line = Some(number),
                StatementKind::Instruction(it) => {
                    let (function, opcode, operands) = (function.name, it.opcode, it.operands);
                    found.push(Placed {
                        function,
                        opcode,
                        operands,
                        is_guarded: it.guard.0.is_some(),
                        line,
                    });
                }
                _ => {}
            }
        }
    }
    found
}

/// What each variable of bytes starts with, as text.
pub fn strings(ptx: &str) -> Vec<String> {
    let letter = |value| match value {
        Initial::Number(Number::Integer(byte)) => u8::try_from(byte).ok().map(char::from),
        _ => None,
    };
    let module = parse(ptx);
    module
        .variables()
        .filter_map(|it| it.values().unwrap().into_iter().map(letter).collect())
        .collect()
}
