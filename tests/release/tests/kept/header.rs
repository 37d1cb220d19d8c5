//! The released headers, against the PTX and the headers that the command writes today.

use std::collections::BTreeMap;
use std::fs;

use regex_lite::Regex;
use warpsync_kernels::{Mutex, RwLock, SpinLock};

use crate::{assert_nothing_lost, released, stdout_of, warpsync};

/// The PTX and the header.
fn today(target: u32) -> [String; 2] {
    let folder = tempfile::tempdir().unwrap();
    stdout_of(warpsync(&format!("ptx --out . --sm {target}"), folder.path()));
    ["warpsync.ptx", "warpsync.h"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap())
}

fn matches<'a, const N: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; N]> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.extract().1).collect()
}

/// The size of a C declaration such as `unsigned int name`, `float *name` or `void`.
fn c_bytes(declaration: &str) -> usize {
    let has = |word| declaration.split(' ').any(|it| it == word);
    match () {
        () if declaration.contains('*') => 8,
        () if has("long") || has("double") || has("warpsync_ballot_t") => 8,
        () if has("int") || has("float") => 4,
        () if has("void") => 0,
        () => panic!("the size of `{declaration}` is not known"),
    }
}

/// By name: `.func` or `.entry`, and the sizes of the result, if any, and of each parameter.
fn ptx_signatures(ptx: &str) -> BTreeMap<&str, (&str, Vec<usize>)> {
    let heads = matches(r"\.visible (\.func|\.entry)\s+((?:\([^)]*\)\s*)?(\w+)\([^)]*\))", ptx);
    let bytes = |[bits, count]: [&str; 2]| {
        bits.parse::<usize>().unwrap() / 8 * count.trim_matches(['[', ']']).parse().unwrap_or(1)
    };
    let sizes = |head| matches(r"\.param[^,)]*? \.[busf](\d+) [^,)\[]*((?:\[\d+\])?)", head);
    (heads.into_iter())
        .map(|[kind, head, name]| (name, (kind, sizes(head).into_iter().map(bytes).collect())))
        .collect()
}

fn lost(released: &str, [ptx, header]: &[String; 2]) -> Vec<String> {
    // Today's types are printed from the sizes of the Rust types that the PTX was compiled with.
    let declarations = matches(r"(?m)((?:^typedef|^#define|__device__|__global__) .*)", released);
    let changed = declarations.into_iter().filter(|[line]| !header.contains(line));
    let mut gone: Vec<String> = changed.map(|[line]| format!("in the header: {line}")).collect();

    let functions = matches(r"__(device|global)__ (.*?) (warpsync_\w+)\((.*)\)", released);
    assert!(functions.len() > 80, "the record was misread");
    let defined = ptx_signatures(ptx);
    for [space, result, name, parameters] in functions {
        let kind = if space == "global" { ".entry" } else { ".func" };
        let sizes = [result].into_iter().chain(parameters.split(", ")).map(c_bytes);
        let sizes: Vec<usize> = sizes.filter(|&bytes| bytes > 0).collect();
        if defined.get(name) != Some(&(kind, sizes.clone())) {
            gone.push(format!("in the PTX: {kind} {name} with sizes {sizes:?}"));
        }
    }
    gone
}

#[test]
fn the_released_header_serves_for_both_targets() {
    for files in [75, 80].map(today) {
        assert_nothing_lost(&lost(&released("warpsync.h", &files[1]), &files));
    }
}

#[test]
fn a_changed_symbol_signature_or_size_is_noticed() {
    let files = today(75);
    let record = released("warpsync.h", &files[1]);
    let edits = [
        ("warpsync_grid_sync(", "warpsync_grid_wait(", "in the PTX: .func warpsync_grid_sync"),
        (".b32 warpsync_block_any_param_0", ".b64 it", "in the PTX: .func warpsync_block_any"),
        ("long opaque[2]", "long opaque[3]", "in the header: typedef struct warpsync_rwlock_t"),
    ];
    for (old, new, report) in edits {
        let gone = lost(&record, &files.clone().map(|text| text.replace(old, new)));
        assert!(gone.iter().any(|line| line.starts_with(report)), "`{new}` lost {gone:?}");
    }
}

/// What the C++ headers declare outside `detail`, each on a line with its file's name.
fn cpp_declarations(edit: impl Fn(String) -> String) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    stdout_of(warpsync("ptx --out .", folder.path()));
    let detail = Regex::new(r"(?s)namespace detail \{.*?// namespace detail").unwrap();
    let declared = |name| {
        let text = edit(fs::read_to_string(folder.path().join(name)).unwrap());
        let public = detail.replace_all(&text, "");
        let found = matches(r"(?m)^ *((?:namespace|class) \w+|__device__ [^)]*\))", &public);
        Vec::from_iter(found.iter().map(|[line]| format!("{name}: {line}\n")))
    };
    ["warpsync.hpp", "warpsync_inline.hpp"].into_iter().flat_map(declared).collect()
}

fn lost_in_cpp(today: &[String]) -> Vec<String> {
    let record = released("cpp.txt", &cpp_declarations(|text| text).concat());
    record.split_inclusive('\n').map(String::from).filter(|line| !today.contains(line)).collect()
}

#[test]
fn the_cpp_headers_keep_their_guards_and_functions() {
    assert_nothing_lost(&lost_in_cpp(&cpp_declarations(|text| text)));
    for name in ["class shared_lock_guard", "mutex_try_lock("] {
        let gone = lost_in_cpp(&cpp_declarations(|text| text.replace(name, "")));
        assert!(gone.iter().any(|line| line.contains(name)), "without `{name}`: {gone:?}");
    }
}

/// The header promises that kernels in both languages can share these.
#[test]
fn the_rust_locks_keep_their_layout() {
    fn words<T, const N: usize>(lock: T) -> [u64; N] {
        assert_eq!((size_of::<T>(), align_of::<T>()), (N * 8, 8));
        // SAFETY: the sizes agree, and these locks have no padding around a `u64`.
        unsafe { std::mem::transmute_copy(&lock) }
    }
    assert_eq!(words(Mutex::<u64>::new(7_u64)), [0, 7]);
    assert_eq!(words(RwLock::<u64>::new(7_u64)), [0, 0, 7]);
    assert_eq!((size_of::<SpinLock>(), align_of::<SpinLock>()), (4, 4));
}
