//! PTX that the interpreter cannot run is refused, with its line, before anything runs.

use std::sync::Arc;

use warpsync::check::{Fault, Options};
use warpsync::{Device, Error, Ptx, ptx};
use warpsync_module::ptx::Units;
use warpsync_sim::interpreter::{Arguments, Instance, Module};
use warpsync_sim::{Buffer, Launch, Memory};

use crate::{line_of, module_of, probe, ptx_of, report_of};

#[test]
fn what_it_lacks_is_named_before_anything_runs() {
    let deep = "{".repeat(100) + &"}".repeat(100);
    for (line, words) in [
        ("tex.1d.v4.s32.s32 {%r1, %r2, %r3, %r4}, [%rd1, {%r5}];", "lacks `tex.1d.v4.s32.s32`"),
        ("add.relu.s32 %r1, %r1, 1;", "lacks `add.relu.s32`"),
        ("wgmma.fence.sync.aligned;", "lacks `wgmma.fence.sync.aligned`"),
        ("mbarrier.inval.b64 [%rd1];", "lacks `mbarrier.inval.b64`"),
        ("bar.red.popc.u32 %r1, 1, 64, %p1;", "`bar.red.popc.u32` with 4 operands"),
        ("mov.u32 %r1, %clock;", "lacks `%clock`"),
        ("call.uni missing;", "`missing` is not defined"),
        ("bra nowhere;", "`nowhere` is no label"),
        ("add.s32 %r9, %r1, 1;", "a register that is declared"),
        ("add.s32 %r1, %r1;", "takes 3 operands"),
        (".local .b8 big[600000];", "at most 524288 bytes"),
        (&deep, "nested more than 64"),
    ] {
        let text = module_of("", &format!("st.b64 [%words], 1;\n{line}\n"));
        let device = Device::simulator();
        let buffer = device.zeroed(1).unwrap();
        let report = report_of(device.launch(probe(&buffer)).interpret(&ptx_of(text.clone())));
        let Fault::CannotRun { reason, .. } = &report.faults[0] else { panic!("{report}") };
        let start = format!("line {} of the PTX", line_of(&text, line));
        assert!(reason.starts_with(&start) && reason.contains(words), "{reason}");
        assert_eq!(buffer.to_vec().unwrap(), [0]);
    }
}

#[test]
fn ptx_from_rust_cuda_is_refused() {
    let device = Device::simulator();
    let words = device.zeroed(1).unwrap();
    let ptx = ptx_of(format!("// Compiled by Rust-CUDA\n{}", module_of("", "")));
    let report = report_of(device.launch(probe(&words)).interpret(&ptx));
    assert!(report.to_string().contains("does not cover what Rust-CUDA compiles"), "{report}");
}

#[test]
fn ptx_of_another_kernel_or_of_none_is_refused() {
    let device = Device::simulator();
    let words = device.zeroed(1).unwrap();
    let launch = device.launch(probe(&words));
    assert!(matches!(launch.interpret(&Ptx::new(&[])), Err(Error::NoPtx { .. })));
    assert!(matches!(launch.interpret(&ptx::OPS), Err(Error::KernelNotFound { .. })));
    let narrow = module_of("", "").replace(".u64 len", ".u32 len");
    assert!(
        report_of(launch.interpret(&ptx_of(narrow)))
            .to_string()
            .contains("[8, 4] bytes, not [8, 8]")
    );
}

/// Whatever is done to a module, it is refused or run, and the host goes on.
#[test]
fn mangled_ptx_is_run_or_refused() {
    const KERNEL: &str = "warpsync_block_sums_f32";
    let rounds = std::env::var("WARPSYNC_FUZZ_FILES").map_or(1500, |count| count.parse().unwrap());
    let whole = ptx::EXPORT.text(80).expect("host/generated/ is stale");
    let text = Units::new(warpsync_module::ptx::Module::parse(whole).unwrap()).text(KERNEL);
    let pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let strays = [
        "-",
        "0 ",
        "99999999999999999999 ",
        "4294967295",
        "{",
        "}",
        "[",
        "\"",
        "/*",
        "é",
        "\0",
        "@",
        "v4.",
        "b8.",
        "f64.",
        "pred ",
        "f16x2.",
    ];
    let (mut rng, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 3]);
    for _ in 0..rounds {
        let mut mangled = pieces.clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..mangled.len());
            mangled[at] = match rng.u32(..4) {
                0 => "",
                1 => rng.choice(strays).unwrap(),
                _ => {
                    let alike = pieces.iter().cycle().skip(rng.usize(..pieces.len()));
                    let end = mangled[at].chars().last();
                    alike
                        .take(pieces.len())
                        .find(|piece| piece.chars().last() == end)
                        .unwrap_or(&"")
                }
            };
        }
        outcomes[run_mangled(&mangled.concat(), KERNEL)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
}

/// 0 if it is refused, 1 if it has a fault, and 2 if it passes.
fn run_mangled(text: &str, kernel: &str) -> usize {
    let Ok(module) = Module::parse(text) else { return 0 };
    let memory = &Memory::zeroed(256, 8).unwrap();
    let buffers = &[Buffer { name: "all", memory, range: 0..256, element_bytes: 4 }];
    let launch = Launch {
        seat: None,
        kernel,
        grid: [1; 3],
        block: [35, 1, 1],
        cluster: 1,
        cooperative: false,
        buffers,
        shared: &[],
    };
    let start = memory.as_ptr().addr();
    let parameters = &[start, 35, start + 252, 1].map(|word| word.to_le_bytes().to_vec());
    let arguments =
        Arguments { parameters, dynamic_shared: 0, shared_symbols: &[], explain_trap: &|| None };
    let options = Options::default().step_limit(20_000);
    match Instance::new(Arc::new(module)).unwrap().run(&launch, &arguments, &options, &mut |_| {}) {
        Ok(_) => 2,
        Err(report) => usize::from(!matches!(report.faults[0], Fault::CannotRun { .. })),
    }
}
