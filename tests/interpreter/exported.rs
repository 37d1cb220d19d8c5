//! Every exported device function, called from PTX as a C++ compiler would call it.

use std::collections::BTreeSet;

use warpsync::Device;
use warpsync::ptx::EXPORT;

use crate::{probe_of, ptx_devices, ptx_of, run};

const THREADS: usize = 45;

/// A call of `warpsync_NAME`, with its result in `result`. Registers say their widths by name.
fn call(result: &str, name: &str, arguments: &[&str]) -> String {
    let ty = |register: &str| if register.starts_with("%rd") { "b64" } else { "b32" };
    let mut text = String::from("{");
    for (index, argument) in arguments.iter().enumerate() {
        text +=
            &format!(".param .{0} p{index}; st.param.{0} [p{index}], {argument};", ty(argument));
    }
    let list = Vec::from_iter((0..arguments.len()).map(|index| format!("p{index}"))).join(", ");
    let declared = if name.contains("ballot") {
        ".align 4 .b8 r[8]".into()
    } else {
        format!(".{} r", ty(result))
    };
    text + &match result {
        "" => format!("call warpsync_{name}, ({list}); }}\n"),
        _ if name.contains("ballot") => format!(
            ".param {declared}; call (r), warpsync_{name}, ({list});
            ld.param.b32 %r3, [r]; ld.param.b32 %r4, [r+4]; mov.b64 {result}, {{%r3, %r4}}; }}\n"
        ),
        _ => format!(
            ".param {declared}; call (r), warpsync_{name}, ({list}); ld.param.{} {result}, [r]; }}\n",
            ty(result)
        ),
    }
}

/// The code of a test, whose threads have the word at `%rd0` to themselves, and the words that it
/// must leave. The words after the threads' own are zeroed, and start at `%rd8`.
struct Check {
    body: String,
    blocks: usize,
    expected: Vec<u64>,
}

fn each_gets(body: String, value: impl Fn(usize) -> u64) -> Check {
    Check { body, blocks: 1, expected: (0..THREADS).map(value).collect() }
}

fn collectives() -> Vec<Check> {
    type Fold = fn(&[i64], usize) -> i64;
    let folds: [(&str, Fold); 5] = [
        ("reduce_sum", |all, _| all.iter().sum()),
        ("reduce_min", |all, _| *all.iter().min().unwrap()),
        ("reduce_max", |all, _| *all.iter().max().unwrap()),
        ("inclusive_sum", |all, own| all[..=own].iter().sum()),
        ("exclusive_sum", |all, own| all[..own].iter().sum()),
    ];
    let mut checks = Vec::new();
    for ty in ["i32", "u32", "i64", "u64", "f32", "f64"] {
        let (ptx_type, least) = (ty.replace('i', "s"), if ty.starts_with('u') { 1 } else { -5 });
        let values = Vec::from_iter((0..THREADS as i64).map(|rank| rank * 7 % 23 + least));
        let value = if ty.ends_with("64") { "%rd1" } else { "%r5" };
        let (to, from) = if ty.starts_with('f') { (".rn", ".rzi") } else { ("", "") };
        for (group, width, arguments) in
            [("warp", 32, &[value][..]), ("block", THREADS, &[value, "%rd7"])]
        {
            for (operation, fold) in folds {
                let body = format!(
                    "mul.lo.s32 %r1, %rank, 7; rem.s32 %r1, %r1, 23; add.s32 %r1, %r1, {least};
                    cvt{to}.{ptx_type}.s32 {value}, %r1; {} cvt{from}.s64.{ptx_type} %rd2, {value};
                    st.b64 [%rd0], %rd2;",
                    call(value, &format!("{group}_{operation}_{ty}"), arguments)
                );
                let group = |rank| values.chunks(width).nth(rank / width).unwrap();
                checks.push(each_gets(body, |rank| fold(group(rank), rank % width) as u64));
            }
        }
    }
    checks
}

fn barriers() -> Vec<Check> {
    let vote = |result: &str, name, store| {
        format!("and.b32 %r1, %rank, 1; {} {store}", call(result, name, &["%r1"]))
    };
    let mut checks = Vec::from(
        [("block_all", 0), ("block_any", 1), ("block_count", 22)]
            .map(|(name, all)| each_gets(vote("%r2", name, "st.b32 [%rd0], %r2;"), |_| all)),
    );
    let ballot = vote("%rd1", "warp_indexed_ballot_sync", "st.b64 [%rd0], %rd1;");
    checks.push(each_gets(ballot, |rank| {
        (rank as u64 % 32 / 2) << 32 | if rank < 32 { 16 } else { 6 }
    }));
    // Each writes its word, and then reads that of the first thread of its warp, block or grid.
    for (name, arguments, width, blocks) in [
        ("warp_sync", &[][..], 32, 1),
        ("block_sync", &[], 64, 1),
        ("grid_sync", &["%rd8"], 256, 3),
    ] {
        let sync = call("", name, arguments);
        let body = format!(
            "add.s32 %r1, %rank, 1; st.b32 [%rd0], %r1; {sync} and.b32 %r2, %rank, -{width};
            mad.wide.u32 %rd1, %r2, 8, %words; ld.b32 %r1, [%rd1]; {sync} st.b32 [%rd0], %r1;"
        );
        let expected =
            (0..(blocks * THREADS) as u64).map(|rank| rank / width * width + 1).collect();
        checks.push(Check { body, blocks, expected });
    }
    checks
}

/// Under each lock, threads add 1 to the first word with a plain load and store.
fn locks() -> Vec<Check> {
    let (bump, all) =
        ("ld.b32 %r1, [%words]; add.s32 %r1, %r1, 1; st.b32 [%words], %r1;", 2 * THREADS);
    let on = |name: &str| call("", name, &["%rd8"]);
    let tries = |name: &str| {
        format!(
            "{{ again: {} setp.eq.b32 %p1, %r2, 0; @%p1 bra again; }}",
            call("%r2", name, &["%rd8"])
        )
    };
    let mut bodies = Vec::new();
    for lock in ["mutex", "spinlock", "rwlock"] {
        for take in [on(&format!("{lock}_lock")), tries(&format!("{lock}_try_lock"))] {
            bodies.push((take + bump + &on(&format!("{lock}_unlock")), all));
        }
    }
    let ticket = call("%r2", "mutex_lock_ticket", &["%rd8"]);
    bodies.push((ticket + bump + &call("", "mutex_unlock_ticket", &["%rd8", "%r2"]), all));
    for take in [on("rwlock_lock_shared"), tries("rwlock_try_lock_shared")] {
        let read = take + "ld.b32 %r1, [%words];" + &on("rwlock_unlock_shared");
        bodies.push((read + &on("rwlock_lock") + bump + &on("rwlock_unlock"), all));
    }
    let release = call("", "semaphore_release", &["%rd8", "1"]);
    for take in [on("semaphore_acquire"), tries("semaphore_try_acquire")] {
        let first = format!("setp.ne.b32 %p1, %rank, 0; @%p1 bra later; {release} later:");
        bodies.push((first + &take + bump + &release, all));
    }
    let last =
        format!("mov.u32 %r2, %tid.x; setp.ne.b32 %p1, %r2, 44; @%p1 bra rest; {bump} rest:");
    bodies.push((on("block_mutex_lock") + &last + &on("block_mutex_unlock"), 2));
    let check = |(body, count)| Check { body, blocks: 2, expected: vec![count as u64] };
    bodies.into_iter().map(check).collect()
}

fn passes(device: &Device, image: &str, checks: &[Check]) {
    // One module, in which each test has a branch of its own.
    let mut body = String::from(
        "mad.wide.u32 %rd0, %rank, 8, %words; add.s64 %rd8, %words, 2048; cvta.shared.u64 %rd7, room;
        ld.b32 %r8, [%words+2040];",
    );
    for (index, check) in checks.iter().enumerate() {
        body += &format!(
            "{{ setp.ne.b32 %p8, %r8, {index}; @%p8 bra skip; {} ret; skip: }}\n",
            check.body
        );
    }
    let ptx = ptx_of(format!("{image}\n.shared .align 16 .b8 room[512];\n{}", probe_of(&body)));
    for (index, Check { body, blocks, expected }) in checks.iter().enumerate() {
        let mut words = [0; 260];
        words[255] = index as u64;
        let found = run(device, &ptx, [*blocks, THREADS], &words).expect(body);
        assert_eq!(found[..expected.len()], expected[..], "{body} on {device}");
    }
}

#[test]
fn every_function_does_what_the_header_says() {
    let checks: Vec<Check> = [collectives(), barriers(), locks()].into_iter().flatten().collect();
    let names = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| c != '_' && !c.is_alphanumeric());
        words
            .filter(|word| word.starts_with("warpsync_") && !word.ends_with("_t"))
            .map(Into::into)
            .collect()
    };
    let header = include_str!("../../host/generated/warpsync.h")
        .lines()
        .filter(|line| line.starts_with("__device__"));
    let called: String = checks.iter().map(|check| &*check.body).collect();
    assert_eq!(names(&called), names(&header.collect::<String>()));

    for device in ptx_devices() {
        for target in [75, 80] {
            passes(&device, EXPORT.text(target).expect("host/generated/ is stale"), &checks);
        }
    }
}
