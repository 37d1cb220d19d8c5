use warpsync_kernels::*;

pub const THREADS: usize = 64;
pub const BLOCKS: usize = 0;
pub const TILE: usize = 32;
pub type Word = u32;
pub type Row = [u32; 2];

#[plain]
pub struct Bin {
    pub count: u32,
    pub largest: u32,
}

#[views]
pub struct Inputs<'a> {
    pub keys: Global<'a, u16>,
}

#[kernel(max_threads = THREADS)]
pub fn bounded() {}

#[kernel(min_blocks = BLOCKS)]
pub fn resident() {}

#[kernel]
pub fn tiled(#[shared(TILE)] _tile: Shared<u32>) {}

#[kernel]
pub fn typed(_word: Word) {}

#[kernel]
pub fn sized(_rows: Global<Row>) {}

#[kernel]
pub fn ordered(_bins: Global<Mutex<self::Bin>>) {}

#[kernel]
pub fn nested(inputs: Inputs) {
    inputs.keys.write(0, 1);
}

#[kernel]
pub fn counted(_first: u8) {}

#[kernel]
pub fn edited(out: Global<u32>) {
    // Any value.
    out.write(0, 7);
}
