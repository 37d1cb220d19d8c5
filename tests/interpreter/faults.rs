//! What only PTX can get wrong is a report with its line, and never harms the host.

use warpsync::Device;
use warpsync::check::{AddressError, Fault, Options};

use crate::{fault_of, line_of, module_of, ptx_of, report_of, run};

const TILE: &str = ".shared .align 16 .b8 tile[64]; .shared .align 16 .b8 next[64];";

#[test]
fn a_bad_address_is_reported_with_what_is_wrong() {
    use AddressError::*;
    let local = ".local .align 8 .b8 own[16];";
    for (body, expected) in [
        ("st.b32 [%words+512], 1", Wild),
        ("ld.b8 %rs1, [%words+-1]", Wild),
        ("st.b32 [0], 1", Wild),
        ("mov.b64 %rd1, -4; atom.add.u32 %r1, [%rd1], 1", Wild),
        ("st.shared.b32 [next], 1; st.shared.b32 [tile+64], 1", Wild),
        ("st.local.b32 [own+4096], 1", Wild),
        ("ld.param.b32 %r1, [len+8]", Wild),
        ("ld.b32 %r1, [%words+2]", Misaligned),
        ("ld.v4.b32 {%r1, %r2, %r3, %r4}, [%words+8]", Misaligned),
        ("atom.shared.add.u64 %rd1, [tile+4], 1", Misaligned),
        ("st.shared.b32 [%words], 1", WrongSpace),
        ("cvta.shared.u64 %rd1, tile; st.global.b32 [%rd1], 1", WrongSpace),
        ("mov.u64 %rd1, tile; st.b32 [%rd1], 1", WrongSpace),
        ("cvta.to.shared.u64 %rd1, %words; st.shared.b32 [%rd1], 1", WrongSpace),
        ("cvta.local.u64 %rd1, own; atom.global.add.u32 %r1, [%rd1], 1", WrongSpace),
        ("st.param.b32 [len], 1", WrongSpace),
        ("call %words", NoCode),
        ("ways: .branchtargets a, a; a: brx.idx 2, ways", NoCode),
    ] {
        let text =
            module_of(TILE, &format!("{local} setp.ne.u32 %p1, %rank, 0; @%p1 ret;\n{body};"));
        let fault = fault_of(text.clone());
        let Fault::BadAddress { by, error, .. } = &fault else { panic!("{body}: {fault}") };
        assert_eq!((*error, by.source.line), (expected, line_of(&text, body)), "{body}");
        assert_eq!(by.source.file, "<sm_80 PTX>");
    }
    let body = format!("{local} cvta.local.u64 %rd1, own; atom.add.u32 %r1, [%rd1], 1;");
    assert!(matches!(fault_of(module_of("", &body)), Fault::LocalAtomic { .. }));
    assert!(matches!(fault_of(module_of("", "trap;")), Fault::Trap { .. }));
}

#[test]
fn recursion_overflows_the_stack_that_a_gpu_would_have() {
    let descend = |depth: u32, stack: &str| {
        let items = format!(
            ".func down(.param .b32 n) {{ .reg .b32 %n; .reg .pred %p; .local .b8 own[36];
            ld.param.b32 %n, [n]; setp.eq.b32 %p, %n, {depth}; @%p ret; add.s32 %n, %n, 1;
            {{ .param .b32 p; st.param.b32 [p], %n; call down, (p); }} ret; }} {stack}"
        );
        let text = module_of(&items, "{ .param .b32 p; st.param.b32 [p], 0; call down, (p); }");
        run(&Device::interpreter(), &ptx_of(text), [1, 2], &[])
    };
    let roomy = ".global .b8 warpsync_stack[32768];";
    descend(5, "").unwrap();
    descend(250, roomy).unwrap();
    for (depth, stack, bytes) in [(300, "", 1024), (u32::MAX, roomy, 32768)] {
        let fault = report_of(descend(depth, stack)).faults.remove(0);
        assert!(matches!(fault, Fault::StackOverflow { limit, .. } if limit == bytes), "{fault}");
    }
}

#[test]
fn a_frame_holds_the_registers_that_are_live_across_its_call() {
    let each = |line: fn(usize) -> String| String::from_iter((0..32).map(line));
    let loads = each(|n| format!("ld.volatile.b32 %k{n}, [%at]; st.b32 [%at+4], %k{n};"));
    let stores = each(|n| format!("st.volatile.b32 [%at], %k{n};"));
    let call = |at, n| {
        format!(
            "{{ .param .b64 a; .param .b32 b; st.param.b64 [a], {at}; st.param.b32 [b], {n};
            call down, (a, b); }}"
        )
    };
    let items = format!(
        ".global .b8 warpsync_stack[32768];
        .func down(.param .b64 at, .param .b32 n) {{ .reg .b64 %at; .reg .b32 %n, %k<32>; .reg .pred %p;
        ld.param.b64 %at, [at]; ld.param.b32 %n, [n]; setp.eq.b32 %p, %n, 0; @%p ret;
        sub.s32 %n, %n, 1; {loads} {} {stores} ret; }}",
        call("%at", "%n")
    );
    let descend = |depth| {
        run(
            &Device::interpreter(),
            &ptx_of(module_of(&items, &call("%words", depth))),
            [1, 1],
            &[0],
        )
    };
    descend("64").unwrap();
    // The 32 words alone would fill the stack at 256.
    assert!(matches!(report_of(descend("200")).faults[0], Fault::StackOverflow { .. }));
}

#[test]
fn the_stack_that_a_module_asks_for_does_not_limit_a_kernel_without_recursion() {
    let items = ".global .b8 warpsync_stack[1024]; .func roomy() { .local .b8 own[4096]; ret; }";
    run(&Device::interpreter(), &ptx_of(module_of(items, "call roomy;")), [1, 1], &[]).unwrap();
}

/// Threads below `split` run one copy of an instruction, and the rest another.
fn two_copies(split: u32, [first, second]: [&str; 2]) -> String {
    module_of("", &format!("setp.lt.u32 %p1, %rank, {split};\n@%p1 {first};\n@!%p1 {second};"))
}

#[test]
fn copies_of_a_barrier_or_collective_meet_only_where_the_isa_lets_them() {
    let passes = |text| run(&Device::interpreter(), &ptx_of(text), [1, 64], &[]).unwrap();
    passes(two_copies(40, ["barrier.sync 0"; 2]));
    passes(two_copies(32, ["bar.sync 0"; 2]));
    passes(two_copies(40, ["vote.sync.ballot.b32 %r1, %p1, -1"; 2]));
    for (split, pair) in [
        (40, ["bar.sync 0"; 2]),
        (40, ["barrier.sync 0", "barrier.sync.aligned 0"]),
        (32, ["barrier.sync 0", "barrier.sync 1"]),
        (32, ["barrier.sync 0", "barrier.red.or.pred %p2, 0, %p1"]),
    ] {
        let fault = fault_of(two_copies(split, pair));
        assert!(
            matches!(&fault, Fault::DivergentBarrier { sites, .. } if sites.len() == 2),
            "{fault}"
        );
    }
    for pair in [
        ["vote.sync.all.pred %p2, %p1, -1", "vote.sync.any.pred %p2, %p1, -1"],
        ["shfl.sync.up.b32 %r1, %r1, 0, 0, -1", "shfl.sync.idx.b32 %r1, %r1, 0, 31, -1"],
        ["redux.sync.min.u32 %r1, %r1, -1", "redux.sync.min.s32 %r1, %r1, -1"],
        ["match.any.sync.b32 %r1, %r1, -1", "match.any.sync.b64 %r1, %rd1, -1"],
    ] {
        let fault = fault_of(two_copies(40, pair));
        assert!(matches!(fault, Fault::UnlikeCollectives { .. }), "{fault}");
    }
}

#[test]
fn an_undefined_value_is_a_fault_only_when_it_is_used() {
    let sources = ["shfl.sync.idx.b32 %r1, %rank, 20, 31, -1", "ld.shared.b32 %r1, [tile+8]"];
    let spill = "{ .local .b32 own; st.local.b32 [own], %r1; ld.local.b32 %r1, [own]; }";
    let uses = [
        ("add.s32 %r2, %r1, 1; selp.b32 %r2, %r2, 0, 0", false),
        ("shl.b32 %r2, %r1, 8; and.b32 %r2, %r2, 255", false),
        ("setp.gt.u32 %p1, %r1, 3; and.pred %p1, %p1, 0; @%p1 ret", false),
        ("shl.b32 %r3, %r1, 1; setp.eq.b32 %p1, %r3, 5; @%p1 ret", false),
        ("shfl.sync.bfly.b32 %r3, %r1, 1, 31, -1; mov.b32 %r1, 0; mov.b32 %r2, %r1", false),
        ("mul.lo.s32 %r2, %r1, 3", true),
        ("setp.eq.b32 %p1, %r1, 12345; @%p1 ret", true),
        ("shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1", true),
        (
            "cvt.rn.f32.u32 %r3, %r1; setp.gt.f32 %p1, %r3, 0f3f800000; selp.b32 %r2, 1, 2, %p1",
            true,
        ),
        (&format!("{spill} mov.b32 %r2, %r1"), true),
    ];
    for (source, (then, used)) in sources.into_iter().flat_map(|source| uses.map(|it| (source, it)))
    {
        let body =
            format!("{source};\n{then};\nmad.wide.u32 %rd1, %rank, 8, %words; st.b32 [%rd1], %r2;");
        let result =
            run(&Device::interpreter(), &ptx_of(module_of(TILE, &body)), [1, 16], &[0; 16]);
        match used.then(|| report_of(result.clone()).faults.remove(0)) {
            None => _ = result.expect(then),
            Some(Fault::AbsentLane { source_lane: 20, .. }) if source == sources[0] => {}
            Some(Fault::UnwrittenRead { place, .. }) => {
                assert_eq!((&*place.buffer, place.index), ("tile", 8))
            }
            Some(other) => panic!("{then}: {other}"),
        }
    }
}

#[test]
fn a_loop_that_touches_no_memory_ends_in_a_report() {
    assert!(matches!(fault_of(module_of("", "again: bra again;")), Fault::Deadlock { .. }));
    let counting = ptx_of(module_of("", "again: add.s64 %rd1, %rd1, 1; bra again;"));
    let device = Device::interpreter_with(Options::default().step_limit(50_000));
    assert!(matches!(
        report_of(run(&device, &counting, [1, 2], &[])).faults[0],
        Fault::StepLimit { .. }
    ));
}

#[test]
fn a_report_gives_the_rust_line_and_spares_an_allowed_race() {
    let items =
        ".func put(.param .b64 at) { .reg .b64 %a; ld.param.b64 %a, [at]; st.b32 [%a], 1; ret; }";
    let call = "\n.loc 1 42 7\n{ .param .b64 p; st.param.b64 [p], %words; call put, (p); }\n";
    let fault = fault_of(module_of(items, call) + ".file 1 \"src/mine.rs\"\n");
    let Fault::Race { place, second, .. } = &fault else { panic!("{fault}") };
    let source = &second.by.source;
    assert_eq!(
        (&*place.buffer, &*source.file, source.line, source.column),
        ("words", "src/mine.rs", 42, 7)
    );

    let allowed = format!("// warpsync.races.allow{call}// warpsync.races.check\n");
    run(&Device::interpreter(), &ptx_of(module_of(items, &allowed)), [1, 64], &[0]).unwrap();
    assert!(matches!(fault_of(module_of(items, &(allowed + call))), Fault::Race { .. }));
}
