//! Cuts a module into the parts that can be loaded alone, so that the driver compiles only those.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::item::{ItemKind, Variable};
use super::lexer::names_in;
use super::module::Module;
use crate::names;

/// How the compilers' names for unnamed constants start. Any other variable is taken to be a `static` that
/// changes, unless a mark says that it does not.
const CONSTANTS: [&str; 5] = ["anon_$_", "alloc_", "vtable_$_", "switch_$_table", "private$"];
/// The variables of which each unit can have its own.
const OURS: [&str; 4] = [names::FAULT_RECORD, names::FAULT_CLAIM, names::STACK, names::ZERO];

/// A module's *units*. Each kernel is one, with all that it reaches, except that the kernels which
/// reach a `static` are one together: they must share it.
pub struct Units<'a> {
    module: Module<'a>,
    /// The item that defines each symbol.
    symbols: HashMap<&'a str, usize>,
    statics: Vec<&'a str>,
    /// The symbols that each item names.
    uses: Vec<OnceCell<Vec<&'a str>>>,
}

fn is_static(Variable { declared, .. }: &Variable) -> bool {
    let is_constant = CONSTANTS.iter().any(|start| declared.name.starts_with(start));
    declared.space != ".shared" && !is_constant && !OURS.contains(&declared.name)
}

impl<'a> Units<'a> {
    /// It reads no function until a unit needs it.
    pub fn new(module: Module<'a>) -> Self {
        let items = module.items.iter().enumerate();
        let symbols = items.filter_map(|(index, item)| Some((item.name()?, index))).collect();
        let statics = module.variables().filter(|it| is_static(it)).map(|it| it.declared.name);
        let statics = statics.filter(|&name| !module.marks(names::CONSTANT).any(|it| it == name));
        let (statics, uses) = (statics.collect(), vec![OnceCell::new(); module.items.len()]);
        Self { module, symbols, statics, uses }
    }

    /// Whether it defines this kernel.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.module.functions().any(|function| function.is_kernel && function.name == name)
    }

    /// Whether this kernel reaches a `static`.
    pub fn shares(&self, kernel: &'a str) -> bool {
        let reached = self.reached_from(vec![kernel]);
        self.statics.iter().any(|name| reached.contains(name))
    }

    /// The text of this kernel's unit.
    pub fn text(&self, kernel: &'a str) -> String {
        let mut roots = vec![kernel, names::STACK];
        if self.shares(kernel) {
            let kernels = self.module.functions().filter(|function| function.is_kernel);
            roots.extend(kernels.map(|function| function.name).filter(|name| self.shares(name)));
        }
        let reached = self.reached_from(roots);
        let kept = self.module.items.iter().filter(|item| match item.kind {
            ItemKind::Mark(_) => false,
            _ => item.name().is_none_or(|name| reached.contains(name)),
        });
        kept.flat_map(|item| [&self.module.text[item.span()], "\n"]).collect()
    }

    fn reached_from(&self, mut pending: Vec<&'a str>) -> HashSet<&'a str> {
        let mut reached = HashSet::new();
        while let Some(name) = pending.pop() {
            if let Some(&index) = self.symbols.get(name).filter(|_| reached.insert(name)) {
                pending.extend(self.uses[index].get_or_init(|| {
                    let names = names_in(&self.module.text[self.module.items[index].span()]);
                    let is_symbol =
                        |name: &&str| !name.starts_with('%') && self.symbols.contains_key(name);
                    names.filter(is_symbol).collect()
                }));
            }
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::{Module, Units};

    const PTX: &str = ".version 7.0\n.func late();\n.global .b8 anon_$_1[1];\n.global .b32 COUNT;\n\
        .global .u64 anon_$_2[1] = {late};\n.shared .b8 tile[16];\n.global .b8 warpsync_stack[9];\n\
        .func counts() { ld.u32 %r, [COUNT]; }\n.entry alone() { mov.u64 %r, anon_$_2; }\n\
        .entry one() { call counts; }\n.entry two() { st.u32 [COUNT], tile; }\n\
        .func late() { mov.u64 %r, anon_$_1; }\n";

    fn names(kernel: &str) -> String {
        let text = Units::new(Module::parse(PTX).unwrap()).text(kernel);
        assert!(text.starts_with(".version 7.0\n"));
        let unit = Module::parse(&text).unwrap();
        Vec::from_iter(unit.items.iter().filter_map(|item| item.name())).join(" ")
    }

    #[test]
    fn a_unit_has_what_its_kernel_reaches_and_no_more() {
        assert_eq!(names("alone"), "late anon_$_1 anon_$_2 warpsync_stack alone late");
    }

    #[test]
    fn kernels_that_reach_a_static_are_one_unit() {
        assert_eq!(names("one"), "COUNT tile warpsync_stack counts one two");
        assert_eq!(names("two"), names("one"));
    }
}
