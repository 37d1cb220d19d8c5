//! `cargo run --release --example join`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, value_parser};
use warpsync_examples::join::{Tables, Total, totals_by_region};
use warpsync_examples::{DeviceChoice, exit_with};

const MOST_ROWS: i64 = 100_000_000;

/// Joins generated orders to their customers, and totals them by region.
#[derive(Parser)]
#[command(name = "join")]
struct Arguments {
    /// How many customers there are
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(..=MOST_ROWS))]
    customers: u32,
    /// How many orders there are
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u32).range(..=MOST_ROWS))]
    orders: u32,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
}

fn run(Arguments { customers, orders, device }: Arguments) -> Result<String> {
    let device = device.open()?;
    let totals = totals_by_region(&device, &Tables::generate(customers, orders))?;
    let joined: u32 = totals.iter().map(|(_, total)| total.orders).sum();
    let mut output = format!("{joined} of {orders} orders joined, on {device}; the CPU agrees\n");
    for (region, Total { cents, orders, largest }) in totals {
        output += &format!("region {region}: {orders} orders, {cents} cents, at most {largest}\n");
    }
    Ok(output)
}

fn main() -> ExitCode {
    exit_with(run(Arguments::parse()))
}
