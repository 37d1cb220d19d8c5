//! `warpsync litmus`: runs PTX litmus tests on the simulator.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use warpsync_sim::litmus::{MAX_BYTES, Test, Verdict};

use crate::{CANNOT_RUN, Exit, note};

/// Run litmus tests in Dartagnan's PTX format on the simulator.
///
/// Prints each file's name, a tab, and `reached` (a run ended in the test's witness), `race` (none
/// did, but a race was reported) or `none`. A file that cannot be run gets a message, the others
/// still run, and the exit code is 2.
#[derive(clap::Args)]
pub struct Arguments {
    /// How many seeded runs to try on each file.
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The tests, of at most 64 KiB each.
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Exit {
        let mut code = ExitCode::SUCCESS;
        for path in &self.files {
            let name = name_of(path);
            let word = match read(path).map(|test| test.run(self.seeds)) {
                Ok(Verdict::Reached) => "reached",
                Ok(Verdict::Race) => "race",
                Ok(Verdict::None) => "none",
                Ok(Verdict::Unfinished) => {
                    note(format_args!("warning: {name}: no run came to an end"));
                    "none"
                }
                Err(error) => {
                    note(format_args!("error: {name}: {error}"));
                    code = ExitCode::from(CANNOT_RUN);
                    continue;
                }
            };
            writeln!(io::stdout(), "{name}\t{word}")?;
        }
        Ok(code)
    }
}

fn read(path: &Path) -> Result<Test, Box<dyn Error>> {
    let mut contents = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut contents)?;
    Ok(Test::parse(&contents)?)
}

/// The path with its control characters escaped, so that it stays one field of one line.
fn name_of(path: &Path) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(escape).collect()
}
