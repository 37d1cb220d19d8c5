//! `warpsync ptx`.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use warpsync::ptx::EXPORT;
use warpsync_build::Builder;
use warpsync_module::target::{TARGETS, Target};

use crate::{Exit, files};

const OLDEST: u32 = Target::OLDEST.sm;
const INLINE_HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/warpsync_inline.hpp"));

type Files = Vec<(&'static str, String)>;

/// Write the PTX and its headers, for CUDA C++, C and Python programs
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for warpsync.ptx, warpsync.h, warpsync.hpp and warpsync_inline.hpp
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Compile this kernel crate instead, to kernels.ptx and kernels.h. It needs the toolchain for PTX
    #[arg(long, value_name = "CRATE")]
    kernels: Option<PathBuf>,
    /// The oldest GPU that must run it, as in sm_75. From 80, integer reductions are faster
    #[arg(long, value_name = "N", default_value_t = OLDEST, value_parser = clap::value_parser!(u32).range(OLDEST as i64..))]
    sm: u32,
    /// Replace those files if they exist and differ
    #[arg(long)]
    force: bool,
}

impl Arguments {
    pub fn run(self) -> Exit {
        let mut wanted =
            self.kernels.as_deref().map_or_else(|| self.ours(), |path| self.theirs(path))?;
        let names = Vec::from_iter(wanted.iter().map(|(name, _)| *name)).join(", ");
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
        writeln!(io::stdout(), "{names} are in {}", self.out.display())?;
        Ok(ExitCode::SUCCESS)
    }

    fn ours(&self) -> Result<Files, Box<dyn Error>> {
        let ptx = EXPORT.text(self.sm).ok_or(
            "this build has no PTX, because the checkout's kernels changed after it was made: \
             run `cargo run -p warpsync-regenerate`, and build again",
        )?;
        Ok(vec![
            ("warpsync.ptx", ptx.to_owned()),
            ("warpsync.h", include_str!("../generated/warpsync.h").to_owned()),
            ("warpsync.hpp", include_str!("../generated/warpsync.hpp").to_owned()),
            ("warpsync_inline.hpp", INLINE_HEADER.to_owned()),
        ])
    }

    fn theirs(&self, path: &Path) -> Result<Files, Box<dyn Error>> {
        let newest = TARGETS.iter().map(|it| it.sm).filter(|&sm| sm <= self.sm).max();
        let work = env::var_os("CARGO_TARGET_DIR").map_or(path.join("target"), PathBuf::from);
        let builder = Builder::new(path).targets(newest.as_slice()).target_dir(work.join("nvptx"));
        let image = builder.build()?.remove(0);
        Ok(vec![("kernels.h", image.c_header()?), ("kernels.ptx", image.ptx)])
    }
}
