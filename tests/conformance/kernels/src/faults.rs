//! Kernels that fault on purpose. On a GPU, each one loses the device.

use warpsync_kernels::collective::{LookBack, Sum, scratch_for};
use warpsync_kernels::{BlockTeam, Collective, Global, Group, Mutex, Shared, block, grid, kernel};

/// Each thread stores its rank there, without asking whether `out` is long enough.
#[kernel]
pub fn store_ranks(out: Global<u32>) {
    out.write(grid().rank(), grid().rank() as u32);
}

/// The thread with this rank panics.
#[kernel]
pub fn panic_in_one_thread(rank: usize) {
    assert!(grid().rank() != rank, "this thread was told to panic");
}

/// Each thread indexes an array with `index`, which panics with a formatted message past its end.
#[kernel]
pub fn index_an_array(table: Global<[u32; 4]>, index: usize, out: Global<u32>) {
    out.write(grid().rank(), table.read(0)[index]);
}

/// Every thread adds 1 under the lock, and the one that reaches `limit` panics while it holds it.
#[kernel]
pub fn panic_under_lock(count: Global<Mutex<u32>>, limit: u32) {
    let mut count = count.at(0).lock();
    *count += 1;
    assert!(*count != limit, "the count reached its limit");
}

/// The block sums twice, but the threads past the end of `data` return in between.
#[kernel]
pub fn sum_after_leaving(data: Global<u32>, #[shared(scratch_for::<u32>())] scratch: Shared<u32>) {
    let team = block().using(scratch);
    let size = team.reduce(1_u32, Sum);
    if team.rank() < data.len() {
        data.write(team.rank(), team.reduce(size, Sum));
    }
}

/// After one sum, the ranks in `gone` return. The others make call number `which`, `rounds` times.
#[kernel]
pub fn leave_a_team(
    which: u32,
    gone: [usize; 2],
    rounds: u32,
    out: Global<u32>,
    state: Global<u64>,
    team: BlockTeam<160>,
    #[shared(scratch_for::<u32>())] scratch: Shared<u32>,
) {
    let (exact, tile) = (team.block().using(scratch), LookBack::claim(team, state));
    let mut result = team.reduce(1, Sum) + exact.reduce(1, Sum);
    if (gone[0]..gone[1]).contains(&team.rank()) {
        return;
    }
    for _ in 0..rounds {
        result = match which {
            0 => team.reduce(2, Sum),
            1 => exact.reduce(2, Sum),
            2 => exact.inclusive_scan(2_f32, Sum) as u32,
            3 => exact.inclusive_scan(2, |left, right| left + right),
            4 => team.broadcast(2),
            _ => result,
        };
    }
    out.write(team.rank(), if which == 5 { tile.prefix(1, Sum).unwrap_or(2) } else { result });
}
