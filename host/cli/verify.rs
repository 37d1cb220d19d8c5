//! `warpsync verify`.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};
use warpsync::verify::{self, Case, Settings, Status, Verdict};
use warpsync::{Device, Dim, ptx};
use warpsync_module::manifest::Compiler;
use warpsync_module::target::SHIPPED;

use crate::{Exit, note};

/// Run the conformance cases on a device
///
/// Exits with 0 if all pass, 1 if one fails, and 2 if it cannot run: bad usage, no such device, or
/// a named case or every case skipped.
#[derive(clap::Args, Default)]
pub struct Arguments {
    /// `sim`, `ptx` (the PTX interpreter), `cuda` or `cuda:N` [default: a GPU if one is usable, else the simulator]
    #[arg(long, value_parser = parse_device)]
    device: Option<Choice>,
    /// Run the PTX for this target [default: the newest that the device can run]
    #[arg(long, value_parser = target_parser())]
    sm: Option<u32>,
    /// Print one JSON object in place of the table
    #[arg(long)]
    json: bool,
    /// Launch this many blocks in place of each case's own number
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    grid: Option<Dim>,
    /// Launch blocks of this many threads in place of each case's own
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    block: Option<Dim>,
    /// Decides the random input
    #[arg(long, default_value_t)]
    seed: u64,
    /// For tests of a failure: leave out a case's lock or barrier
    #[arg(long, hide = true)]
    unsynchronized: bool,
    /// The cases to run [default: all]
    #[arg(value_name = "NAME", value_parser = case_parser())]
    names: Vec<&'static Case>,
}

#[derive(Clone, Copy)]
enum Choice {
    Simulator,
    Interpreter,
    Gpu(u32),
}

fn parse_device(text: &str) -> Result<Choice, &'static str> {
    match text {
        "sim" => Ok(Choice::Simulator),
        "ptx" => Ok(Choice::Interpreter),
        "cuda" => Ok(Choice::Gpu(0)),
        _ => (text.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()))
            .map(Choice::Gpu)
            .ok_or("expected `sim`, `ptx`, `cuda` or `cuda:N`"),
    }
}

fn parse_extent(text: &str) -> Result<Dim, &'static str> {
    match text.split(',').map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
        Ok(&[x]) => Ok(x.into()),
        Ok(&[x, y]) => Ok([x, y].into()),
        Ok(&[x, y, z]) => Ok([x, y, z].into()),
        _ => Err("expected one to three whole numbers, such as `256` or `16,16`"),
    }
}

fn target_parser() -> impl TypedValueParser<Value = u32> {
    let names = SHIPPED.into_iter().map(|sm| &*sm.to_string().leak());
    PossibleValuesParser::new(names).try_map(|sm| sm.parse())
}

fn case_parser() -> impl TypedValueParser<Value = &'static Case> {
    PossibleValuesParser::new(verify::cases().map(Case::name))
        .try_map(|name| verify::case(&name).ok_or("there is no such case"))
}

impl Arguments {
    pub fn run(self) -> Exit {
        let device = match self.device {
            Some(Choice::Simulator) => Device::simulator(),
            Some(Choice::Interpreter) => Device::interpreter(),
            Some(Choice::Gpu(ordinal)) => Device::cuda(ordinal)?,
            None => Device::best()?,
        };
        let device = self.on_target(device)?;
        let named = !self.names.is_empty();
        let cases = if named { self.names.clone() } else { verify::cases().collect() };
        let mut out = io::stdout();
        if !self.json {
            writeln!(out, "device: {device}")?;
            write_row(["case", "status", "blocks x threads", "expected", "observed", "time"])?;
        }
        let (mut verdicts, mut rows) = (Vec::new(), Vec::new());
        for case in cases {
            let verdict = self.run_case(case, &device)?;
            if self.json {
                rows.push(json_row(case, &verdict));
            } else {
                write_verdict(case, &verdict)?;
            }
            verdicts.push(verdict);
        }
        let [passed, failed, skipped] = [Status::Passed, Status::Failed, Status::Skipped]
            .map(|status| verdicts.iter().filter(|verdict| verdict.status == status).count());
        let compiler = self.compiler(&device);
        if self.json {
            let mut all = json!({ "device": device.to_string(), "cases": rows });
            if let Some(compiler) = compiler {
                all["compiler"] = json!(compiler);
            }
            writeln!(out, "{all:#}")?;
        } else {
            if let Some(compiler) = compiler {
                writeln!(out, "PTX compiled by {compiler}")?;
            }
            writeln!(out, "{passed} passed, {failed} failed, {skipped} skipped on {device}")?;
        }
        if device.is_simulator() {
            self.warn_of_untested_gpu();
        }
        match (passed, failed, skipped) {
            (_, 1.., _) => Ok(ExitCode::FAILURE),
            (0, ..) => Err("every case was skipped".into()),
            (_, _, 1..) if named => Err("a case that was asked for by name was skipped".into()),
            _ => Ok(ExitCode::SUCCESS),
        }
    }

    /// What made the PTX that the device runs, if it runs any.
    fn compiler(&self, device: &Device) -> Option<&'static str> {
        let runs_ptx = !device.is_simulator() || matches!(self.device, Some(Choice::Interpreter));
        Compiler::of(ptx::CASES.text(u32::MAX).filter(|_| runs_ptx)?).map(Compiler::name)
    }

    fn on_target(&self, device: Device) -> Result<Device, String> {
        let Some(sm) = self.sm else { return Ok(device) };
        match device.info().capability {
            None if !matches!(self.device, Some(Choice::Interpreter)) => {
                Err("the simulator runs no PTX: `--sm` needs `--device ptx` or a GPU".into())
            }
            Some(capability) if capability < sm => Err(format!("{device} cannot run sm_{sm}")),
            _ => Ok(device.with_target(sm)),
        }
    }

    fn run_case(&self, case: &Case, device: &Device) -> warpsync::Result<Verdict> {
        let meter = io::stderr().is_terminal().then(|| Meter::new(case.name()));
        let show = |done, total| meter.iter().for_each(|meter| meter.show(done, total));
        let mut settings = Settings::default().seed(self.seed).progress(&show);
        if let Some(grid) = self.grid {
            settings = settings.grid(grid);
        }
        if let Some(block) = self.block {
            settings = settings.block(block);
        }
        if self.unsynchronized {
            settings = settings.unsynchronized();
        }
        case.run(device, &settings)
    }

    fn warn_of_untested_gpu(&self) {
        if let Some(warning) = verify::untested_gpu("cargo run --release") {
            note(warning);
        } else if cfg!(feature = "cuda")
            && self.device.is_none()
            && let Err(error) = Device::cuda(0)
        {
            note(format_args!("warning: the GPU was NOT tested: {error}"));
        }
    }
}

fn write_row([name, status, shape, expected, observed, time]: [&str; 6]) -> io::Result<()> {
    let width = verify::cases().map(|case| case.name().len()).max().unwrap_or(0);
    let figures = format!("{expected:>10} {observed:>10} {time:>9}");
    writeln!(io::stdout(), "{name:width$}  {status:7}  {shape:26} {figures}")
}

fn write_verdict(case: &Case, verdict: &Verdict) -> io::Result<()> {
    let Verdict { status, shape, expected, observed, elapsed, reason, .. } = verdict;
    let [expected, observed] = [expected, observed].map(u64::to_string);
    let time = format!("{:.3} s", elapsed.as_secs_f64());
    write_row([case.name(), &status.to_string(), shape, &expected, &observed, &time])?;
    let mut lines = reason.iter().flat_map(|reason| reason.lines());
    lines.try_for_each(|line| writeln!(io::stdout(), "    {line}"))
}

fn json_row(case: &Case, verdict: &Verdict) -> Value {
    let mut row = json!({
        "name": case.name(),
        "status": verdict.status.to_string(),
        "blocks": verdict.blocks,
        "expected": verdict.expected,
        "observed": verdict.observed,
    });
    if let Some(reason) = &verdict.reason {
        row["reason"] = json!(reason);
    }
    row
}

/// A line at the terminal that shows how far the running case has come, and is erased at its end.
struct Meter {
    name: &'static str,
    drawn: Cell<Instant>,
}

impl Meter {
    const PERIOD: Duration = Duration::from_millis(200);

    fn new(name: &'static str) -> Self {
        Self::draw(format_args!("{name}: running"));
        Self { name, drawn: Cell::new(Instant::now()) }
    }

    fn show(&self, done: u64, total: u64) {
        if self.drawn.get().elapsed() >= Self::PERIOD {
            self.drawn.set(Instant::now());
            Self::draw(format_args!("{}: {done} of {total} blocks", self.name));
        }
    }

    fn draw(text: impl std::fmt::Display) {
        let _ = write!(io::stderr(), "\r\x1b[K{text}");
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        Self::draw("");
    }
}
