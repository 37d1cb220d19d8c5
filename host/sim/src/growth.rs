//! How the work on clocks grows with a whole launch.

use crate::checker::NODES_JOINED;
use crate::program::SplitWord;
use crate::{
    Buffer, Launch, Memory, Operator, Options, Order, Scope, SplitEvent, Until, ops, run_kernel,
};

/// The nodes that are joined for each thread, when all pass four phases of one split barrier.
fn joins_at_a_split_barrier(blocks: u32, seed: u64) -> u64 {
    let (memory, threads) = (Memory::zeroed(8, 8).unwrap(), blocks * 256);
    memory.copy_in(0, &(u64::from(threads) | SplitWord::arming(threads)).to_le_bytes());
    let launch = Launch {
        kernel: "phases",
        grid: [blocks, 1, 1],
        block: [256, 1, 1],
        cluster: 1,
        cooperative: true,
        buffers: &[Buffer { name: "barrier", memory: &memory, range: 0..8, element_bytes: 8 }],
        shared: &[],
        seat: None,
    };
    let (word, next) = (memory.as_ptr(), 1 << SplitWord::PHASE_SHIFT);
    // SAFETY: the word is aligned, and outlives the launch.
    let pass = |phase: u16| unsafe {
        let add = |order, value| ops::apply(word, 8, order, Scope::Device, Operator::Add, value);
        ops::split_barrier(word, SplitEvent::Arriving, 0);
        if SplitWord(add(Order::Release, 1 << SplitWord::COUNT_SHIFT)).after(false).phase() != phase
        {
            add(Order::Relaxed, SplitWord::arming(threads));
        }
        let ended = Until::Differs { mask: !(next - 1), value: next * u64::from(phase) };
        ops::wait(word, 8, Order::Acquire, Scope::Device, ended);
        ops::split_barrier(word, SplitEvent::Passed, phase);
    };
    NODES_JOINED.set(0);
    run_kernel(&launch, &Options::seeded(seed), &mut |_| {}, &|| (0..4).for_each(pass)).unwrap();
    NODES_JOINED.get() / u64::from(threads)
}

#[test]
fn a_split_barrier_costs_each_thread_little_more_in_a_larger_launch() {
    for seed in 0..4 {
        let [small, large] = [4, 32].map(|blocks| joins_at_a_split_barrier(blocks, seed));
        assert!(large < 3 * small, "{small} joins became {large} with seed {seed}");
    }
}
