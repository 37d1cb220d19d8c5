//! The litmus reader, and through it the outcomes that the memory model allows and forbids.

use warpsync_sim::litmus::{MAX_BYTES, Test, Verdict, Verdict::*};

/// A file with a thread for each `(cta, code)`, in which `;` parts the instructions.
fn file(threads: &[(u32, &str)], formula: &str) -> String {
    let header = threads.iter().enumerate().map(|(n, (cta, _))| format!("P{n}@cta {cta},gpu 0"));
    let mut rows = vec![header.collect::<Vec<_>>().join(" | ")];
    for row in 0..threads.iter().map(|(_, code)| code.split(';').count()).max().unwrap() {
        let cells = threads.iter().map(|(_, code)| code.split(';').nth(row).unwrap_or(""));
        rows.push(cells.collect::<Vec<_>>().join(" | "));
    }
    format!(
        "PTX test\n\"A {{description}}\"\n{{ x=0; y=0; }}\n{} ;\n{formula}\n",
        rows.join(" ;\n")
    )
}

#[track_caller]
fn verdict(threads: &[(u32, &str)], witness: &str) -> Verdict {
    Test::parse(file(threads, &format!("exists ({witness})")).as_bytes()).unwrap().run(2000)
}

/// The verdicts with `F` in the code standing for nothing, and for three fences.
#[track_caller]
fn under_fences(threads: &[(u32, &str)], witness: &str) -> [Verdict; 4] {
    ["", "fence.sc.cta", "fence.acq_rel.gpu", "membar.gl"].map(|fence| {
        let spell = |code: &str| {
            let code = code.replace('F', fence).replace("st ", "st.relaxed.gpu ");
            code.replace("ld ", "ld.relaxed.gpu ")
        };
        let code: Vec<String> = threads.iter().map(|(_, code)| spell(code)).collect();
        let threads: Vec<_> = threads.iter().zip(&code).map(|(t, code)| (t.0, &**code)).collect();
        verdict(&threads, witness)
    })
}

#[test]
fn each_classic_shape_needs_its_fence() {
    let (any_wide_fence, sc_fence) =
        ([Reached, Reached, None, None], [Reached, Reached, Reached, None]);
    let message = [(0, "st x,1; F; st y,1"), (1, "ld r0,y; F; ld r1,x")];
    assert_eq!(under_fences(&message, "1:r0=1 /\\ 1:r1=0"), any_wide_fence);
    let one_block = message.map(|(_, code)| (0, code));
    assert_eq!(under_fences(&one_block, "1:r0=1 /\\ 1:r1=0"), [Reached, None, None, None]);
    let load_buffering = [(0, "ld r0,x; F; st y,1"), (1, "ld r0,y; F; st x,1")];
    assert_eq!(under_fences(&load_buffering, "0:r0=1 /\\ 1:r0=1"), any_wide_fence);
    let store_buffering = [(0, "st x,1; F; ld r0,y"), (1, "st y,1; F; ld r0,x")];
    assert_eq!(under_fences(&store_buffering, "0:r0=0 /\\ 1:r0=0"), sc_fence);
    let crossed_stores = [(0, "st x,1; F; st y,2"), (1, "st y,1; F; st x,2")];
    assert_eq!(under_fences(&crossed_stores, "x=1 /\\ y=1"), sc_fence);
    let readers =
        [(0, "st x,1"), (1, "st y,1"), (2, "ld r0,x; F; ld r1,y"), (3, "ld r0,y; F; ld r1,x")];
    assert_eq!(under_fences(&readers, "2:r0=1 /\\ 2:r1=0 /\\ 3:r0=1 /\\ 3:r1=0"), sc_fence);
}

#[test]
fn coherence_and_dependencies_hold_without_fences() {
    let reader = (2, "ld r0,x; ld r1,x");
    let disagree = "2:r0=1 /\\ 2:r1=2 /\\ 3:r0=2 /\\ 3:r1=1";
    assert_eq!(under_fences(&[(0, "st x,1"), (1, "st x,2"), reader, reader], disagree)[0], None);
    let thin_air = [(0, "ld r0,x; st y,r0"), (1, "ld r0,y; beq r0,0,LC0; st x,1; LC0:")];
    assert_eq!(under_fences(&thin_air, "0:r0=1")[0], None);
}

#[test]
fn an_update_can_precede_a_store_that_ran_earlier_but_never_shares_a_value() {
    let swaps = [(0, "st x,1; F; atom.exch r0,y,2"), (1, "st y,1; F; atom.exch r0,x,2")];
    assert_eq!(under_fences(&swaps, "0:r0=0 /\\ 1:r0=0"), [Reached, Reached, Reached, None]);
    let message =
        [(0, "st x,1; membar.gl; st y,1"), (1, "ld r0,y; beq r0,0,LC0; F; atom.exch r1,x,2; LC0:")];
    assert_eq!(under_fences(&message, "1:r0=1 /\\ 1:r1=0"), [Reached, Reached, None, None]);
    let rivals = [(0, "st x,5"), (1, "atom.add r0,x,1"), (2, "atom.add r0,x,1")];
    assert_eq!(under_fences(&rivals, "1:r0=2:r0")[0], None);
}

#[test]
fn a_release_sequence_runs_through_updates_only() {
    let through = |middle| {
        let sender = "st.weak x,1; st.release.gpu y,1";
        let receiver = "ld.acquire.gpu r0,y; bne r0,2,LC0; ld.weak r1,x; LC0:";
        verdict(&[(0, sender), (1, middle), (2, receiver)], "2:r0=2 /\\ 2:r1=0")
    };
    assert_eq!(through("red.relaxed.gpu.add y,1"), None);
    assert_eq!(through("ld.relaxed.gpu r0,y; add r0,r0,1; st.relaxed.gpu y,r0"), Race);
}

#[test]
fn a_reduction_is_no_read() {
    let after = |update: &str| {
        let sender = "st.relaxed.gpu x,1; st.release.gpu y,1";
        let receiver = format!("{update} y,1; fence.acq_rel.gpu; ld.relaxed.gpu r1,x");
        verdict(&[(0, sender), (1, &receiver)], "y=2 /\\ 1:r1=0")
    };
    assert_eq!(after("atom.relaxed.gpu.add r0,"), None);
    assert_eq!(after("red.relaxed.gpu.add"), Reached);
    assert_eq!(after("red.acq_rel.gpu.add"), Reached);

    // It still releases, and a load of what it wrote still acquires what came before.
    let sender = (0, "st.relaxed.gpu x,1; red.release.gpu.add y,1");
    let receiver = (1, "red.relaxed.gpu.add y,1; ld.acquire.gpu r0,y; ld.relaxed.gpu r1,x");
    assert_eq!(verdict(&[sender, receiver], "1:r0=2 /\\ 1:r1=0"), None);
}

#[test]
fn barriers_order_the_threads_of_one_block_that_name_them() {
    let with = |cta, id| {
        let receiver = format!("bar.cta.sync {id}; ld.weak r0,x");
        verdict(&[(0, "st.weak x,1; bar.cta.sync 0"), (cta, &receiver), (0, "")], "1:r0=0")
    };
    assert_eq!([with(0, 0), with(0, 1), with(1, 0)], [None, Reached, Reached]);
    let crossed = [(0, "bar.sync 0; bar.sync 1"), (0, "bar.sync 1; bar.sync 0")];
    assert_eq!(verdict(&crossed, "x=0"), Unfinished);
}

#[test]
fn an_arrival_releases_and_does_not_wait() {
    let with = |sender: &str, receiver: &str| {
        let sender = format!("st.weak x,1; bar.cta.{sender} 0");
        verdict(&[(0, &sender), (0, &format!("bar.cta.{receiver} 0; ld.weak r0,x"))], "1:r0=0")
    };
    assert_eq!([with("arrive", "sync"), with("sync", "arrive")], [None, Reached]);
}

#[test]
fn barriers_meet_by_the_value_of_an_operand_and_open_at_a_quorum() {
    let with = |operands: &str| {
        let (sender, idle) =
            (format!("st.weak x,1; bar.sync {operands}"), format!("bar.sync {operands}"));
        let receiver = format!("mov r1,5; bar.sync {}; ld.weak r0,x", operands.replace('5', "r1"));
        verdict(&[(0, &sender), (0, &receiver), (0, &idle)], "1:r0=0")
    };
    assert_eq!(["1,5", "1,5,3", "1,5,2", "1,5,4"].map(with), [None, None, Reached, Unfinished]);
    let apart = [(0, "st.weak x,1; bar.sync 1,5"), (0, "bar.sync 1,6; ld.weak r0,x")];
    assert_eq!(verdict(&apart, "1:r0=0"), Race);
}

#[test]
fn arithmetic_branches_and_formulas() {
    let sum = "ld r0,4; LC0: add r1,r1,r0; sub r0,r0,1; bgt r0,0,LC0; mul r1,r1,-3; div r1,r1,2";
    assert_eq!(verdict(&[(0, sum)], "P0:r1 == -15"), Reached);
    let updates = "atom.relaxed.gpu.exch r0,x,12; red.release.sys.and x,6; red.relaxed.cta.or x,1;\
        atom.acquire.gpu.xor r1,x,3; atom.acq_rel.gpu.cas r2,x,5,9; atom.acq_rel.gpu.cas r3,x,6,8;\
        red.relaxed.gpu.max y,4; red.relaxed.gpu.min y,2; red.relaxed.gpu.dec y,9; red.relaxed.gpu.inc y,9";
    assert_eq!(verdict(&[(0, updates)], "0:r1=5 /\\ 0:r2=6 /\\ x=8 /\\ y=2"), Reached);
    assert_eq!(verdict(&[(0, "LC0: goto LC0")], "x=0"), Unfinished);
    assert_eq!(verdict(&[(0, "ld.weak r0,z"), (1, "ld.weak r0,z")], "0:r0=0"), Reached);
    let ask =
        |formula| Test::parse(file(&[(0, "st.weak x,2")], formula).as_bytes()).unwrap().run(4);
    assert_eq!(ask("exists x=2 \\/ x=1 /\\ y=1"), Reached);
    assert_eq!(ask("~exists (~(x<=1) /\\ not y>0)"), Reached);
    assert_eq!(ask("forall (x != 2)"), Reached);
    assert_eq!(ask("forall (x >= 2)"), None);
    assert_eq!(ask("locations [x; y;] filter (y=1) exists (x=2)"), None);
}

fn sample() -> String {
    let waiter = "LC0:; ld.acquire.gpu r0, y; beq r0, 0, LC0; atom.relaxed.sys.cas r1, x, 1, 2";
    file(
        &[(0, "st.weak x, 1; fence.sc.gpu; st.relaxed.gpu y, 1"), (1, waiter)],
        "exists (x == 2 /\\ P1:r1 == 1)",
    )
}

#[test]
fn encodings_line_ends_and_spacing_change_nothing() {
    let text = sample();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', " // comment\n\n (* another *) "),
        format!("\u{feff}\n  {}", text.trim_end()),
        text.replace(' ', "\t\u{a0}"),
        text.replace(", ", ",").replace(" | ", "|").replace('.', " . "),
    ];
    let parsed = |bytes: &[u8]| format!("{:?}", Test::parse(bytes).unwrap());
    for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(parsed(&variant), parsed(text.as_bytes()));
    }
}

#[test]
fn a_bad_file_gets_its_line_and_the_cause() {
    let deep = format!("{}x == 2", "(".repeat(5000));
    let cases = [
        ("PTX", "X86", 1, "`PTX`"),
        ("x=0;", "x=&y;", 3, "address"),
        ("x=0;", "x @ texture aliases y;", 3, "proxies"),
        ("x=0;", "x=99999999999999999999;", 3, "64 bits"),
        ("1,gpu 0", "1,gpu 1", 4, "more than one GPU"),
        ("P1@", "P0@", 4, "twice"),
        ("P1@", "P32@", 4, "at most 32"),
        ("st.weak x, 1", "sust.weak x, 1", 5, "unsupported instruction `sust.weak`"),
        ("st.weak x, 1", "st.acquire.gpu x, 1", 5, "unsupported instruction"),
        ("st.weak x, 1 |", "", 5, "a cell for each"),
        ("st.weak x, 1", "st.weak x 1", 5, "expected `,`"),
        ("fence.sc.gpu", "fence.proxy.alias", 6, "unsupported instruction"),
        ("fence.sc.gpu", "bar.cta.red 0", 6, "unsupported instruction"),
        ("fence.sc.gpu", "\u{1b}[2J", 6, "found `\\u{1b}`"),
        ("0, LC0", "0, LC9", 7, "no such label"),
        ("P1:r1", "P2:r1", 9, "no thread P2"),
        ("P1:r1", "P1:r7", 9, "nothing sets P1's register `r7`"),
        ("P1:r1", "P0:r1", 9, "nothing sets P0's register `r1`"),
        ("exists", "locations [1:r2] exists", 9, "register `r2`"),
        ("beq r0", "beq r9", 7, "nothing sets P1's register `r9`"),
        ("r0, y", "r0, yy", 6, "nothing else declares, writes or reads the location `yy`"),
        ("x=0;", "x=0; P4:r0=1;", 3, "no thread P4"),
        ("x == 2", "z == 2", 9, "no location `z`"),
        ("x == 2", &deep, 9, "nests deeper"),
        ("== 1)", "== 1", 9, "the file ends"),
    ];
    for (good, bad, line, cause) in cases {
        let error = Test::parse(sample().replacen(good, bad, 1).as_bytes()).unwrap_err();
        assert!(error.line == line && error.message.contains(cause), "{bad:.40}: {error}");
    }
    let padded = |bytes| format!("{}{}", sample(), " ".repeat(bytes - sample().len()));
    assert!(Test::parse(padded(MAX_BYTES).as_bytes()).is_ok());
    assert!(Test::parse(padded(MAX_BYTES + 1).as_bytes()).unwrap_err().message.contains("limit"));
}

#[test]
fn mangled_files_are_run_or_refused() {
    let (mut rng, original) = (fastrand::Rng::with_seed(1), sample().into_bytes());
    let rounds = std::env::var("WARPSYNC_FUZZ_FILES").map_or(20_000, |n| n.parse().unwrap());
    let mut ran = 0;
    for _ in 0..rounds {
        let mut bytes = original.clone();
        for _ in 0..rng.u32(1..4) {
            let (at, from) = (rng.usize(..bytes.len()), rng.usize(..original.len() - 12));
            let end = (at + rng.usize(..6)).min(bytes.len());
            let piece = match rng.u32(..3) {
                0 => vec![rng.u8(..)],
                1 => vec![b"0129-|;:(\"*/ \n"[rng.usize(..14)]],
                _ => original[from..from + rng.usize(..12)].to_vec(),
            };
            bytes.splice(at..end, piece);
        }
        match Test::parse(&bytes) {
            Ok(test) => ran += u32::from(test.run(1) != Unfinished),
            Err(error) => assert!((1..20).contains(&error.line), "{error}"),
        }
    }
    assert!(ran > rounds / 100);
}

#[test]
fn cluster_scope_reaches_the_blocks_of_one_cluster() {
    let stale = |places: [&str; 2], scope: &str| {
        let [store, load] = [format!("st.release.{scope} y,1"), format!("ld.acquire.{scope} r0,y")];
        let threads = [
            (0, &*format!("st.relaxed.gpu x,1; {store}")),
            (1, &format!("{load}; ld.relaxed.gpu r1,x")),
        ];
        let text = file(&threads, "exists (1:r0=1 /\\ 1:r1=0)");
        let text = text.replace("P0@cta 0", &format!("P0@{}", places[0]));
        let text = text.replace("P1@cta 1", &format!("P1@{}", places[1]));
        Test::parse(text.as_bytes()).unwrap().run(2000)
    };
    let together = ["cta 0,cluster 0", "cta 1,cluster 0"];
    assert_eq!([stale(together, "cta"), stale(together, "cluster")], [Reached, None]);
    for apart in [["cta 0,cluster 0", "cta 0,cluster 1"], ["cta 0", "cta 1"]] {
        assert_eq!([stale(apart, "cluster"), stale(apart, "gpu")], [Reached, None]);
    }
}
