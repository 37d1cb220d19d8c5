//! Clusters: a few blocks that run together, and reach each other's shared memory. They need sm_90.
//!
//! `#[kernel(cluster = N)]` makes a cluster of each 2 to 8 neighbouring blocks along x. The body begins
//! when all of them have started, and no block ends before the others have.
//!
//! ```
//! # use warpsync_kernels::*;
//! #[kernel(cluster = 3)]
//! fn rotate(data: Global<u32>, #[shared(1)] own: Shared<u32>) {
//!     own.write(0, data.read(block().index()));
//!     cluster().sync();
//!     let next = cluster().peer(own, (cluster().block_rank() + 1) % 3);
//!     data.write(block().index(), next.read(0));
//! }
//! # let device = warpsync::Device::simulator();
//! let data = device.upload(&[1, 2, 3, 4, 5, 6])?;
//! device.launch(rotate(&data)).grid(6).simulate()?;
//! assert_eq!(data.to_vec()?, [2, 3, 1, 5, 6, 4]);
//! # Ok::<(), warpsync::Error>(())
//! ```

pub(crate) mod entry;
mod group;
mod peer;
mod team;

pub use group::{Cluster, ClusterArrival, cluster};
pub use peer::Peer;
pub use team::ClusterTeam;

/// The most blocks in a cluster that every GPU from sm_90 can run.
pub const MOST_BLOCKS: usize = 8;
