//! `totals_by_region` itself fails if the device and the CPU disagree.

use warpsync_examples::join::{Tables, Total, totals_by_region};

use crate::devices;

#[test]
fn orders_of_unknown_customers_are_left_out() {
    let tables = Tables {
        ids: vec![0, u64::MAX, 7],
        regions: vec![9, 2, 4],
        buyers: vec![0, 5, u64::MAX, 0],
        cents: vec![u32::MAX, 1, 20, 300],
    };
    let expected = [
        (2, Total { cents: 20, orders: 1, largest: 20 }),
        (9, Total { cents: u64::from(u32::MAX) + 300, orders: 2, largest: u32::MAX }),
    ];
    for device in devices(1) {
        assert_eq!(totals_by_region(&device, &tables).unwrap(), expected);
    }
}

#[test]
fn generated_tables_of_any_size_are_joined() {
    for device in devices(1) {
        let many = if device.is_simulator() { 1500 } else { 3_000_000 };
        for (customers, orders, groups) in [(0, 9, 0), (9, 0, 0), (many / 10, many, 5)] {
            let totals = totals_by_region(&device, &Tables::generate(customers, orders)).unwrap();
            assert_eq!(totals.len(), groups);
        }
    }
}
