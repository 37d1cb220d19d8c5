//! Takes each order, scope, barrier, proxy fence, count of bytes and wait of the library away in turn, and
//! expects the checker to notice. The simulator does the weakening, so the library has no switch.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use warpsync::Device;
use warpsync::check::Options;
use warpsync::verify::{self, Settings, Status};
use warpsync_sim::mutation::{Strength, Survey, Weakening};

use super::operations::CALLS;
use super::primitives::{DRIVERS, Driver};
use super::support::options;

/// The primitives, and the shipped operations. The conformance kernels are tests.
const LIBRARY: [&str; 2] = ["kernels/src", "host/shipped/src/ops"];

struct Exercise {
    name: String,
    run: Box<dyn Fn(&Device) -> Status>,
    /// The library must be clean under each of these seeds, so a failure under one of them is the
    /// weakening's doing.
    seeds: Range<u64>,
}

/// The small kernels get many seeds. The conformance cases, which are slow, get few.
fn exercises() -> Vec<Exercise> {
    let each = |drivers: &'static [Driver], kind: &'static str, seeds: u64| {
        drivers.iter().enumerate().map(move |(index, driver)| Exercise {
            name: format!("{kind} {index}"),
            run: Box::new(|device| driver(device).map_or(Status::Failed, |()| Status::Passed)),
            seeds: 0..seeds,
        })
    };
    let cases = verify::cases().map(|case| {
        let settings = Settings::default().grid(2).block(40);
        let run = move |device: &Device| case.run(device, &settings).unwrap().status;
        Exercise { name: case.name().to_owned(), run: Box::new(run), seeds: 0..8 }
    });
    each(DRIVERS, "driver", 256).chain(cases).chain(each(CALLS, "call", 4)).collect()
}

impl Exercise {
    fn statuses(&self, options: Options) -> impl Iterator<Item = Status> {
        let under = move |seed| (self.run)(&Device::simulator_with(options.clone().seed(seed)));
        self.seeds.clone().map(under)
    }
}

/// The path within the library, for a site that is part of a primitive or a shipped operation.
fn in_library(file: &str) -> Option<PathBuf> {
    let file = file.replace('\\', "/");
    let path = LIBRARY.iter().find_map(|folder| file.split_once(folder))?.1;
    let path = Path::new(path.trim_start_matches('/'));
    // These take their callers' sites.
    let left_out = ["arch", "atomic"];
    (!left_out.iter().any(|folder| path.starts_with(folder))).then(|| path.to_owned())
}

/// A warp's barrier that only brings its lanes together again says so at the end of its line.
fn is_for_speed(weakening: &Weakening) -> bool {
    let source =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(weakening.site.file()));
    let is_marked = |line: &str| line.ends_with("// For speed only.");
    source.unwrap().lines().nth(weakening.site.line() as usize - 1).is_some_and(is_marked)
}

/// Each line of the library that names an order or calls a barrier, with the strengths it has.
fn sites_in_source(folder: &Path, found: &mut Vec<(PathBuf, u32, Strength)>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sites_in_source(&path, found);
            continue;
        }
        let Some(file) = in_library(path.to_str().unwrap()) else { continue };
        let source = fs::read_to_string(&path).unwrap();
        let lines: Vec<&str> = source.lines().map(str::trim).collect();
        for (index, line) in lines.iter().enumerate() {
            let code = if line.starts_with("use ") { "" } else { line.split("//").next().unwrap() };
            let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
            // A function that is only a barrier call lends it its caller's site.
            let forwards =
                index > 0 && lines[index - 1].contains("fn ") && lines.get(index + 1) == Some(&"}");
            // The combiner's own `Crew::sync` does not, so its site is in its body.
            let forwards = forwards || (file.starts_with("combiner") && has(&["crew.sync()"]));
            // So does a `sync_expecting` that ends in its group's own `sync`.
            let forwards = forwards || (file.starts_with("group") && has(&["self.sync()"]));
            // A plain barrier that only a GPU has in place of a counting one.
            let forwards = forwards || (file.ends_with("meeting.rs") && has(&["block.sync()"]));
            let barrier = has(&[
                ".sync()",
                "_barrier(",
                "lanes::sync(",
                "block().any(",
                "block().all(",
                "block().count(",
                "|| block.count(",
                "|| self.count(",
            ]);
            let strengths = [
                (has(&["Acquire", "AcqRel", "SeqCst"]), Strength::Acquire),
                (has(&["Release", "AcqRel", "SeqCst"]), Strength::Release),
                (
                    has(&["Relaxed", "arch::load_pair", ".load_pair::", "arch::store_pair"])
                        && !has(&["Block"])
                        && !file.starts_with("view"),
                    Strength::Scope,
                ),
                (barrier && !forwards && !has(&["fn "]), Strength::Barrier),
                (
                    has(&["arch::wait_copies", "arch::wait_stores", "arch::split_attach_copies"]),
                    Strength::Copies,
                ),
                (has(&["arch::proxy_fence"]), Strength::Proxy),
                (has(&["arch::expect_bytes"]), Strength::MoreBytes),
                (has(&["arch::expect_bytes"]), Strength::FewerBytes),
            ];
            let present = strengths.into_iter().filter(|(present, _)| *present);
            found.extend(present.map(|(_, strength)| (file.clone(), index as u32 + 1, strength)));
        }
    }
}

#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn every_weakening_of_the_library_is_caught() {
    let exercises = exercises();

    let mut met: BTreeMap<Weakening, Vec<&Exercise>> = BTreeMap::new();
    for exercise in &exercises {
        let survey = Survey::default();
        for (seed, status) in exercise.statuses(options().survey(&survey)).enumerate() {
            assert_eq!(status, Status::Passed, "{}, seed {seed}", exercise.name);
        }
        let wanted = |w: &Weakening| {
            in_library(w.site.file()).is_some() || w.site.file().ends_with("primitives.rs")
        };
        for weakening in survey.met().into_iter().filter(wanted) {
            met.entry(weakening).or_default().push(exercise);
        }
    }

    let mut sites = Vec::new();
    for folder in LIBRARY {
        sites_in_source(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &mut sites);
    }
    assert!(sites.len() > 30, "the search of the source found only {sites:?}");
    let mut unmet = BTreeSet::new();
    let mut spare: Vec<&Weakening> = met.keys().collect();
    for (file, line, strength) in sites {
        // A call that is spread over lines has its site above its order.
        let same = |w: &&Weakening| {
            in_library(w.site.file()).as_ref() == Some(&file) && w.strength == strength
        };
        match spare
            .iter()
            .rposition(|w| same(w) && (0..5).contains(&line.wrapping_sub(w.site.line())))
        {
            Some(index) => _ = spare.remove(index),
            None => _ = unmet.insert(format!("{}:{line} {strength:?}", file.display())),
        }
    }

    let survives = |(weakening, exercises): &(&Weakening, &Vec<&Exercise>)| {
        let weakened = options().weaken(**weakening);
        let mut statuses = exercises.iter().flat_map(|it| it.statuses(weakened.clone()));
        statuses.all(|status| status != Status::Failed)
    };
    let survivors: Vec<String> = met
        .iter()
        .filter(|(w, _)| !is_for_speed(w))
        .filter(survives)
        .map(|(w, _)| format!("{} {:?}", w.site, w.strength))
        .collect();
    println!("{} weakenings", met.len());
    assert!(
        unmet.is_empty() && survivors.is_empty(),
        "never met: {unmet:#?}\nnot caught: {survivors:#?}"
    );
}
