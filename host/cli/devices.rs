//! `warpsync devices`.

use std::io::{self, Write};
use std::process::ExitCode;

use warpsync::Device;

use crate::Exit;

/// List the usable devices, and say why CUDA is not usable if it is not
#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn run(self) -> Exit {
        let mut out = io::stdout();
        writeln!(out, "sim     {}, on the CPU", Device::simulator())?;
        let count = Device::cuda_count();
        if let Err(error) = &count {
            writeln!(out, "cuda    not usable: {error}")?;
        }
        for ordinal in 0..count.unwrap_or(0) {
            match Device::cuda(ordinal) {
                Ok(gpu) => {
                    let (units, gib) = (gpu.info().multiprocessors, gpu.info().memory_bytes >> 30);
                    writeln!(out, "cuda:{ordinal}  {gpu}, {units} multiprocessors, {gib} GiB")?;
                }
                Err(error) => writeln!(out, "cuda:{ordinal}  not usable: {error}")?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
