//! Asks the waits of a late launch where they stand, and ends the launch.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use cust::sys::{CUfunction, CUstream};
use warpsync_module::watch::{ANSWER, FAULT, Row};

use super::driver::{self, Outcome, Status};
use super::fault::Card;
use crate::{KernelFault, Wait};

/// Time for each wait to look at its table, even on a GPU with a slow clock.
const ANSWERING: Duration = Duration::from_millis(600);
/// How long a copy, or the fault, may take.
const PATIENCE: Duration = Duration::from_secs(1);

/// The way to the waits of a loaded module: see [`warpsync_module::watch`].
///
/// Each method needs the module's context to be current, and one thread at a time to call it.
#[derive(Clone)]
pub(super) struct Waits {
    pub card: Card,
    /// The address of the module's table, and the line of each row after the first.
    pub table: u64,
    pub lines: Arc<[(String, u32)]>,
    /// The kernel that only traps.
    pub stop: CUfunction,
    /// A stream that waits for no other.
    pub urgent: CUstream,
}

impl Waits {
    /// Each line where threads stand, the fullest first.
    pub fn ask(&self) -> Outcome<Vec<Wait>> {
        let rows = self.command(ANSWER)?;
        thread::sleep(ANSWERING);
        let bytes = (self.lines.len() + 1) * size_of::<Row>();
        // SAFETY: the table has that size, and no table is larger than the mapped rows.
        unsafe { driver::cuMemcpyDtoHAsync_v2(rows.cast(), self.table, bytes, self.urgent) }?;
        self.finish()?;
        let waits = self.lines.iter().zip(1..).filter_map(|((file, line), row)| {
            // SAFETY: the copy, which has ended, wrote this row.
            let [threads, bx, by, bz, x, y, z, _] = unsafe { rows.add(row).read_volatile() };
            let (file, line, block, thread) = (file.clone(), *line, [bx, by, bz], [x, y, z]);
            let at = KernelFault { file, line, block, thread, report: None };
            (threads > 0).then_some(Wait { threads: threads.into(), at })
        });
        let mut waits = Vec::from_iter(waits);
        waits.sort_by_key(|wait| std::cmp::Reverse(wait.threads));
        Ok(waits)
    }

    /// Has the waits fault, and a kernel too if the GPU has room for one, so that the GPU stops.
    /// A kernel that fills the GPU and spins by itself runs until the process exits.
    pub fn stop(&self) {
        let (stop, none) = (self.stop, ptr::null_mut());
        // The fault shows as an error, and there is nothing to do about any other.
        let _ = self.command(FAULT).and_then(|_| {
            // SAFETY: the kernel is loaded, and takes no parameters.
            unsafe { driver::cuLaunchKernel(stop, 1, 1, 1, 1, 1, 1, 0, self.urgent, none, none) }?;
            self.finish()
        });
    }

    /// Writes the table's first row, by way of the mapped rows, which it returns.
    fn command(&self, row: Row) -> Outcome<*mut Row> {
        let mapped = self.card.mapped()?;
        // SAFETY: the mapped memory is never freed, and only these methods use its rows.
        unsafe {
            let rows = (&raw mut (*mapped).rows).cast::<Row>();
            rows.write_volatile(row);
            driver::cuMemcpyHtoDAsync_v2(self.table, rows.cast(), size_of::<Row>(), self.urgent)?;
            self.finish().map(|()| rows)
        }
    }

    fn finish(&self) -> Outcome {
        let start = Instant::now();
        // SAFETY: the stream is alive.
        while !driver::has_ended(unsafe { driver::cuStreamQuery(self.urgent) })? {
            if start.elapsed() > PATIENCE {
                return Err(Status::NOT_READY);
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
