//! Kernels print what `std` prints. Each test runs again in a child, whose output it reads.

use std::process::Command;
use std::{env, thread};

use warpsync::Device;
use warpsync_cases::printing::{print_letters, print_nuls, print_words};
use warpsync_kernels::maths::{bf16, f16};
use warpsync_kernels::{kernel, printing};

use crate::common::devices;
use crate::run;

/// The usual ones, and beside the simulator the PTX interpreter, if it takes this compiler's PTX.
fn all_devices() -> Vec<Device> {
    let is_wanted = !cfg!(feature = "rust-cuda") && devices().iter().any(Device::is_simulator);
    let interpreter = is_wanted.then(Device::interpreter);
    devices().into_iter().chain(interpreter).collect()
}

/// Runs `print` in a child, and gives its lines. In the child it gives `None`.
fn printed(print: impl FnOnce()) -> Option<Vec<String>> {
    const IN_CHILD: &str = "WARPSYNC_TEST_PRINTS";
    const MARK: &str = "\n-- output --\n";
    if env::var_os(IN_CHILD).is_some() {
        print!("{MARK}");
        print();
        print!("{MARK}");
        return None;
    }
    let test = thread::current().name().unwrap().to_owned();
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args(["--exact", &test, "--nocapture"]).env(IN_CHILD, "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    Some(text.split(MARK).nth(1).unwrap().lines().map(String::from).collect())
}

#[test]
fn each_thread_prints_a_whole_line_on_every_device() {
    let mut rng = fastrand::Rng::with_seed(1);
    let usual = [0.0, 0.1, -2.5, 1e21, f64::INFINITY, f64::NAN].map(f64::to_bits);
    let words: Vec<u64> = usual.into_iter().chain((0..6).map(|_| rng.u64(..))).collect();
    let Some(mut lines) = printed(|| {
        for device in all_devices() {
            let buffer = device.upload(&words).unwrap();
            run(device.launch(print_words(&buffer)).grid(2).block(words.len() / 2)).unwrap();
        }
    }) else {
        return;
    };
    let expected = Vec::from_iter(words.iter().enumerate().map(|(index, &word)| {
        let (single, double) = (f32::from_bits(word as u32), f64::from_bits(word));
        let numbers = format!("{word:#x} {} {single} {double:?} {double:.3e}", word as i64);
        format!("{index:03} ééwordéé 100% {numbers}")
    }));
    assert_eq!(lines.len(), words.len() * all_devices().len(), "{lines:#?}");
    for lines in lines.chunks_mut(words.len()) {
        lines.sort();
        assert_eq!(lines, expected);
    }
}

#[test]
fn nuls_escapes_and_half_floats_match_those_of_std_on_every_device() {
    let letters =
        ['\0', '\u{1b}', '"', '\'', '\u{7f}', '\u{a0}', 'é', '\u{301}', '🦀', '\u{10ffff}'];
    let Some(mut lines) = printed(|| {
        for device in all_devices() {
            let codes = device.upload(&letters.map(u32::from)).unwrap();
            run(device.launch(print_letters(&codes)).block(letters.len())).unwrap();
            run(device.launch(print_nuls())).unwrap();
        }
    }) else {
        return;
    };
    let line = |letter: char| {
        let (code, half) = (u32::from(letter), f16::from_bits(letter as u16));
        format!("{code:06x} \0{letter}\0\0 {letter:?} {half:x}")
    };
    let expected = [&[format!("{:\0^41}", "%s")][..], &letters.map(line)].concat();
    assert_eq!(lines.len(), expected.len() * all_devices().len(), "{lines:#?}");
    for lines in lines.chunks_mut(expected.len()) {
        lines.sort();
        assert_eq!(lines, expected);
    }
}

/// Prints a line twice: as a kernel does, and as `std` does.
macro_rules! both {
    ($($format:tt)*) => {{
        printing::println!($($format)*);
        println!($($format)*);
    }};
}

#[kernel]
fn print_random(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..500 {
        let (w, p) = (rng.usize(..24), rng.usize(..20));
        let bits = rng.u64(..) & u64::MAX << rng.u32(..64);
        let short = f64::from(rng.i16(..)) / [1.0, 8.0, 10.0, 1000.0, 1e9, 1e-12][rng.usize(..6)];
        for x in [f64::from_bits(bits), f64::from_bits(bits >> 12), short] {
            both!("{x} {x:?} {x:e} {x:+w$.p$} {x:0w$.p$E} {x:*^w$?} {x:<w$.0}|{x:.p$?}");
        }
        for x in [f32::from_bits((bits >> 32) as u32), f32::from_bits(rng.u32(..)), short as f32] {
            both!("{x} {x:?} {x:e} {x:0w$.p$}");
        }
        let n = rng.i128(..) >> rng.u32(..128);
        both!("{n} {n:+0w$} {n:#w$x} {n:#0w$X} {n:e} {n:.p$e} {:#b} {:o}", n as i8, n as u16);
    }
}

#[kernel]
fn print_forms() {
    both!();
    both!("{{{}}} {0} {name} {:.*} {:1$} %s %d", 7, 2, 0.125, true, name = 'é',);
    both!("{:?} {:?} {:5.2}|{:>5}|{:}>4}", "a\"'\\\n\t", '\'', "éèê", false, 1);
    both!(
        "{:?} {:02x?} {:.1?} {:?}",
        (1, "b", Some(2.0), None::<u8>),
        [10, 200],
        &[0.25][..],
        [0; 0]
    );
    both!("{} {:.2} {:?}", f16::from_f32(0.1), bf16::MAX, f16::NEG_ZERO);
    both!("{:?}", [1e16, 9999999999999998.0, 1e-4, 9.999999999999999e-5, 1e23, f64::MAX, 5e-324]);
    both!("{:?} {:+08} {:+08}", [1e16_f32, 1e-4, f32::MIN_POSITIVE], f32::NAN, f32::INFINITY);
    both!("{:é>1000}", u128::MAX);
    both!("\0{:3}{:9?}", "\0", "\0\u{7}\r\u{85}\u{301}e\u{301}\u{200b}\u{e000}🦀");
    both!("{0:x} {0:#06X} {0:+b} {0:9o} {0:e} {0:+12.1E} {0:8x?} {0:+09.1}", f16::from_f32(-0.1));
    both!("{0:x} {0:#06X} {0:+b} {0:9o} {0:e} {0:+12.1E} {0:8x?} {0:+09.1}", bf16::from_f32(2.7));
    let mut calls = 0;
    let mut call = || {
        calls += 1;
        calls
    };
    printing::print!("{0} {0} ", call());
    printing::println!("{}\n1 1 2", call());
}

#[test]
fn formats_match_those_of_std_on_the_simulator() {
    let Some(lines) = printed(|| {
        let device = Device::simulator();
        device.launch(print_forms()).simulate().unwrap();
        device.launch(print_random(1)).simulate().unwrap();
    }) else {
        return;
    };
    assert_eq!(lines.len(), 2 * (12 + 500 * 7));
    lines.chunks(2).for_each(|pair| assert_eq!(pair[0], pair[1]));
}
