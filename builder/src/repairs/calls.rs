//! What each function of a module declares, and what it calls.

use std::collections::{BTreeMap, BTreeSet};

use super::statement::{Statement, bits, is_name, list, words};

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
pub struct Module<'a> {
    pub functions: BTreeMap<&'a str, Function<'a>>,
    /// The functions and variables that it expects from elsewhere.
    pub undefined: Vec<&'a str>,
}

impl<'a> Module<'a> {
    pub fn new(statements: &[Statement<'a>]) -> Self {
        let mut module = Self::default();
        let (mut shared, mut address_taken) = (BTreeMap::new(), BTreeSet::new());
        let mut current = "";
        for statement in statements {
            let names =
                words(statement.text).filter(|word| is_name(word) && !word.starts_with('%'));
            if let Some((name, parameters)) = statement.function() {
                module.undefined.extend(statement.has(".extern").then_some(name));
                let function = module.functions.entry(name).or_default();
                function.is_kernel = statement.has(".entry");
                function.parameter_bytes = list(parameters).into_iter().fold(0, place);
                current = name;
            } else if statement.has(".shared") {
                shared.extend(names.take(1).map(|name| (name, place(0, statement.text))));
            } else if statement.has(".extern") {
                module.undefined.extend(names.take(1));
            } else if statement.has(".local") {
                let function = module.functions.entry(current).or_default();
                function.frame_bytes = place(function.frame_bytes, statement.text);
            } else if let Some(target) = call_target(statement) {
                let direct = module.functions.contains_key(target);
                let function = module.functions.entry(current).or_default();
                function.callees.extend(direct.then_some(target));
                function.calls_pointers |= !direct;
            } else {
                // The first name is the opcode, or the variable that is being declared.
                for name in names.skip(1) {
                    if let Some(&bytes) = shared.get(name) {
                        module.functions.entry(current).or_default().shared.insert(name, bytes);
                    } else if module.functions.get(name).is_some_and(|named| !named.is_kernel) {
                        address_taken.insert(name);
                    }
                }
            }
        }
        for function in module.functions.values_mut().filter(|function| function.calls_pointers) {
            function.callees.extend(&address_taken);
        }
        module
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

fn call_target<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    let call = statement.instruction().filter(|call| words(call.opcode).next() == Some("call"))?;
    call.operands.into_iter().find(|operand| !operand.starts_with('('))
}

/// Where a variable such as `.param .align 8 .b8 name[24]` ends, if it is put after `end`.
fn place(end: u64, declaration: &str) -> u64 {
    let words: Vec<&str> = words(declaration).collect();
    let element = u64::from(words.iter().find_map(|word| bits(word)).unwrap_or(8) / 8);
    // After `.ptr`, it is the alignment of what the parameter points to.
    let own = words.iter().take_while(|&&word| word != ".ptr");
    let align = own.skip_while(|&&word| word != ".align").nth(1).and_then(|n| n.parse().ok());
    let lengths = words.iter().skip_while(|word| !is_name(word)).filter_map(|n| n.parse().ok());
    let start = end.next_multiple_of(align.unwrap_or(element).max(1));
    start.saturating_add(lengths.fold(element, u64::saturating_mul))
}
