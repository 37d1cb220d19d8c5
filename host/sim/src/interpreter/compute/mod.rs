//! What each instruction that only computes gives, as the PTX ISA defines it.

mod float;
mod integer;

pub use float::{FloatOperation, Rounding, float_bits};

use crate::program::ShuffleMode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    /// bfloat16.
    Brain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u8,
    /// Whether its 32 bits are two floats.
    pub packed: bool,
}

impl Type {
    pub const PREDICATE: Type = Type::unsigned(1);
    pub const U32: Type = Type::unsigned(32);
    pub const U64: Type = Type::unsigned(64);

    pub const fn unsigned(bits: u8) -> Type {
        Type { kind: Kind::Unsigned, bits, packed: false }
    }

    pub fn named(name: &str) -> Option<Type> {
        let (kind, bits, packed) = match name {
            "pred" => return Some(Type::PREDICATE),
            "f16" => (Kind::Float, 16, false),
            "f32" => (Kind::Float, 32, false),
            "f64" => (Kind::Float, 64, false),
            "bf16" => (Kind::Brain, 16, false),
            "f16x2" => (Kind::Float, 32, true),
            "bf16x2" => (Kind::Brain, 32, true),
            _ => {
                let (letter, bits) = name.split_at_checked(1)?;
                let kind = match letter {
                    "b" | "u" => Kind::Unsigned,
                    "s" => Kind::Signed,
                    _ => return None,
                };
                (kind, bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?, false)
            }
        };
        Some(Type { kind, bits, packed })
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8).into()
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Brain)
    }

    /// The low bits of `value`, extended as its kind says.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let spare = 64 - self.bits;
        match self.kind {
            Kind::Signed => ((value << spare) as i64 >> spare) as u64,
            _ => value << spare >> spare,
        }
    }

    /// The number that the low bits of `value` stand for, in an integer type.
    #[inline(always)]
    fn number(self, value: u64) -> i128 {
        let value = self.extend(value);
        if self.kind == Kind::Signed { (value as i64).into() } else { value.into() }
    }

    fn clamp(self, number: i128) -> u64 {
        let least = if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 };
        number.clamp(least, least + ((1 << self.bits) - 1)) as u64
    }
}

/// The types and modifiers of an instruction.
#[derive(Clone, Copy)]
pub struct Form {
    /// Of its operands.
    pub ty: Type,
    pub result: Type,
    pub rounding: Rounding,
    /// `.ftz`.
    pub flushes: bool,
    /// `.sat`.
    pub saturates: bool,
}

impl Form {
    pub fn of(ty: Type) -> Form {
        Form { ty, result: ty, rounding: Rounding::Nearest, flushes: false, saturates: false }
    }

    pub fn giving(self, result: Type) -> Form {
        Form { result, ..self }
    }
}

/// The outcomes of a comparison, as bits. A test is true for a set of them.
pub mod outcome {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;
}

/// A function of up to three operands: `a`, `b` and `c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    /// `a`, from one integer type to another.
    Move,
    /// `a + b + c`, where `c` is a carry. The next three are alike.
    Add,
    Subtract,
    Carry,
    Borrow,
    /// `a * b + c`, in the type of the result.
    MultiplyAdd,
    MultiplyHigh,
    Divide,
    Remainder,
    Absolute,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// `lop3`, with its table.
    Logic(u8),
    ShiftLeft,
    ShiftRight,
    Funnel {
        left: bool,
        clamps: bool,
    },
    Permute,
    CountOnes,
    LeadingZeros,
    HighestBit {
        as_shift: bool,
    },
    Reverse,
    Extract,
    /// `a` into `b`, at the position in the low byte of `c`, for the length in the next.
    Insert,
    /// `szext`.
    Extend {
        clamps: bool,
    },
    /// `bmsk`.
    Mask {
        clamps: bool,
    },
    /// `b` above `a`.
    Pack,
    /// `a` if `c`, else `b`.
    Select,
    /// Whether the outcome is in this set.
    Compare(u8),
    /// The lane that lane `a` reads, above which is whether that was in range.
    ShuffleSource(ShuffleMode),
    Float(FloatOperation),
}

impl Operation {
    #[inline(always)]
    pub fn apply(self, form: &Form, operands: [u64; 3]) -> u64 {
        form.result.extend(match self {
            Operation::Float(operation) => float::apply(operation, *form, operands),
            _ => integer::apply(self, form, operands),
        })
    }
}
