//! A join with a group-by, from a hash map, a selection, a sort and a reduction by key:
//!
//! ```sql
//! SELECT region, sum(cents), count(*), max(cents)
//! FROM orders JOIN customers ON orders.customer = customers.id GROUP BY region ORDER BY region
//! ```

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use warpsync::{Device, Operation, Order};
use warpsync_example_kernels::sales::ADD;
pub use warpsync_example_kernels::sales::Total;

use crate::PTX;

/// The regions that generated customers live in.
const REGIONS: u32 = 5;

/// Two tables, as columns.
pub struct Tables {
    /// Each customer's own number.
    pub ids: Vec<u64>,
    /// Each customer's region.
    pub regions: Vec<u32>,
    /// Who made each order. It need not be a known customer.
    pub buyers: Vec<u64>,
    /// What each order cost.
    pub cents: Vec<u32>,
}

impl Tables {
    /// Random rows, the same on each run. About one order in ten is of no known customer.
    pub fn generate(customers: u32, orders: u32) -> Self {
        let (mut rng, customers) = (fastrand::Rng::with_seed(1), u64::from(customers));
        let id = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self {
            ids: (0..customers).map(id).collect(),
            regions: (0..customers).map(|_| rng.u32(..REGIONS)).collect(),
            buyers: (0..orders).map(|_| id(rng.u64(..=customers + customers / 9))).collect(),
            cents: (0..orders).map(|_| rng.u32(100..100_000)).collect(),
        }
    }
}

/// The total of each region that has orders, made on `device` and checked on the CPU.
pub fn totals_by_region(device: &Device, tables: &Tables) -> Result<Vec<(u32, Total)>> {
    // SAFETY: `PTX` is built from the crate of `ADD`, which only computes.
    let add = unsafe { Operation::new(ADD, &PTX) };
    let alone = |&cents: &u32| Total { cents: cents.into(), orders: 1, largest: cents };
    let orders = device.upload(&Vec::from_iter(tables.cents.iter().map(alone)))?;
    let len = orders.len();

    let region_of = device.hash_map(tables.ids.len())?;
    region_of.insert(&device.upload(&tables.ids)?, &device.upload(&tables.regions)?)?;
    let (regions, found) = (device.unwritten(len)?, device.unwritten(len)?);
    region_of.find(&device.upload(&tables.buyers)?, &regions, &found)?;

    // The number of rows that joined stays on the device.
    let (keys, values) = (device.unwritten(len)?, device.unwritten(len)?);
    let joined = device.unwritten(1)?;
    device.select_into(&regions, &found, &keys, &joined)?;
    device.select_into(&orders, &found, &values, &joined)?;
    device.sort_pairs(keys.up_to(&joined), &values, &keys, &values, Order::ascending())?;
    let groups = device.reduce_by_key(keys.up_to(&joined), &values, &regions, &orders, add)?;

    let (regions, totals) = (regions.slice(..groups)?.to_vec()?, orders.slice(..groups)?.to_vec()?);
    let result = Vec::from_iter(regions.into_iter().zip(totals));
    ensure!(result == on_cpu(tables), "the totals on {device} differ from the CPU's");
    Ok(result)
}

fn on_cpu(tables: &Tables) -> Vec<(u32, Total)> {
    let region_of: HashMap<_, _> = tables.ids.iter().zip(&tables.regions).collect();
    let mut totals = BTreeMap::new();
    for (buyer, &cents) in tables.buyers.iter().zip(&tables.cents) {
        let Some(&&region) = region_of.get(buyer) else { continue };
        let total = totals.entry(region).or_insert(Total { cents: 0, orders: 0, largest: 0 });
        total.cents += u64::from(cents);
        total.orders += 1;
        total.largest = total.largest.max(cents);
    }
    totals.into_iter().collect()
}
