//! What the example programs share: reading text, choosing a device, and ending.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use warpsync::Device;
use warpsync::check::Options;

/// The value of `--device`.
#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A GPU if built with `--features gpu` and one is present, and else the simulator.
    #[default]
    Auto,
    /// The simulator, with its checker on.
    Sim,
    /// The first GPU.
    Cuda,
}

impl DeviceChoice {
    /// Opens the device.
    pub fn open(self) -> Result<Device> {
        let device = match self {
            Self::Cuda => {
                ensure!(cfg!(feature = "gpu"), "this build has no GPU code: add `--features gpu`");
                Some(Device::cuda(0)?)
            }
            Self::Auto if cfg!(feature = "gpu") => Some(Device::best()?),
            _ => None,
        };
        // One block may work on a large input for a long time without any thread finishing.
        let simulator = || Device::simulator_with(Options::default().step_limit(u64::MAX));
        Ok(device.filter(|device| !device.is_simulator()).unwrap_or_else(simulator))
    }
}

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark. Other encodings are not guessed.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let bad =
        text.find(|letter| letter == '\0' || is_damaged && letter == char::REPLACEMENT_CHARACTER);
    if let Some(at) = bad {
        let cause = if text[at..].starts_with('\0') { "a zero byte" } else { "invalid bytes" };
        bail!(
            "line {} is not {} text ({cause}): convert the file to UTF-8 first, as with \
             `iconv -f WINDOWS-1252 -t UTF-8`, or `-f UTF-16LE` if it has no byte-order mark",
            lines(&text[..at]).len(),
            encoding.name()
        );
    }
    Ok(text.into_owned())
}

/// Splits at LF, CRLF and CR.
pub fn lines(text: &str) -> Vec<&str> {
    text.split("\r\n").flat_map(|part| part.split(['\r', '\n'])).collect()
}

/// An error as it is printed. The checker's reports come with the prefix.
pub fn complaint(error: &anyhow::Error) -> String {
    let causes =
        error.chain().map(|cause| cause.to_string().trim_start_matches("error: ").to_owned());
    format!("error: {}", causes.collect::<Vec<_>>().join(": "))
}

/// Prints a program's output or its error, and gives its exit status.
pub fn exit_with(output: Result<String>) -> ExitCode {
    let printed = output.and_then(|text| match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    });
    printed.map_or_else(
        |error| {
            eprintln!("{}", complaint(&error));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
