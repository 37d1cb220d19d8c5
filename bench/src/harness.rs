//! The method: one stream, CUDA events, a warm-up, a check after every run, and the median.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, Value, json};
use warpsync::Device;
use warpsync::cust::event::{Event, EventFlags};
use warpsync::cust::function::FunctionAttribute;
use warpsync::cust::module::Module;
use warpsync::cust::stream::{Stream, StreamFlags};
use warpsync::cust::sys::CUstream;
use warpsync::cust::{self, context::Context};

use crate::compilers;

/// The image that every row uses, but those that need sm_90.
pub const TARGET: u32 = 80;

/// A row is timed at least `FEWEST_RUNS` times, and on to `MOST_RUNS` while it has used less than
/// `BUDGET_MS`. One whose warm-up took over `SLOW_MS` is timed once.
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 11;
const BUDGET_MS: f64 = 100.0;
const SLOW_MS: f64 = 1000.0;

unsafe extern "C" {
    fn hold_stream(stream: CUstream) -> i32;
}

/// Turns what a peer's launcher returns into a result.
pub fn peer(status: i32) -> Result<()> {
    ensure!(status == 0, "a peer's launch failed with CUDA runtime error {status}");
    Ok(())
}

pub struct Bench {
    pub device: Device,
    pub stream: Arc<Stream>,
    patterns: Vec<String>,
    rows: RefCell<Vec<Value>>,
    registers: RefCell<Map<String, Value>>,
    _context: Context,
}

impl Bench {
    pub fn new(patterns: Vec<String>) -> Result<Self> {
        Device::cuda_count()?;
        let context = cust::quick_init()?;
        let stream = Arc::new(Stream::new(StreamFlags::NON_BLOCKING, None)?);
        let device = Device::from_cust(&context, stream.clone())?.with_target(TARGET);
        Ok(Self {
            device,
            stream,
            patterns,
            rows: RefCell::default(),
            registers: RefCell::default(),
            _context: context,
        })
    }

    /// The stream that everything timed must be on.
    pub fn stream(&self) -> CUstream {
        self.stream.as_inner()
    }

    /// Whether a row was asked for. An empty subject asks about the workload's rows as a whole.
    pub fn wants(&self, workload: &str, subject: &str) -> bool {
        if compilers::ARE_COMPARED && !subject.is_empty() && !subject.contains('@') {
            return false;
        }
        let name = format!("{workload}/{subject}");
        let matches = |pattern: &String| {
            name.starts_with(pattern) || subject.is_empty() && pattern.starts_with(&name)
        };
        self.patterns.is_empty() || self.patterns.iter().any(matches)
    }

    /// Whether a row may have been asked for whose workload starts so.
    pub fn wants_some(&self, start: &str) -> bool {
        let matches = |pattern: &String| start.starts_with(pattern) || pattern.starts_with(start);
        self.patterns.is_empty() || self.patterns.iter().any(matches)
    }

    /// Times a row and records it. `reset` and `check` run before and after each `launch`, untimed.
    ///
    /// A row measured twice, say in two layouts, keeps its better time.
    pub fn measure(
        &self,
        workload: &str,
        subject: &str,
        reset: impl FnMut() -> Result<()>,
        launch: impl FnMut() -> Result<()>,
        check: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        self.measure_up_to(MOST_RUNS, workload, subject, reset, launch, check)
    }

    /// As [`measure`](Self::measure), for a row so steady that it needs only the `most` runs.
    pub fn measure_up_to(
        &self,
        most: usize,
        workload: &str,
        subject: &str,
        mut reset: impl FnMut() -> Result<()>,
        mut launch: impl FnMut() -> Result<()>,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        if !self.wants(workload, subject) {
            return Ok(());
        }
        let (start, stop) = (Event::new(EventFlags::DEFAULT)?, Event::new(EventFlags::DEFAULT)?);
        let mut run = || -> Result<f64> {
            reset()?;
            // SAFETY: the stream is alive.
            peer(unsafe { hold_stream(self.stream()) })?;
            start.record(&self.stream)?;
            launch()?;
            stop.record(&self.stream)?;
            self.device.synchronize()?;
            check()?;
            Ok(stop.elapsed_time_f32(&start)?.into())
        };
        let mut run = || run().with_context(|| format!("{workload}/{subject}"));
        let fewest = if run()? > SLOW_MS { 1 } else { FEWEST_RUNS };
        let mut times = Vec::new();
        while times.len() < fewest
            || times.len() % 2 == 0
            || times.len() < most && times.iter().sum::<f64>() < BUDGET_MS
        {
            times.push(run()?);
        }
        self.conclude(workload, subject, &mut times);
        Ok(())
    }

    fn conclude(&self, workload: &str, subject: &str, times: &mut [f64]) {
        times.sort_by(f64::total_cmp);
        let median = (times[times.len() / 2] * 1e5).round() / 1e5;
        println!(
            "{workload:28} {subject:24} {median:12.4} ms  ({:.4} to {:.4})",
            times[0],
            times[times.len() - 1]
        );
        self.record(workload, subject, median);
    }

    /// Times the subjects of a workload by the host's clock, until each returns. They take turns, so
    /// that both meet the same state of the machine. `check` runs after each, untimed.
    pub fn measure_on_host(
        &self,
        workload: &str,
        runs: usize,
        mut subjects: [(&str, &mut dyn FnMut() -> Result<()>); 2],
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..=runs {
            for ((subject, run), times) in subjects.iter_mut().zip(&mut times) {
                let start = Instant::now();
                run()?;
                times.push(start.elapsed().as_secs_f64() * 1e3);
                check().with_context(|| format!("{workload}/{subject}"))?;
            }
        }
        for ((subject, _), mut times) in subjects.into_iter().zip(times) {
            self.conclude(workload, subject, &mut times[1..]);
        }
        Ok(())
    }

    fn record(&self, workload: &str, subject: &str, median: f64) {
        let mut rows = self.rows.borrow_mut();
        match rows.iter_mut().find(|row| row["workload"] == workload && row["subject"] == subject) {
            Some(row) if row["median_ms"].as_f64() > Some(median) => {
                row["median_ms"] = median.into()
            }
            Some(_) => {}
            None => {
                rows.push(json!({ "workload": workload, "subject": subject, "median_ms": median }))
            }
        }
    }

    /// Records how many registers a thread of each named kernel of `bench/kernels` uses.
    pub fn record_registers(&self, kernels: &[(&str, &str)]) -> Result<()> {
        if compilers::ARE_COMPARED || !self.wants("registers", "") {
            return Ok(());
        }
        let module = cust_module(&self.device)?;
        for (subject, kernel) in kernels {
            let count =
                module.get_function(kernel)?.get_attribute(FunctionAttribute::NumRegisters)?;
            println!("{:28} {subject:24} {count:12}", "registers");
            self.registers.borrow_mut().insert((*subject).into(), count.into());
        }
        Ok(())
    }

    /// The results file, a row to a line.
    pub fn results(&self) -> Result<String> {
        let rows: Vec<String> = self.rows.borrow().iter().map(|row| format!("    {row}")).collect();
        let registers = Value::from(self.registers.borrow().clone());
        ensure!(!rows.is_empty() || registers != json!({}), "no row matches {:?}", self.patterns);
        let card = Value::from(self.device.info().name.as_str());
        let rows = rows.join(",\n");
        Ok(format!(
            "{{\n  \"card\": {card},\n  \"rows\": [\n{rows}\n  ],\n  \"registers\": {registers}\n}}\n"
        ))
    }
}

/// `bench/kernels`, loaded by `cust` itself.
pub fn cust_module(device: &Device) -> Result<Module> {
    let text = crate::PTX.text(device.info().capability.unwrap_or(0).min(TARGET));
    Ok(Module::from_ptx(text.context("the benchmarks need sm_80 or later")?, &[])?)
}
