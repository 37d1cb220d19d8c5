//! What a device is, and how large.

/// What a device is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The card's name, or `simulator`.
    pub name: String,
    /// The compute capability, such as 90 for `sm_90`; `None` for the simulator.
    pub capability: Option<u32>,
    /// The number of multiprocessors; 1 for the simulator.
    pub multiprocessors: u32,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The most shared memory that a block can have. At most 48 KiB of it can be static.
    pub shared_bytes: usize,
}
