//! What the names in a function stand for, scope by scope.

use crate::interpreter::code::{Slice, Value};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub enum Name<'a> {
    /// A register, or the constant that it is known to hold.
    Register(Value),
    /// A `.local` variable or a `.param` of a call.
    InFrame(Slice),
    /// A parameter of the kernel.
    Parameter(Slice),
    /// The step that it stands before.
    Label(u32),
    /// The labels of a `.branchtargets`.
    Targets(Vec<&'a str>),
}

/// The index of a pair of braces.
pub type Scope = usize;

pub struct Names<'a> {
    pub scope: Scope,
    /// For each scope, the one around it.
    parents: Vec<Option<Scope>>,
    names: FxHashMap<(Scope, &'a str), Name<'a>>,
    /// The `N` and the words of each `.reg name<N>`, whose registers are made at their first use.
    families: FxHashMap<(Scope, &'a str), (u64, u8)>,
    /// The size of each register. One that PTX does not declare has none.
    pub words: Vec<u8>,
    depth: usize,
}

impl<'a> Names<'a> {
    pub fn new() -> Names<'a> {
        let (names, families) = Default::default();
        Names { scope: 0, parents: vec![None], names, families, words: vec![0], depth: 0 }
    }

    /// Returns how deep the new scope is.
    pub fn open(&mut self) -> usize {
        self.parents.push(Some(self.scope));
        self.scope = self.parents.len() - 1;
        self.depth += 1;
        self.depth
    }

    pub fn close(&mut self) {
        self.scope = self.parents[self.scope].expect("the parser pairs the braces");
        self.depth -= 1;
    }

    pub fn temporary(&mut self) -> Value {
        self.register(0)
    }

    fn register(&mut self, words: u8) -> Value {
        self.words.push(words);
        Value::register(self.words.len() as u32 - 1)
    }

    pub fn define(&mut self, name: &'a str, meaning: Name<'a>) {
        self.names.insert((self.scope, name), meaning);
    }

    pub fn define_registers(&mut self, name: &'a str, count: Option<u64>, words: u8) {
        match count {
            Some(count) => _ = self.families.insert((self.scope, name), (count, words)),
            None => {
                let register = self.register(words);
                self.define(name, Name::Register(register));
            }
        }
    }

    pub fn find(&mut self, name: &'a str) -> Option<Name<'a>> {
        self.find_from(self.scope, name)
    }

    pub fn find_from(&mut self, mut scope: Scope, name: &'a str) -> Option<Name<'a>> {
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        loop {
            if let Some(found) = self.names.get(&(scope, name)) {
                return Some(found.clone());
            }
            if let Some(&(count, words)) = self.families.get(&(scope, family))
                && name[family.len()..].parse().is_ok_and(|number: u64| number < count)
            {
                let register = Name::Register(self.register(words));
                self.names.insert((scope, name), register.clone());
                return Some(register);
            }
            scope = self.parents[scope]?;
        }
    }
}
