//! The `warpsync` command. Each subcommand is a module with an `Arguments` type that has `run`.

mod devices;
mod files;
mod litmus;
mod new;
mod ptx;
mod verify;

use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The exit code of a command that ran, or why it could not, which gives exit code 2.
///
/// Write with `writeln!(io::stdout(), ..)?`: `println!` panics on a closed pipe.
type Exit = Result<ExitCode, Box<dyn Error>>;

const CANNOT_RUN: u8 = 2;

/// Synchronization and collectives for CUDA kernels written in Rust.
///
/// With no command, it verifies them on the best device at hand.
#[derive(Parser)]
#[command(name = "warpsync", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Verify(verify::Arguments),
    Devices(devices::Arguments),
    New(new::Arguments),
    Ptx(ptx::Arguments),
    Litmus(litmus::Arguments),
}

fn main() -> ExitCode {
    let exit = match Cli::parse().command {
        None => verify::Arguments::default().run(),
        Some(Command::Verify(arguments)) => arguments.run(),
        Some(Command::Devices(arguments)) => arguments.run(),
        Some(Command::New(arguments)) => arguments.run(),
        Some(Command::Ptx(arguments)) => arguments.run(),
        Some(Command::Litmus(arguments)) => arguments.run(),
    };
    exit.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if kind != Some(ErrorKind::BrokenPipe) {
            note(format_args!("error: {error}"));
        }
        ExitCode::from(CANNOT_RUN)
    })
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
