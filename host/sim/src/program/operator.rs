//! The operators of atomic updates and warp reductions.

/// How an atomic update or a warp reduction combines two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// The second word.
    Swap,
    /// The wrapping sum.
    Add,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// The lesser, as unsigned numbers.
    Min,
    /// The greater, as unsigned numbers.
    Max,
    /// The lesser, as signed numbers.
    SignedMin,
    /// The greater, as signed numbers.
    SignedMax,
    /// The first plus one, or 0 if it has reached the second.
    Increment,
    /// The first less one, or the second if it is 0 or greater than that.
    Decrement,
    /// The sum as `f32` or `f64`. In global memory, `f32` subnormals count as zero, as on a GPU.
    FloatAdd,
    /// The sum of each 16-bit half, as IEEE half-precision numbers.
    F16Add,
    /// The sum of each 16-bit half, as bfloat16 numbers.
    Bf16Add,
}

impl Operator {
    /// Combines two zero-extended words of `bytes` bytes. Higher bits of the result mean nothing.
    #[inline]
    pub(crate) fn apply(self, a: u64, b: u64, bytes: usize, global: bool) -> u64 {
        let signed = |word: &u64| (word << (64 - 8 * bytes)) as i64;
        match self {
            Operator::Swap => b,
            Operator::Add => a.wrapping_add(b),
            Operator::And => a & b,
            Operator::Or => a | b,
            Operator::Xor => a ^ b,
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
            Operator::SignedMin => std::cmp::min_by_key(a, b, signed),
            Operator::SignedMax => std::cmp::max_by_key(a, b, signed),
            Operator::Increment if a >= b => 0,
            Operator::Increment => a + 1,
            Operator::Decrement if a == 0 || a > b => b,
            Operator::Decrement => a - 1,
            Operator::FloatAdd if bytes == 8 => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
            Operator::FloatAdd => {
                let flushed = |x: f32| if global && x.is_subnormal() { x * 0.0 } else { x };
                let [a, b] = [a, b].map(|word| flushed(f32::from_bits(word as u32)));
                flushed(a + b).to_bits().into()
            }
            Operator::F16Add => add_halves::<rustc_apfloat::ieee::Half>(a, b),
            Operator::Bf16Add => add_halves::<rustc_apfloat::ieee::BFloat>(a, b),
        }
    }
}

fn add_halves<F: rustc_apfloat::Float>(a: u64, b: u64) -> u64 {
    let half = |word: u64, shift: u32| F::from_bits(((word >> shift) as u16).into());
    let sum = |shift| ((half(a, shift) + half(b, shift)).value.to_bits() as u64) << shift;
    sum(0) | sum(16)
}
