//! A launch over one buffer of 32-bit words, with safe accessors.

use warpsync_sim::*;

pub use warpsync_sim::Order::*;
pub use warpsync_sim::Scope::*;

pub struct Words {
    pub memory: Memory,
    len: usize,
    /// The blocks of a cluster.
    pub cluster: u32,
}

impl Words {
    pub fn zeroed(len: usize) -> Words {
        Words { memory: Memory::zeroed(4 * len, 8).unwrap(), len, cluster: 1 }
    }

    pub fn at(&self, index: usize) -> *mut u8 {
        assert!(index < self.len);
        self.memory.as_ptr().wrapping_add(4 * index)
    }

    /// Reads a word without the simulator seeing it.
    pub fn peek(&self, index: usize) -> u32 {
        // SAFETY: `at` checks the bounds.
        unsafe { self.at(index).cast::<u32>().read() }
    }

    #[track_caller]
    pub fn get(&self, index: usize) -> u32 {
        ops::read(self.at(index), 4);
        self.peek(index)
    }

    #[track_caller]
    pub fn set(&self, index: usize, value: u32) {
        ops::write(self.at(index), 4);
        // SAFETY: `at` checks the bounds.
        unsafe { self.at(index).cast::<u32>().write(value) }
    }

    #[track_caller]
    pub fn load(&self, index: usize, order: Order, scope: Scope) -> u32 {
        // SAFETY: `at` checks the bounds.
        unsafe { ops::load(self.at(index), 4, order, scope) as u32 }
    }

    #[track_caller]
    pub fn store(&self, index: usize, value: u32, order: Order, scope: Scope) {
        // SAFETY: `at` checks the bounds.
        unsafe { ops::store(self.at(index), 4, value.into(), order, scope) }
    }

    #[track_caller]
    pub fn swap(&self, index: usize, value: u32, order: Order, scope: Scope) -> u32 {
        // SAFETY: `at` checks the bounds.
        unsafe { ops::apply(self.at(index), 4, order, scope, Operator::Swap, value.into()) as u32 }
    }

    #[track_caller]
    pub fn add(&self, index: usize, order: Order, scope: Scope) -> u32 {
        // SAFETY: `at` checks the bounds.
        unsafe { ops::apply(self.at(index), 4, order, scope, Operator::Add, 1) as u32 }
    }

    #[track_caller]
    pub fn try_lock(&self, index: usize, order: Order, scope: Scope) -> bool {
        // SAFETY: `at` checks the bounds.
        unsafe { ops::compare_exchange(self.at(index), 4, order, scope, 0, 1) == 0 }
    }

    #[track_caller]
    pub fn wait(&self, index: usize, order: Order, until: Until) -> u32 {
        // SAFETY: `at` checks the bounds.
        unsafe { ops::wait(self.at(index), 4, order, Device, until) as u32 }
    }

    pub fn run(
        &self,
        [blocks, threads]: [u32; 2],
        options: &Options,
        body: impl Fn(&Words),
    ) -> Result<Outcome, Box<Report>> {
        let words = Buffer {
            name: "words",
            memory: &self.memory,
            range: 0..4 * self.len,
            element_bytes: 4,
        };
        let scratch =
            SharedArray { name: "scratch", bytes: 16, align: 4, element_bytes: 4, zeroed: false };
        let launch = Launch {
            kernel: "test",
            grid: [blocks, 1, 1],
            block: [threads, 1, 1],
            cluster: self.cluster,
            cooperative: false,
            buffers: &[words],
            shared: &[scratch],
            seat: None,
        };
        run_kernel(&launch, options, &mut |_| {}, &|| body(self))
    }
}

pub fn seed(seed: u64) -> Options {
    Options::default().seed(seed)
}

pub fn thread() -> u32 {
    ops::thread_index()[0]
}

pub fn block() -> u32 {
    ops::block_index()[0]
}

/// Runs a launch under each strategy, and hands over its words.
#[track_caller]
pub fn passes(shape: [u32; 2], body: impl Fn(&Words), then: impl Fn(&Words)) {
    for n in 0..8 {
        let words = Words::zeroed(64);
        words.run(shape, &seed(n), &body).unwrap();
        then(&words);
    }
}

/// The first fault of a launch, under each strategy.
#[track_caller]
pub fn faults(shape: [u32; 2], options: Options, body: impl Fn(&Words)) -> Vec<Fault> {
    let run = |n| Words::zeroed(64).run(shape, &options.clone().seed(n), &body);
    (0..4).map(|n| run(n).unwrap_err().faults.remove(0)).collect()
}
