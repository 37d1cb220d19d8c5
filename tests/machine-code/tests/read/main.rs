//! Reads the machine code of all that warpsync ships. It needs `WARPSYNC_CUDA`, and no GPU.

mod cpp;
mod writes;

use warpsync::ptx::{EXPORT, OPS};
use warpsync_machine_code::{NEWER, assert_no_hoist, listings};

#[test]
fn no_wait_passes_a_write_in_the_shipped_modules() {
    for (module, target) in [(EXPORT, 75), (EXPORT, 80), (OPS, 75), (OPS, 80)] {
        let ptx = module.text(target).expect("the shipped PTX is not stale");
        assert_no_hoist(&listings(&[ptx], &NEWER).unwrap());
    }
}
