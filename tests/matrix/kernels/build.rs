//! Chooses the pairs that are compiled side by side, and shares them out among kernels.
//!
//! `WARPSYNC_MATRIX=K/N` takes every `N`th of the whole product, from the `K`th. Without it, a pair
//! is taken if the follower's wait could pass a store of the first, or if either is a probe.

use std::collections::HashSet;
use std::path::Path;
use std::{env, fs, io};

const SLICE: &str = "WARPSYNC_MATRIX";
const PAIRS_IN_A_KERNEL: usize = 8;
const SHAPES: [&str; 3] = ["Straight", "Loop", "Branch"];
const MEMORIES: [&str; 2] = ["Device", "Block"];

struct Step {
    name: &'static str,
    traits: &'static [&'static str],
}

macro_rules! steps {
    ($($name:ident [$($traits:ident),*] $answer:expr, $($code:expr),+;)*) => {
        &[$(Step { name: stringify!($name), traits: &[$(stringify!($traits)),*] }),*]
    };
}

const STEPS: &[Step] = include!("src/table.rs");

impl Step {
    fn is(&self, name: &str) -> bool {
        self.traits.contains(&name)
    }

    fn fits(&self, memory: &str) -> bool {
        !self.is(if memory == "Block" { "Global" } else { "Shared" })
    }

    /// Its type, in that memory if it can be there.
    fn placed(&self, memory: &str) -> String {
        let other = MEMORIES.into_iter().find(|other| self.fits(other));
        let memory = if self.fits(memory) { Some(memory) } else { other };
        format!("{}<{}>", self.name, memory.expect("a step fits some memory"))
    }
}

/// The steps that every target has.
fn usual() -> impl Iterator<Item = &'static Step> {
    STEPS.iter().filter(|step| !step.is("Hopper"))
}

/// Each step that has a scope comes, with cluster scope, before a step that is new in sm_90. One that
/// ends with a store comes before them all. The new steps come before each other, and before the probes.
fn pairs_in_a_cluster() -> Vec<[String; 3]> {
    let new = Vec::from_iter(STEPS.iter().filter(|step| step.is("Hopper")));
    let mut pairs = Vec::new();
    for (row, first) in STEPS.iter().filter(|step| !step.is("Meeting")).enumerate() {
        let is_wanted = |it: &&Step| match (first.is("Hopper"), it.is("Hopper")) {
            (true, is_new) => is_new || it.is("Probe"),
            (false, true) if first.is("Stores") && !first.is("Heavy") => true,
            _ => it.name == new[row % new.len()].name,
        };
        for (column, follower) in STEPS.iter().filter(is_wanted).enumerate() {
            let shape = SHAPES[(row + column) % 3].into();
            pairs.push([first.placed("Cluster"), follower.placed("Cluster"), shape]);
        }
    }
    pairs
}

/// Whether the default slice has the two side by side. `switched` runs all the others.
fn is_default(first: &Step, follower: &Step) -> bool {
    let waits_for_lanes = follower.is("Meeting") || follower.is("Together");
    first.is("Probe")
        || follower.is("Probe") && follower.is("Meeting")
        || first.is("Stores") && waits_for_lanes && !follower.is("Heavy")
}

/// The first, the follower and the shape of each.
fn pairs() -> Vec<[String; 3]> {
    let slice = env::var(SLICE).ok().map(|text| {
        let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
        let slice: Option<(usize, usize)> = numbers.filter(|(k, n)| k < n);
        slice.unwrap_or_else(|| panic!("{SLICE} is K/N with K below N, such as 0/61, not `{text}`"))
    });
    let mut pairs = Vec::new();
    for (row, first) in usual().filter(|step| !step.is("Meeting")).enumerate() {
        let followers = usual().filter(|it| slice.is_some() || is_default(first, it));
        for (column, follower) in followers.enumerate() {
            let forms = if slice.is_some() { 0..6 } else { row + column..row + column + 1 };
            pairs.extend(forms.map(|form| {
                let memory = MEMORIES[form % 2];
                [first.placed(memory), follower.placed(memory), SHAPES[form % 3].into()]
            }));
        }
    }
    let mut seen = HashSet::new();
    pairs.retain(|pair| seen.insert(pair.clone()));
    let (start, stride) = slice.unwrap_or((0, 1));
    pairs.into_iter().skip(start).step_by(stride).collect()
}

/// No step is twice in a kernel, or LLVM would take what two pairs share out of both.
fn kernels(pairs: Vec<[String; 3]>) -> Vec<Vec<[String; 3]>> {
    let mut kernels: Vec<Vec<[String; 3]>> = Vec::new();
    let name = |placed: &String| placed.split('<').next().map(String::from);
    for pair in pairs {
        let names = [name(&pair[0]), name(&pair[1])];
        let has_room = |kernel: &&mut Vec<[String; 3]>| {
            kernel.len() < PAIRS_IN_A_KERNEL
                && kernel.iter().flat_map(|it| &it[..2]).all(|it| !names.contains(&name(it)))
        };
        match kernels.iter_mut().find(has_room) {
            Some(kernel) => kernel.push(pair),
            None => kernels.push(vec![pair]),
        }
    }
    kernels
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={SLICE}");
    // The host has all the kernels, and an image only those that run from it.
    println!("cargo::rustc-check-cfg=cfg(before_hopper, hopper)");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "nvptx64") {
        let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        let is_new = flags.contains("sm_90") || flags.contains("compute_90");
        println!("cargo::rustc-cfg={}", if is_new { "hopper" } else { "before_hopper" });
    }
    let (mut text, mut names) = (String::new(), Vec::new());
    for (pairs, name, only, cluster) in [
        (pairs(), "pairs", "#[cfg(not(hopper))]", ""),
        (pairs_in_a_cluster(), "clustered", "#[cfg(not(before_hopper))]", "in 2"),
    ] {
        for (index, kernel) in kernels(pairs).iter().enumerate() {
            let arms =
                kernel.iter().enumerate().map(|(arm, pair)| format!("{arm} {};", pair.join(" ")));
            let arms = Vec::from_iter(arms).join(" ");
            text += &format!("{only} adjacent!({name}_{index} {cluster}: {arms});\n");
            names.push(format!("{name}_{index}"));
        }
    }
    let placed = usual().flat_map(|step| {
        MEMORIES.into_iter().filter(|memory| step.fits(memory)).map(|memory| step.placed(memory))
    });
    let arms = Vec::from_iter(placed.enumerate().map(|(arm, step)| format!("{arm} {step};")));
    text += &format!("switched!({});\n", arms.join(" "));
    text += &format!(
        "/// Gives a macro the name of each kernel of adjacent pairs.\n#[macro_export]\n\
         macro_rules! with_adjacent_kernels {{ ($then:ident) => {{ $then!({}) }}; }}\n",
        names.join(" ")
    );
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("kernels.rs"), text)
}
