//! Assembles PTX, and reads the machine code.

use std::collections::BTreeSet;
use std::{fmt, fs};

use anyhow::{Result, ensure};

use crate::statements::{Origin, numbered};
use crate::tools::run;

const WRITES: [&str; 10] =
    ["ST", "STG", "STS", "ATOM", "ATOMG", "ATOMS", "RED", "REDG", "SYNCS", "ARRIVES"];
const JUMPS: [&str; 6] = ["BRA", "BRX", "CALL", "RET", "EXIT", "BPT"];

/// A machine instruction.
struct Code {
    /// With its modifiers.
    opcode: String,
    /// The place of its PTX instruction.
    origin: usize,
}

/// Instructions that no jump enters, and that only a conditional one leaves.
struct Run {
    function: String,
    codes: Vec<Code>,
}

/// The machine code of a program for one generation.
pub struct Listing {
    sm: u32,
    origins: Vec<Origin>,
    runs: Vec<Run>,
}

/// A wait that stands above a write which it follows in the PTX.
pub struct Hoist<'a> {
    sm: u32,
    /// The kernel or function that has it.
    pub function: &'a str,
    wait: &'a str,
    write: &'a str,
}

impl Code {
    fn is(&self, operations: &[&str]) -> bool {
        self.opcode.split('.').next().is_some_and(|operation| operations.contains(&operation))
    }

    /// `BRA.DIV` leaves for a copy of the operation that waits, if the warp is not together.
    fn waits(&self) -> bool {
        self.is(&["WARPSYNC"]) || self.opcode == "BRA.DIV"
    }
}

impl Listing {
    /// Assembles one module alone, or several apart and then links them.
    pub fn new(modules: &[&str], sm: u32) -> Result<Self> {
        let (folder, arch) = (tempfile::tempdir()?, format!("-arch=sm_{sm}"));
        let (folder, mut origins) = (folder.path(), Vec::new());
        let objects = Vec::from_iter((0..modules.len()).map(|index| format!("{index}.cubin")));
        let (is_linked, mut program) = (modules.len() > 1, "0.cubin");
        for (ptx, object) in modules.iter().zip(&objects) {
            fs::write(folder.join("module.ptx"), numbered(ptx, &mut origins)?)?;
            let mut arguments = vec![&arch, "-lineinfo", "module.ptx", "-o", object];
            arguments.extend(is_linked.then_some("--compile-only"));
            run("ptxas", folder, &arguments)?;
        }
        if is_linked {
            program = "linked.cubin";
            let mut arguments = vec![&arch, "-o", program];
            arguments.extend(objects.iter().map(String::as_str));
            run("nvlink", folder, &arguments)?;
        }
        let options = ["--print-code", "--print-line-info", "--no-dataflow", program];
        let listing = Self { sm, origins, runs: runs(&run("nvdisasm", folder, &options)?)? };
        let is_read = !listing.publishing().is_empty();
        let is_expected = listing.origins.iter().any(|origin| origin.publishes);
        ensure!(is_read || !is_expected, "no write of the PTX was found in the machine code");
        Ok(listing)
    }

    fn publishes(&self, code: &Code) -> bool {
        code.is(&WRITES) && self.origins[code.origin].publishes
    }

    /// The kernels and functions with such an instruction.
    fn having(&self, is_it: impl Fn(&Code) -> bool) -> BTreeSet<&str> {
        let runs = self.runs.iter().filter(|run| run.codes.iter().any(&is_it));
        runs.map(|run| run.function.as_str()).collect()
    }

    /// Those in which ptxas has kept a guard.
    pub fn guarded(&self) -> BTreeSet<&str> {
        self.having(|code| self.origins[code.origin].is_guard)
    }

    /// Those with a write that another thread may wait for.
    pub fn publishing(&self) -> BTreeSet<&str> {
        self.having(|code| self.publishes(code))
    }

    /// Each write that a wait has passed.
    pub fn hoists(&self) -> Vec<Hoist<'_>> {
        let mut hoists = Vec::new();
        for Run { function, codes } in &self.runs {
            for (at, write) in codes.iter().enumerate().filter(|(_, code)| self.publishes(code)) {
                // The same write earlier in the run is that of the last round of an unrolled loop,
                // and then one wait of each origin belongs to that round.
                let copies = |origin, kind: &dyn Fn(&Code) -> bool| {
                    codes[..at].iter().filter(|code| code.origin == origin && kind(code)).count()
                };
                let rounds = copies(write.origin, &|code| code.is(&WRITES));
                let is_early = |code: &&Code| {
                    code.waits()
                        && code.origin > write.origin
                        && copies(code.origin, &Code::waits) > rounds
                };
                hoists.extend(codes[..at].iter().find(is_early).map(|wait| Hoist {
                    sm: self.sm,
                    function,
                    wait: &self.origins[wait.origin].text,
                    write: &self.origins[write.origin].text,
                }));
            }
        }
        hoists
    }
}

/// Reads what nvdisasm prints.
fn runs(text: &str) -> Result<Vec<Run>> {
    let (mut runs, mut function, mut origin) = (Vec::new(), "", 0);
    let mut is_new = true;
    for line in text.lines().map(str::trim) {
        if let Some(label) = line.strip_suffix(':') {
            function = label.strip_prefix(".text.").unwrap_or(function);
            is_new = true;
        } else if let Some((_, number)) = line.split_once("instructions\", line ") {
            origin = number.parse::<usize>()?.saturating_sub(1);
        } else if let Some((_, text)) = line.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
            let mut words = text.split([' ', ';']).filter(|word| !word.is_empty()).peekable();
            let is_conditional = words.next_if(|word| word.starts_with('@')).is_some();
            let code = Code { opcode: words.next().unwrap_or_default().into(), origin };
            if is_new {
                runs.push(Run { function: function.into(), codes: Vec::new() });
            }
            is_new = code.is(&JUMPS) && !is_conditional && !code.waits();
            runs.last_mut().expect("one was pushed").codes.push(code);
        }
    }
    Ok(runs)
}

impl fmt::Display for Hoist<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sm, function, wait, write } = self;
        write!(f, "in {function} for sm_{sm}, the wait of `{wait}` is above `{write}`")
    }
}
