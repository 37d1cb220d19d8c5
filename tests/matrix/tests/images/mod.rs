//! The PTX of the two kernel crates.

use warpsync::Ptx;

pub static PAIRS: Ptx = warpsync::include_ptx!();
pub static KNOWN: Ptx = Ptx::new(&[
    (75, include_str!(concat!(env!("OUT_DIR"), "/known-sm75.ptx"))),
    (80, include_str!(concat!(env!("OUT_DIR"), "/known-sm80.ptx"))),
]);
