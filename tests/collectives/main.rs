//! The collectives in kernels and the one-call operations, against sequential oracles.

#[path = "../common/mod.rs"]
mod common;
#[cfg(feature = "cuda")]
mod gpu;
mod one_call;
mod one_call_limits;
#[path = "../../host/verify/collectives/oracle.rs"]
mod oracle;
mod properties;
mod simulator_block_team;
mod simulator_exits;
mod simulator_look_back;
mod simulator_matrix;
mod simulator_misuse;
mod simulator_sorts;

use warpsync_cases::collectives::reduce_scan::{Items, RESULTS};
