//! `count` itself fails if the device and the CPU disagree; these pin down what both must say.

use std::cmp::Reverse;

use warpsync::Device;
use warpsync::check::Options;
use warpsync_example_kernels::top::find_top;
use warpsync_example_kernels::word_table::count_words;
use warpsync_examples::complaint;
use warpsync_examples::word_count::{MAX_TOP, Words, count, decode};

use crate::devices;

fn assert_counts(file: &[u8], expected: &[(&str, u32)]) {
    let words = Words::split(&decode(file).unwrap()).unwrap();
    for device in devices(2) {
        let tally = count(&device, &words, None).unwrap();
        assert_eq!((tally.distinct, &tally.top[..]), (expected.len(), expected), "on {device}");
    }
}

fn refusal(file: &[u8]) -> String {
    decode(file).unwrap_err().to_string()
}

#[test]
fn marks_and_line_endings_change_nothing() {
    let text = "To be, or not\r\nto be:\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    for file in [
        text.into(),
        text.replace('\r', "").into(),
        format!("\u{feff}{text}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_counts(&file, &[("to", 2), ("be", 2), ("or", 1), ("not", 1)]);
    }
}

#[test]
fn spellings_of_one_word_are_counted_together() {
    assert_counts(
        "Café CAFE\u{301} don’t\u{a0}don't café".as_bytes(),
        &[("café", 3), ("don't", 2)],
    );
}

#[test]
fn no_kind_of_apostrophe_or_invisible_mark_makes_another_word() {
    let marks = "'’‘‛ʼʻʹ`´′＇ꞌ՚".chars();
    let text: String = marks.map(|mark| format!("{mark}don{mark}t{mark} ")).collect();
    assert_counts(text.as_bytes(), &[("don't", 13)]);
    assert_counts("hy\u{ad}phen hyphen\u{200e} hyphen\u{feff}".as_bytes(), &[("hyphen", 3)]);
}

#[test]
fn a_file_without_words_counts_none() {
    assert_counts(b"", &[]);
    assert_counts(b"\xef\xbb\xbf ... \n", &[]);
}

#[test]
fn other_encodings_are_refused_with_the_cause() {
    assert!(refusal(b"tea\ncaf\xe9\n").starts_with("line 2 is not UTF-8 text"));
    assert!(refusal(b"t\0e\0a\0").starts_with("line 1 is not UTF-8 text (a zero byte)"));
    assert!(refusal(b"\xff\xfet").starts_with("line 1 is not UTF-16LE text"));
    assert!(refusal(b"\xfe\xff\0\n\xd8\0\0t").starts_with("line 2 is not UTF-16BE text"));
}

#[test]
fn long_words_that_differ_only_at_the_end_stay_apart_in_a_crowded_table() {
    let stem = "x".repeat(20_000);
    let text = format!("{stem}a {stem}b {stem}a {stem} xxxxxxxx xxxxxxx xxxxxxxx");
    let words = Words::split(&text).unwrap();
    for device in devices(2) {
        let top = count(&device, &words, Some(5)).unwrap().top;
        let lengths: Vec<_> = top.iter().map(|(word, count)| (word.len(), *count)).collect();
        assert_eq!(lengths, [(20_001, 2), (8, 2), (20_001, 1), (20_000, 1), (7, 1)]);
    }
}

#[test]
fn long_words_with_one_hash_stay_apart() {
    // The two have one FNV-1a hash.
    assert_counts(b"declinate macallums declinate", &[("declinate", 2), ("macallums", 1)]);
}

#[test]
fn a_full_table_says_how_to_get_a_larger_one() {
    let words = Words::split("a b c d e f g h i j k l m n o p q a").unwrap();
    for device in devices(2) {
        assert_eq!(count(&device, &words, Some(17)).unwrap().distinct, 17);
        let error = count(&device, &words, Some(16)).unwrap_err().to_string();
        assert_eq!(error, "the table of 16 buckets is full: pass a larger `--buckets`, such as 36");
    }
}

#[test]
fn a_report_of_the_checker_is_printed_with_one_prefix() {
    let (device, words) =
        (Device::simulator_with(Options::default().step_limit(1)), Words::split("a a"));
    let text = complaint(&count(&device, &words.unwrap(), Some(9)).unwrap_err());
    assert!(text.starts_with("error: cannot count 2 words with `--buckets 9`: "), "{text}");
    assert_eq!(text.matches("error:").count(), 1, "{text}");
}

#[test]
fn skewed_text_is_counted_under_every_schedule() {
    // Word n occurs 200 / n times, rounded down.
    let mut text: Vec<_> = (1..=200).flat_map(|n| vec![format!("word{n}"); 200 / n]).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut text);
    let words = Words::split(&text.join(" ")).unwrap();
    for device in devices(5) {
        let tally = count(&device, &words, Some(256)).unwrap();
        assert_eq!((tally.distinct, tally.top.len()), (200, MAX_TOP));
        assert_eq!(tally.top[..3], [("word1", 200), ("word2", 100), ("word3", 66)]);
    }
}

#[test]
fn a_thread_that_holds_several_of_the_top_words_offers_them_all() {
    // Word n is one byte, and occurs 1 + n % 7 times.
    let bytes: Vec<u8> = (1..128).flat_map(|n| vec![n; 1 + usize::from(n % 7)]).collect();
    let starts: Vec<u32> = (0..=bytes.len() as u32).collect();
    let mut expected: Vec<_> = (1..128).map(|n| (n, 1 + u32::from(n % 7))).collect();
    expected.sort_by_key(|&(_, count)| Reverse(count));

    let device = Device::simulator();
    let (text, starts) = (device.upload(&bytes).unwrap(), device.upload(&starts).unwrap());
    let (table, full) = (device.zeroed(bytes.len()).unwrap(), device.zeroed(1).unwrap());
    let owners = device.hash_map(150).unwrap();
    let counting = device.launch(count_words(&text, &starts, &owners, &table, &full));
    counting.grid(bytes.len().div_ceil(64)).block(64).simulate().unwrap();
    for blocks in [1, 3] {
        let top = device.zeroed(1).unwrap();
        device.launch(find_top(&table, &top)).grid(blocks).simulate().unwrap();
        let entries = top.read(0).unwrap().into_inner().entries;
        let found = entries.map(|entry| (bytes[entry.first as usize], entry.count));
        assert_eq!(found, expected[..MAX_TOP], "{blocks} blocks");
    }
}

#[test]
fn a_terminals_colour_codes_are_no_part_of_a_word() {
    let words = Words::split("\x1b[1;31merror\x1b[0m: 2 fi\x1b[Kles").unwrap();
    let all: Vec<&str> = (0..words.count()).map(|number| words.get(number)).collect();
    assert_eq!(all, ["error", "2", "files"]);
}
