//! Every case at full size, on every device.

use warpsync::verify::{self, Settings, Status};

#[test]
fn all_pass() {
    for device in crate::common::devices() {
        for case in verify::cases() {
            let verdict = case.run(&device, &Settings::default().grid(4)).unwrap();
            assert_eq!(verdict.status, Status::Passed, "{verdict:?}");
        }
    }
}
