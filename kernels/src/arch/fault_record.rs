//! What a faulting GPU thread leaves in mapped host memory before it traps.

/// [`FaultRecord::kind`] of a panic.
pub const PANIC: u32 = 1;
/// [`FaultRecord::kind`] of a failed bounds check.
pub const OUT_OF_BOUNDS: u32 = 2;

/// The first fault of a launch. Texts are zero-padded, and cut if too long.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FaultRecord {
    /// Zero until the rest is complete.
    pub kind: u32,
    /// The source line.
    pub line: u32,
    /// The index that was out of bounds.
    pub index: u64,
    /// The length of the view that was indexed.
    pub len: u64,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in the block.
    pub thread: [u32; 3],
    /// The source file.
    pub file: [u8; 512],
    /// The panic's message; empty if it had arguments to format.
    pub message: [u8; 512],
}
