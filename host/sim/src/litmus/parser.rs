//! The layout of a litmus file: initial state, a column of code per thread, and a formula.

use super::condition::{Condition, Term};
use super::instruction::{Instruction, Reader, is_register};
use super::lexer::{Names, Parsed, Tokens};
use super::{MAX_THREADS, ParseError, Test, Thread};

#[derive(Default)]
struct Column<'a> {
    registers: Names<'a>,
    labels: Names<'a>,
    /// A line of the initial state that names this thread.
    initialized: Option<usize>,
    /// Each instruction, with its line.
    code: Vec<(Instruction, usize)>,
}

/// The names met so far.
struct Scope<'a> {
    locations: Names<'a>,
    /// By thread number.
    columns: Vec<Column<'a>>,
    /// The thread number of each column, from left to right.
    order: Vec<usize>,
}

pub fn parse(text: &str) -> Parsed<Test> {
    let tokens = &mut Tokens::new(text);
    if !(tokens.eat("PTX") || tokens.eat("ptx")) {
        return tokens.expected("`PTX`, with which a PTX litmus test starts");
    }
    tokens.skip_preamble();
    let columns = (0..MAX_THREADS).map(|_| Column::default()).collect();
    let mut scope = Scope { locations: Names::default(), columns, order: Vec::new() };
    let initial = scope.initial_state(tokens)?;
    let (places, cluster) = scope.header(tokens)?;
    while !matches!(tokens.peek(), "" | "locations" | "filter" | "exists" | "forall" | "~" | "not")
    {
        scope.row(tokens)?;
    }
    let witness = scope.witness(tokens)?;
    scope.locations.all_set("nothing else declares, writes or reads the location")?;
    for (number, column) in scope.columns.iter().enumerate() {
        column.registers.all_set(&format!("nothing sets P{number}'s register"))?;
        if let Some(line) = column.initialized.filter(|_| !scope.order.contains(&number)) {
            return Err(ParseError { line, message: format!("the test has no thread P{number}") });
        }
    }

    let mut memory = vec![0; scope.locations.len()];
    let mut threads = vec![Thread::default(); MAX_THREADS];
    for (thread, column) in threads.iter_mut().zip(&scope.columns) {
        (thread.registers, thread.code) = (vec![0; column.registers.len()], column.finish()?);
    }
    for (term, value) in initial {
        match term {
            Term::Location(location) => memory[location] = value,
            Term::Register { thread, register } => threads[thread].registers[register] = value,
            Term::Constant(_) => {}
        }
    }
    let placed = scope.order.iter().zip(places);
    let threads = placed.map(|(&number, place)| Thread { place, ..threads[number].clone() });
    Ok(Test { cluster, memory, threads: threads.collect(), witness })
}

impl Column<'_> {
    /// The code, once every label that it uses is known to be defined once.
    fn finish(&self) -> Parsed<Vec<Instruction>> {
        let fail = |line, message: &str| Err(ParseError { line, message: message.to_owned() });
        let mut defined = vec![false; self.labels.len()];
        for &(instruction, line) in &self.code {
            if let Instruction::Label(label) = instruction
                && std::mem::replace(&mut defined[label], true)
            {
                return fail(line, "this thread already has that label");
            }
        }
        let lost =
            |i: &Instruction| matches!(*i, Instruction::Branch { label, .. } if !defined[label]);
        match self.code.iter().find(|(instruction, _)| lost(instruction)) {
            Some(&(_, line)) => fail(line, "this thread has no such label"),
            None => Ok(self.code.iter().map(|&(instruction, _)| instruction).collect()),
        }
    }
}

/// `P3` or `3`.
fn thread_number(tokens: &mut Tokens) -> Parsed<usize> {
    let token = tokens.peek();
    let Ok(number) = token.strip_prefix('P').unwrap_or(token).parse::<usize>() else {
        return tokens.expected("a thread such as `P0`");
    };
    tokens.take();
    if number >= MAX_THREADS {
        return tokens
            .error(format!("a test can have at most {MAX_THREADS} threads, numbered from 0"));
    }
    Ok(number)
}

/// The index of the item that `is_it`, or else of `new` at the end.
fn place_of<T>(all: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> usize {
    all.iter().position(is_it).unwrap_or_else(|| {
        all.push(new);
        all.len() - 1
    })
}

/// `P0:r1`, as a thread's number and the register's name.
fn register<'a>(tokens: &mut Tokens<'a>) -> Parsed<(usize, &'a str)> {
    let thread = thread_number(tokens)?;
    tokens.expect(":")?;
    if !is_register(tokens.peek()) {
        return tokens.expected("a register such as `r0`");
    }
    Ok((thread, tokens.take()))
}

impl<'a> Scope<'a> {
    /// Its registers are named by thread number.
    fn initial_state(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Vec<(Term, i64)>> {
        let mut initial = Vec::new();
        tokens.expect("{")?;
        while !tokens.eat("}") {
            if tokens.eat(";") {
                continue;
            }
            let term = if tokens.peek_second() == ":" {
                let (thread, name) = register(tokens)?;
                let column = &mut self.columns[thread];
                column.initialized.get_or_insert(tokens.last_line());
                Term::Register { thread, register: column.registers.set(name) }
            } else {
                Term::Location(self.locations.set(tokens.name("a location, a register or `}`")?))
            };
            if tokens.peek() == "@" {
                return tokens.error("proxies and aliases are not supported".to_owned());
            }
            tokens.expect("=")?;
            if !tokens.at_number() {
                return tokens.expected("a number (an address as a value is not supported)");
            }
            initial.push((term, tokens.number()?));
            if tokens.peek() != "}" {
                tokens.expect(";")?;
            }
        }
        tokens.eat(";");
        Ok(initial)
    }

    /// Each column's block and its index there, and the blocks of the largest cluster.
    fn header(&mut self, tokens: &mut Tokens<'a>) -> Parsed<(Vec<(u32, u32)>, u32)> {
        // A block that names no cluster is one of its own. `cta` counts within its cluster.
        let (mut clusters, mut places) = (Vec::<(Result<i64, i64>, Vec<i64>)>::new(), Vec::new());
        let mut only_gpu = None;
        while places.is_empty() || tokens.eat("|") {
            let number = thread_number(tokens)?;
            if self.order.contains(&number) {
                return tokens.error(format!("thread P{number} is declared twice"));
            }
            self.order.push(number);
            let unit = |tokens: &mut Tokens, before, name| {
                tokens.expect(before)?;
                tokens.expect(name)?;
                tokens.number()
            };
            let cta = unit(tokens, "@", "cta")?;
            let is_named = tokens.peek_second() == "cluster";
            let name = if is_named { Ok(unit(tokens, ",", "cluster")?) } else { Err(cta) };
            let gpu = unit(tokens, ",", "gpu")?;
            if *only_gpu.get_or_insert(gpu) != gpu {
                return tokens.error("threads on more than one GPU are not supported".to_owned());
            }
            let cluster = place_of(&mut clusters, |it| it.0 == name, (name, Vec::new()));
            places.push((cluster, place_of(&mut clusters[cluster].1, |&it| it == cta, cta)));
        }
        tokens.expect(";")?;
        let size = clusters.iter().map(|(_, blocks)| blocks.len()).max().unwrap_or(1);
        let place = |(column, own @ (cluster, rank)): (usize, &(usize, usize))| {
            let index = places[..column].iter().filter(|&other| other == own).count();
            ((cluster * size + rank) as u32, index as u32)
        };
        Ok((places.iter().enumerate().map(place).collect(), size as u32))
    }

    fn row(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        for (index, &number) in self.order.iter().enumerate() {
            let Column { registers, labels, code, .. } = &mut self.columns[number];
            let mut reader = Reader { tokens, locations: &mut self.locations, registers, labels };
            // A label may share its cell with an instruction.
            while !matches!(reader.tokens.peek(), "|" | "||" | ";") {
                let instruction = reader.instruction()?;
                code.push((instruction, reader.tokens.last_line()));
                if !matches!(instruction, Instruction::Label(_)) {
                    break;
                }
            }
            let end = if index + 1 == self.order.len() { ";" } else { "|" };
            if !tokens.eat(end) {
                let message = format!(
                    "expected `{end}`: a row has a cell for each of the {} threads",
                    self.order.len()
                );
                return match tokens.peek() {
                    "|" | "||" | ";" => tokens.error(message),
                    _ => tokens.error(format!("expected `{end}` after the instruction")),
                };
            }
        }
        Ok(())
    }

    /// Its registers are named by column.
    fn term(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Term> {
        if tokens.peek_second() == ":" {
            let (number, name) = register(tokens)?;
            let register = self.columns[number].registers.used(name, tokens.last_line());
            return match self.order.iter().position(|&known| known == number) {
                Some(thread) => Ok(Term::Register { thread, register }),
                None => tokens.error(format!("the test has no thread P{number}")),
            };
        }
        if tokens.at_number() {
            return tokens.number().map(Term::Constant);
        }
        let name = tokens.name("a location, a register such as `P0:r0`, or a number")?;
        match self.locations.get(name) {
            Some(location) => Ok(Term::Location(location)),
            None => tokens.error(format!("the test has no location `{name:.40}`")),
        }
    }

    fn witness(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Condition> {
        if tokens.eat("locations") {
            tokens.expect("[")?;
            while !tokens.eat("]") {
                self.term(tokens)?;
                tokens.eat(";");
            }
        }
        let mut formula = |tokens: &mut Tokens<'a>| {
            let formula = Condition::parse(tokens, &mut |tokens| self.term(tokens), 0)?;
            tokens.eat(";");
            Ok(formula)
        };
        let mut parts = Vec::new();
        if tokens.eat("filter") {
            parts.push(formula(tokens)?);
        }
        let negated = tokens.eat("~") || tokens.eat("not");
        if tokens.eat("exists") {
            parts.push(formula(tokens)?);
        } else if !negated && tokens.eat("forall") {
            parts.push(Condition::Not(Box::new(formula(tokens)?)));
        } else {
            return tokens.expected("`exists`, `~exists` or `forall`");
        }
        if !tokens.peek().is_empty() {
            return tokens.expected("the end of the file");
        }
        Ok(Condition::All(parts))
    }
}
