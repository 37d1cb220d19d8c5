//! A launch refuses PTX that was compiled from another program, and names the difference.

mod kernels;

use warpsync::{Device, Error, Ptx};
use warpsync_module::names::IDENTITY;

use crate::{builder, leaked, ptx};

const SOURCE: &str = include_str!("kernels.rs");

/// For each kernel, an edit that bears on it alone, and what its launch must then say.
const EDITS: [(&str, &str, &str); 9] = [
    ("THREADS: usize = 64", "THREADS: usize = 128", "`max_threads` is 64 on the host and 128"),
    ("BLOCKS: usize = 0", "BLOCKS: usize = 2", "`min_blocks` is 0 on the host and 2"),
    ("TILE: usize = 32", "TILE: usize = 31", "length of `_tile` is 32 on the host and 31"),
    ("Word = u32", "Word = f32", "`_word` holds has another type"),
    ("Row = [u32; 2]", "Row = [u32; 3]", "`_rows` holds is 8 on the host and 12"),
    ("count: u32,\n    pub largest", "largest: u32,\n    pub count", "`_bins` holds has another"),
    ("'a, u16>", "'a, i16>", "`inputs` holds has another type"),
    ("_first: u8", "_first: u8, _second: u8", "parameters is 1 on the host and 2"),
    (
        "write(0, 7)",
        "write(0, 8)",
        "`edited` is of another program than the host's: the kernel's source",
    ),
];

/// What each kernel's launch gives, in the order of [`EDITS`].
fn launches(device: &Device, ptx: &Ptx) -> [warpsync::Result<()>; EDITS.len()] {
    let (rows, bins) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
    let (keys, out) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
    let calls = [
        kernels::bounded(),
        kernels::resident(),
        kernels::tiled(),
        kernels::typed(1),
        kernels::sized(&rows),
        kernels::ordered(&bins),
        kernels::nested(kernels::InputsArgs { keys: &keys }),
        kernels::counted(1),
        kernels::edited(&out),
    ];
    // SAFETY: the device is a simulator.
    calls.map(|call| unsafe { device.launch(call).run(ptx) })
}

#[track_caller]
fn all_run(device: &Device, text: String) {
    launches(device, &leaked(text)).into_iter().for_each(Result::unwrap);
}

#[test]
fn each_difference_is_refused_by_name_every_time() {
    let source =
        EDITS.iter().fold(SOURCE.to_owned(), |source, (old, new, _)| source.replace(old, new));
    let text = ptx(&builder("edited", &source));
    let other = leaked(text.clone());
    for _ in 0..2 {
        for (outcome, (.., words)) in
            launches(&Device::interpreter(), &other).into_iter().zip(EDITS)
        {
            let error = outcome.unwrap_err();
            assert!(matches!(error, Error::OtherProgram { .. }), "{error}");
            assert!(error.to_string().contains(words), "{error}");
        }
    }
    // The source's simulator reads no PTX.
    all_run(&Device::simulator(), text);
}

#[test]
fn comments_and_layout_are_no_difference_nor_is_a_missing_mark() {
    let source =
        SOURCE.replace("// Any value.", "/// Seven.\n\n").replace("(0, 7)", "(\n0,\n7,\n)");
    let text = ptx(&builder("commented", &source));
    assert_eq!(text.matches(IDENTITY).count(), EDITS.len());
    all_run(&Device::interpreter(), text.replace(IDENTITY, "//"));
    all_run(&Device::interpreter(), text);
}

#[test]
fn a_feature_on_one_side_is_refused_unless_no_kernel_depends_on_it() {
    // The host's kernels are in a crate of this name too.
    let builder = builder(env!("CARGO_CRATE_NAME"), SOURCE).feature("large");
    for outcome in launches(&Device::interpreter(), &leaked(ptx(&builder))) {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("the crate `built` has `large` only in the PTX"), "{error}");
    }
    all_run(&Device::interpreter(), ptx(&builder.one_sided_feature("large")));
}
