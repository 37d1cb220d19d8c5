//! What each function of a module declares, and what it calls.

use std::collections::{BTreeMap, BTreeSet};

use warpsync_module::ptx::{self, ItemKind, Module, StatementKind, names_in};

#[derive(Default)]
pub struct Function<'a> {
    pub is_kernel: bool,
    pub parameter_bytes: u64,
    /// The size of its arrays on the stack. ptxas adds the registers that it saves there.
    pub frame_bytes: u64,
    /// The shared arrays that it names.
    pub shared: BTreeMap<&'a str, u64>,
    /// Those called through a pointer included.
    pub callees: BTreeSet<&'a str>,
    pub calls_pointers: bool,
}

#[derive(Default)]
pub struct Calls<'a> {
    pub functions: BTreeMap<&'a str, Function<'a>>,
    /// The functions and variables that the module expects from elsewhere.
    pub undefined: Vec<&'a str>,
    shared: BTreeMap<&'a str, u64>,
    address_taken: BTreeSet<&'a str>,
}

impl<'a> Calls<'a> {
    pub fn new(module: &Module<'a>) -> ptx::Result<Self> {
        let mut calls = Self::default();
        for item in &module.items {
            match &item.kind {
                ItemKind::Variable(it) if it.declared.space == ".shared" => {
                    calls.shared.insert(it.declared.name, it.declared.end_after(0) as u64);
                    continue;
                }
                ItemKind::Function(header) => {
                    let function = calls.functions.entry(header.name).or_default();
                    let end = header.parameters.iter().fold(0, |end, it| it.end_after(end));
                    (function.is_kernel, function.parameter_bytes) = (header.is_kernel, end as u64);
                }
                _ => {}
            }
            calls.undefined.extend(item.name().filter(|_| item.linkage == Some(".extern")));
        }
        for name in module.variables().filter_map(|it| it.initializer).flat_map(names_in) {
            calls.note_address(name);
        }
        for function in module.functions() {
            for statement in function.body()? {
                calls.follow(function.name, &statement.kind);
            }
        }
        for function in calls.functions.values_mut().filter(|function| function.calls_pointers) {
            function.callees.extend(&calls.address_taken);
        }
        Ok(calls)
    }

    fn follow(&mut self, current: &'a str, statement: &StatementKind<'a>) {
        match statement {
            StatementKind::Declared(all) => {
                for declared in all {
                    let frame = &mut self.functions.entry(current).or_default().frame_bytes;
                    match declared.space {
                        ".local" => *frame = declared.end_after(*frame as usize) as u64,
                        ".shared" => {
                            _ = self.shared.insert(declared.name, declared.end_after(0) as u64)
                        }
                        _ => {}
                    }
                }
            }
            StatementKind::Instruction(call) if call.operation() == "call" => {
                let target = call.operands.iter().find(|operand| !operand.starts_with('('));
                let direct = target.filter(|&target| self.functions.contains_key(target));
                let function = self.functions.entry(current).or_default();
                function.callees.extend(direct);
                function.calls_pointers |= direct.is_none();
            }
            StatementKind::Instruction(instruction) => {
                let operands = instruction.operands.iter().filter(|it| !it.starts_with('%'));
                for name in operands.flat_map(|operand| names_in(operand)) {
                    if let Some(&bytes) = self.shared.get(name) {
                        self.functions.entry(current).or_default().shared.insert(name, bytes);
                    }
                    self.note_address(name);
                }
            }
            _ => {}
        }
    }

    fn note_address(&mut self, name: &'a str) {
        if self.functions.get(name).is_some_and(|named| !named.is_kernel) {
            self.address_taken.insert(name);
        }
    }

    /// All that a call of `name` can lead to. That is `name` itself only if it is recursive.
    pub fn reached_from(&self, name: &'a str) -> BTreeSet<&'a str> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![name]);
        while let Some(caller) = pending.pop() {
            pending.extend(self.functions[caller].callees.iter().filter(|&&to| reached.insert(to)));
        }
        reached
    }
}
