//! Formulas about a final state.

use super::lexer::{Parsed, Tokens};

/// How deeply a formula may nest.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Each comparison, with its symbol and its branch instruction.
const SPELLINGS: [(Comparison, &str, &str); 7] = [
    (Comparison::Equal, "==", "beq"),
    (Comparison::Equal, "=", "beq"),
    (Comparison::Unequal, "!=", "bne"),
    (Comparison::Less, "<", "blt"),
    (Comparison::AtMost, "<=", "ble"),
    (Comparison::Greater, ">", "bgt"),
    (Comparison::AtLeast, ">=", "bge"),
];

impl Comparison {
    pub fn of_branch(name: &str) -> Option<Comparison> {
        SPELLINGS.iter().find(|spelling| spelling.2 == name).map(|spelling| spelling.0)
    }

    pub fn holds(self, a: i64, b: i64) -> bool {
        match self {
            Comparison::Equal => a == b,
            Comparison::Unequal => a != b,
            Comparison::Less => a < b,
            Comparison::AtMost => a <= b,
            Comparison::Greater => a > b,
            Comparison::AtLeast => a >= b,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Term {
    Constant(i64),
    Location(usize),
    Register { thread: usize, register: usize },
}

#[derive(Clone, Debug)]
pub enum Condition {
    Compare(Term, Comparison, Term),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

type ReadTerm<'r, 'a> = &'r mut dyn FnMut(&mut Tokens<'a>) -> Parsed<Term>;

impl Condition {
    pub fn holds(&self, value: &impl Fn(Term) -> i64) -> bool {
        match self {
            Condition::Compare(a, comparison, b) => comparison.holds(value(*a), value(*b)),
            Condition::Not(inner) => !inner.holds(value),
            Condition::All(parts) => parts.iter().all(|part| part.holds(value)),
            Condition::Any(parts) => parts.iter().any(|part| part.holds(value)),
        }
    }

    /// Negation binds tightest, then conjunction.
    pub fn parse<'a>(
        tokens: &mut Tokens<'a>,
        term: ReadTerm<'_, 'a>,
        depth: usize,
    ) -> Parsed<Condition> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || tokens.eat("\\/") || tokens.eat("||") {
            let mut parts = Vec::new();
            while parts.is_empty() || tokens.eat("/\\") || tokens.eat("&&") {
                parts.push(Condition::primary(tokens, term, depth)?);
            }
            alternatives.push(Condition::All(parts));
        }
        Ok(Condition::Any(alternatives))
    }

    fn primary<'a>(
        tokens: &mut Tokens<'a>,
        term: ReadTerm<'_, 'a>,
        depth: usize,
    ) -> Parsed<Condition> {
        if depth > MAX_DEPTH {
            return tokens.error(format!("the formula nests deeper than the limit of {MAX_DEPTH}"));
        }
        if tokens.eat("~") || tokens.eat("not") {
            return Ok(Condition::Not(Box::new(Condition::primary(tokens, term, depth + 1)?)));
        }
        if tokens.eat("(") {
            let inner = Condition::parse(tokens, term, depth + 1)?;
            return tokens.expect(")").map(|()| inner);
        }
        if tokens.eat("true") {
            return Ok(Condition::All(Vec::new()));
        }
        if tokens.eat("false") {
            return Ok(Condition::Any(Vec::new()));
        }
        let left = term(tokens)?;
        match SPELLINGS.iter().find(|spelling| tokens.eat(spelling.1)) {
            Some(spelling) => Ok(Condition::Compare(left, spelling.0, term(tokens)?)),
            None => tokens.expected("a comparison such as `==`"),
        }
    }
}
