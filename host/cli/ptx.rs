//! `warpsync ptx`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use warpsync::ptx::EXPORT;

use crate::{Exit, files};

const OLDEST: u32 = warpsync_module::target::Target::OLDEST.sm;
const INLINE_HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/warpsync_inline.hpp"));

/// Write the PTX and its headers, for CUDA C++, C and Python programs
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for warpsync.ptx, warpsync.h, warpsync.hpp and warpsync_inline.hpp
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The oldest GPU that must run it, as in sm_75. From 80, integer reductions are faster
    #[arg(long, value_name = "N", default_value_t = OLDEST, value_parser = clap::value_parser!(u32).range(OLDEST as i64..))]
    sm: u32,
    /// Replace those files if they exist and differ
    #[arg(long)]
    force: bool,
}

impl Arguments {
    pub fn run(self) -> Exit {
        let ptx = EXPORT.text(self.sm).ok_or(
            "this build has no PTX, because the checkout's kernels changed after it was made: \
             run `cargo run -p warpsync-regenerate`, and build again",
        )?;
        let mut wanted = vec![
            ("warpsync.ptx", ptx.to_owned()),
            ("warpsync.h", include_str!("../generated/warpsync.h").to_owned()),
            ("warpsync.hpp", include_str!("../generated/warpsync.hpp").to_owned()),
            ("warpsync_inline.hpp", INLINE_HEADER.to_owned()),
        ];
        // A build system may run this every time, and must not then see a change.
        wanted.retain(|(name, text)| {
            !fs::read(self.out.join(name)).is_ok_and(|old| old == text.as_bytes())
        });
        if self.force {
            for (name, _) in &wanted {
                // If it fails, `create` says which file is in the way.
                let _ = fs::remove_file(self.out.join(name));
            }
        }
        let advice =
            if self.force { "it could not be removed" } else { "pass --force to replace it" };
        files::create(&self.out, &wanted, advice)?;
        let folder = self.out.display();
        writeln!(io::stdout(), "warpsync.ptx, warpsync.h and warpsync.hpp are in {folder}")?;
        writeln!(io::stdout(), "so is warpsync_inline.hpp, whose locks need no linking")?;
        Ok(ExitCode::SUCCESS)
    }
}
