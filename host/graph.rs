//! Work that is recorded once, and replayed.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::backend::Recorded;
use crate::order::recording::{self, Kept};
use crate::order::{Access, Block, Shared};
use crate::{Device, Error, Result};

/// A chain of launches, copies and operations, which a GPU starts at less cost than each by itself.
///
/// It keeps alive the buffers and the pinned memory that it uses, and has a workspace of its own.
///
/// ```
/// use warpsync::{Device, Op};
///
/// let device = Device::best()?;
/// let data = device.upload(&[1_u32, 1, 1])?;
/// let graph = device.graph(|| device.inclusive_scan(&data, &data, Op::Sum))?;
/// for _ in 0..2 {
///     // SAFETY: the graph has no launch of its own, and uses no borrowed or pinned memory.
///     unsafe { device.replay(&graph) }?;
/// }
/// assert_eq!(data.to_vec()?, [1, 3, 6]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct Graph {
    recorded: Recorded,
    accesses: Vec<Kept>,
    doubts: Vec<Arc<Block>>,
    shared: Arc<Shared>,
}

impl Device {
    /// Records what `work` enqueues on any stream of this device, from this thread, and runs none of it.
    ///
    /// The graph runs it in the order of the calls, with the arguments that they had. A buffer that
    /// `work` makes is made once, and each replay zeroes it if it was made so.
    ///
    /// A call that waits gives [`Error::Captured`], and the recording goes on without it. So does an
    /// event, a replay, and a launch with a time limit of its own. This device's limit, if it has one,
    /// is for each replay as a whole.
    pub fn graph(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        self.handle.refuse_capture("recording another graph")?;
        let shared = self.handle.shared.clone();
        let recording = recording::of_work(&shared, self.time_limit, work)?;
        let recorded = recording.recorder.finish(self.time_limit)?;
        Ok(Graph {
            recorded,
            accesses: recording.accesses(),
            doubts: recording.doubts.take(),
            shared,
        })
    }

    /// Puts a graph's work on this stream, after the graph's last replay, and returns at once.
    ///
    /// # Safety
    ///
    /// What [`Launch::enqueue`](crate::Launch::enqueue) asks holds again for each of its launches.
    /// Borrowed memory and modules that it uses are still there. No reference into its
    /// [`Pinned`](crate::Pinned) memory is alive.
    #[track_caller]
    pub unsafe fn replay(&self, graph: &Graph) -> Result<()> {
        if graph.shared.id != self.id {
            return Err(Error::WrongDevice {
                needed: "a stream of the device that made the graph",
            });
        }
        self.handle.refuse_capture("a replay")?;
        let accesses = (graph.accesses.iter()).map(|(block, addresses, kind)| Access {
            block,
            addresses: addresses.clone(),
            kind: *kind,
        });
        let line = Location::caller();
        // SAFETY: the caller's promise.
        let replay = || unsafe { self.handle.stream().replay(&graph.recorded, line) };
        let result = self.handle.submit(accesses, None, |_| replay());
        graph.doubts.iter().for_each(|words| self.doubt(words, false));
        result
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a graph on {}", self.shared.backend.info().name)
    }
}
