//! Kernels that echo their parameters, to show that both sides lay them out alike.

use warpsync_kernels::{DynamicShared, Global, Group, Plain, Shared, block, kernel, plain};

/// Appends the bytes of values to a buffer.
struct Echo<'a> {
    out: Global<'a, u8>,
    used: usize,
}

impl Echo<'_> {
    #[inline(always)]
    fn add<T: Plain>(mut self, value: T) -> Self {
        for &byte in bytemuck::bytes_of(&value) {
            self.out.write(self.used, byte);
            self.used += 1;
        }
        self
    }
}

/// Writes out every kind of scalar. Their order leaves gaps that the layout must skip.
#[kernel]
pub fn echo_scalars(
    a: u8,
    b: f64,
    c: i8,
    d: u16,
    e: i64,
    f: i16,
    g: f32,
    out: Global<u8>,
    h: u32,
    i: usize,
    j: i32,
    k: u64,
    l: isize,
) {
    let echo = Echo { out, used: 0 }.add(a).add(b).add(c).add(d).add(e).add(f);
    echo.add(g).add(h).add(i).add(j).add(k).add(l);
}

/// Seven bytes, aligned to one.
#[plain]
pub struct Odd(pub [u8; 3], pub [u8; 4]);

/// Fields of several sizes and kinds.
#[plain]
pub struct Mixed(pub f64, pub i32, pub u16, pub [u8; 2]);

/// Writes out arrays and structs whose sizes are not whole words, or are nothing.
#[kernel]
pub fn echo_odd_sizes(
    a: [u8; 1],
    b: [u8; 3],
    c: [u16; 3],
    nothing: [u32; 0],
    d: Odd,
    out: Global<u8>,
    e: [u8; 33],
    f: Mixed,
    g: [u32; 5],
    h: u128,
) {
    Echo { out, used: 0 }.add(a).add(b).add(c).add(nothing).add(d).add(e).add(f).add(g).add(h);
}

macro_rules! aligned {
    ($($name:ident $bytes:literal)*) => {$(
        #[doc = concat!("As large as its alignment, which is ", $bytes, ".")]
        #[plain]
        #[repr(align($bytes))]
        pub struct $name(pub [u8; $bytes]);
    )*};
}

aligned!(Align1 1 Align2 2 Align4 4 Align8 8 Align16 16 Align32 32 Align64 64);

/// Writes out structs of every alignment, each placed where it needs padding before it.
#[kernel]
pub fn echo_alignments(
    a: Align1,
    b: Align64,
    c: Align2,
    d: Align32,
    e: Align4,
    f: Align16,
    g: Align1,
    h: Align8,
    out: Global<u8>,
) {
    Echo { out, used: 0 }.add(a).add(b).add(c).add(d).add(e).add(f).add(g).add(h);
}

/// Reverses `data` through dynamic shared memory, and `edge` through a static array beside it.
#[kernel]
pub fn reverse_through_dynamic_shared(
    data: Global<u32>,
    edge: Global<u32>,
    mut memory: DynamicShared,
    #[shared(4)] beside: Shared<u32>,
) {
    let views = [(data, memory.take(data.len())), (edge, beside)];
    let mine = |len| (block().rank()..len).step_by(block().size());
    for (global, shared) in views {
        mine(global.len()).for_each(|index| shared.write(index, global.read(index)));
    }
    block().sync();
    for (global, shared) in views {
        let len = global.len();
        mine(len).for_each(|index| global.write(index, shared.read(len - 1 - index)));
    }
}
