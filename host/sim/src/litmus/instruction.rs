//! The instructions of a litmus test, and how each is spelled.

use super::condition::Comparison;
use super::lexer::{Names, Parsed, Tokens};
use crate::{Order, Scope};

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Constant(i64),
    Register(usize),
}

/// A function of two values; `None` for a division by zero.
pub type Arithmetic = fn(i64, i64) -> Option<i64>;

/// The order and scope of a strong operation.
pub type Strength = (Order, Scope);

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Compute {
        to: usize,
        op: Arithmetic,
        operands: [Value; 2],
    },
    Load {
        to: usize,
        location: usize,
        strength: Option<Strength>,
    },
    Store {
        location: usize,
        value: Value,
        strength: Option<Strength>,
    },
    /// `atom` and `red`. With `expected` it is a compare-and-swap.
    Update {
        to: Option<usize>,
        location: usize,
        op: Arithmetic,
        operand: Value,
        expected: Option<Value>,
        strength: Strength,
    },
    Fence(Strength),
    Barrier(Barrier),
    Label(usize),
    Branch {
        when: Comparison,
        operands: [Value; 2],
        label: usize,
    },
}

/// Threads of a block meet at a barrier if its `instance` and the value of its `id` agree.
#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    pub instance: i64,
    pub id: Option<Value>,
    /// How many arrivals open it.
    pub quorum: Option<Value>,
    pub waits: bool,
}

const SECOND: Arithmetic = |_, b| Some(b);

fn arithmetic(name: &str) -> Option<Arithmetic> {
    Some(match name {
        "add" | "plus" => |a, b| Some(a.wrapping_add(b)),
        "sub" | "minus" => |a, b| Some(a.wrapping_sub(b)),
        "mul" | "mult" => |a, b| Some(a.wrapping_mul(b)),
        "div" => |a, b| (b != 0).then(|| a.wrapping_div(b)),
        "and" => |a, b| Some(a & b),
        "or" => |a, b| Some(a | b),
        "xor" => |a, b| Some(a ^ b),
        "min" => |a, b| Some(a.min(b)),
        "max" => |a, b| Some(a.max(b)),
        _ => return None,
    })
}

fn update(name: &str) -> Option<Arithmetic> {
    Some(match name {
        "exch" | "cas" => SECOND,
        "inc" => |a, b| Some(if a as u64 >= b as u64 { 0 } else { a.wrapping_add(1) }),
        "dec" => |a, b| Some(if a == 0 || a as u64 > b as u64 { b } else { a.wrapping_sub(1) }),
        _ => return arithmetic(name),
    })
}

fn scope(name: &str) -> Option<Scope> {
    let scopes = [
        ("cta", Scope::Block),
        ("cluster", Scope::Cluster),
        ("gpu", Scope::Device),
        ("sys", Scope::System),
    ];
    scopes.into_iter().find_map(|(known, scope)| (known == name).then_some(scope))
}

/// The order and scope that `qualifiers` spell, if the order is among those `allowed`.
fn strength(qualifiers: &[&str], allowed: &[Order]) -> Option<Strength> {
    let order = match *qualifiers.first()? {
        "relaxed" => Order::Relaxed,
        "acquire" => Order::Acquire,
        "release" => Order::Release,
        "acq_rel" => Order::AcqRel,
        "sc" => Order::SeqCst,
        _ => return None,
    };
    let [_, name] = qualifiers else { return None };
    allowed.contains(&order).then_some((order, scope(name)?))
}

/// The same for a load or store, which may also be weak.
fn access(qualifiers: &[&str], order: Order) -> Option<Option<Strength>> {
    match qualifiers {
        [] | ["weak"] => Some(None),
        ["weak", name] => scope(name).map(|_| None),
        ["volatile"] => Some(Some((Order::Relaxed, Scope::System))),
        _ => strength(qualifiers, &[Order::Relaxed, order]).map(Some),
    }
}

pub fn is_register(name: &str) -> bool {
    name.strip_prefix('r').is_some_and(|n| !n.is_empty() && n.bytes().all(|b| b.is_ascii_digit()))
}

/// Reads one instruction of a thread.
pub struct Reader<'r, 'a> {
    pub tokens: &'r mut Tokens<'a>,
    pub locations: &'r mut Names<'a>,
    pub registers: &'r mut Names<'a>,
    pub labels: &'r mut Names<'a>,
}

impl<'a> Reader<'_, 'a> {
    /// A register that the instruction sets.
    fn register(&mut self) -> Parsed<usize> {
        if !is_register(self.tokens.peek()) {
            return self.tokens.expected("a register such as `r0`");
        }
        Ok(self.registers.set(self.tokens.take()))
    }

    fn value(&mut self) -> Parsed<Value> {
        match self.tokens.at_number() {
            true => self.tokens.number().map(Value::Constant),
            false if is_register(self.tokens.peek()) => {
                let name = self.tokens.take();
                Ok(Value::Register(self.registers.used(name, self.tokens.last_line())))
            }
            false => self.tokens.expected("a number or a register"),
        }
    }

    fn address(&mut self) -> Parsed<&'a str> {
        let bracketed = self.tokens.eat("[");
        let name = self.tokens.name("a location")?;
        if is_register(name) {
            return self
                .tokens
                .error(format!("an address in a register (`{name}`) is not supported"));
        }
        if bracketed {
            self.tokens.expect("]")?;
        }
        Ok(name)
    }

    /// A location that the instruction writes.
    fn location(&mut self) -> Parsed<usize> {
        self.address().map(|name| self.locations.set(name))
    }

    /// The format lets a location start as 0 undeclared, so a second use vouches for its name.
    fn loaded_location(&mut self) -> Parsed<usize> {
        let name = self.address()?;
        Ok(match self.locations.get(name) {
            Some(_) => self.locations.set(name),
            None => self.locations.used(name, self.tokens.last_line()),
        })
    }

    fn label(&mut self) -> Parsed<usize> {
        Ok(self.labels.set(self.tokens.name("a label")?))
    }

    /// An operand, and the comma after it.
    fn leading<T>(&mut self, operand: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let operand = operand(self)?;
        self.tokens.expect(",").map(|()| operand)
    }

    pub fn instruction(&mut self) -> Parsed<Instruction> {
        if self.tokens.peek_second() == ":" {
            let label = self.label()?;
            self.tokens.take();
            return Ok(Instruction::Label(label));
        }
        let mut name = vec![self.tokens.name("an instruction")?];
        while self.tokens.eat(".") {
            name.push(self.tokens.name("a qualifier")?);
        }
        match self.operands(&name)? {
            Some(instruction) => Ok(instruction),
            None => self.tokens.error(format!("unsupported instruction `{:.80}`", name.join("."))),
        }
    }

    /// `None` when `name` is no instruction that the simulator models.
    fn operands(&mut self, name: &[&str]) -> Parsed<Option<Instruction>> {
        use {Instruction::*, Order::*};
        let zero = Value::Constant(0);
        Ok(Some(match *name {
            ["ld", ref qualifiers @ ..] | ["mov", ref qualifiers @ ..] => {
                let Some(strength) = access(qualifiers, Acquire) else { return Ok(None) };
                let to = self.leading(Self::register)?;
                let immediate = self.tokens.at_number() || is_register(self.tokens.peek());
                if name[0] == "mov" || (qualifiers.is_empty() && immediate) {
                    Compute { to, op: SECOND, operands: [zero, self.value()?] }
                } else {
                    Load { to, location: self.loaded_location()?, strength }
                }
            }
            ["st", ref qualifiers @ ..] => {
                let Some(strength) = access(qualifiers, Release) else { return Ok(None) };
                Store { location: self.leading(Self::location)?, value: self.value()?, strength }
            }
            ["red", .., "cas" | "exch"] => return Ok(None),
            [kind @ ("atom" | "red"), ref qualifiers @ .., operation] => {
                let strength = match qualifiers {
                    [] => Some((Relaxed, Scope::Device)),
                    _ => strength(qualifiers, &[Relaxed, Acquire, Release, AcqRel]),
                };
                let Some((strength, op)) = strength.zip(update(operation)) else { return Ok(None) };
                let to = (kind == "atom").then(|| self.leading(Self::register)).transpose()?;
                let location = self.leading(Self::location)?;
                let expected =
                    (operation == "cas").then(|| self.leading(Self::value)).transpose()?;
                Update { to, location, op, operand: self.value()?, expected, strength }
            }
            ["membar", "gl"] => Fence((SeqCst, Scope::Device)),
            ["membar", level] => return Ok(scope(level).map(|scope| Fence((SeqCst, scope)))),
            ["fence", level] => return Ok(scope(level).map(|scope| Fence((AcqRel, scope)))),
            ["fence", ref qualifiers @ ..] => {
                return Ok(strength(qualifiers, &[Acquire, Release, AcqRel, SeqCst]).map(Fence));
            }
            ["bar" | "barrier", "cta", mode @ ("sync" | "arrive")]
            | ["bar" | "barrier", mode @ ("sync" | "arrive")] => {
                let instance = self.tokens.number()?;
                let mut operand = || self.tokens.eat(",").then(|| self.value()).transpose();
                let (id, quorum) = (operand()?, operand()?);
                Instruction::Barrier(self::Barrier { instance, id, quorum, waits: mode == "sync" })
            }
            ["goto" | "bra"] => {
                Branch { when: Comparison::Equal, operands: [zero; 2], label: self.label()? }
            }
            [word] => match (Comparison::of_branch(word), arithmetic(word)) {
                (Some(when), _) => {
                    let operands = [self.leading(Self::value)?, self.leading(Self::value)?];
                    Branch { when, operands, label: self.label()? }
                }
                (_, Some(op)) => {
                    let to = self.leading(Self::register)?;
                    Compute { to, op, operands: [self.leading(Self::value)?, self.value()?] }
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }
}
