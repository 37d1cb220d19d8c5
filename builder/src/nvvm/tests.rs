//! Each rewrite, on a small text in LLVM 7's form.

use super::{Casts, ballots, branches, endless, library, loops, offsets, races, selects};
use crate::Error;

fn mend(module: &str) -> Result<String, Error> {
    super::mend(module, &Casts::default())
}

/// The symbol of a function of `core`.
fn cores(path: &str) -> String {
    format!("@_RNvNtCs1_4core{path}")
}

/// The test by which Rust-CUDA judges a signed product of 128 bits.
const OVERFLOW: &str = "  %1 = icmp slt i64 %top, 0
  %2 = icmp eq i64 %a, 0
  %3 = icmp eq i64 %b, 0
  %4 = and i1 %2, %3
  %5 = icmp eq i64 %a, -1
  %6 = icmp eq i64 %b, -1
  %7 = and i1 %5, %6";

/// A module with one sample of all that the repairs look for, and then `more`.
fn module(more: &str) -> String {
    let function =
        |head: &str, body: &str| format!("define {head} unnamed_addr #1 {{\n{body}\n}}\n");
    let internal =
        |result, path, parameters| format!("internal {result} {}({parameters})", cores(path));
    let wide = "<2 x i64>";
    [
        function("dso_local void @warpsync_samples()", "  %1 = shl i64 %low, 64"),
        function(&internal("void", "9panicking9panic_fmt", "i8*, i8*, { i32, {} }* align 8"), ""),
        function(&internal(wide, "3numo11rotate_left", "<2 x i64>, i32"), ""),
        function(&internal(wide, "3numo12rotate_right7", "<2 x i64> %self, i32 %n"), ""),
        function(&internal("void", "3numn15overflowing_mul", "{ i128, i8 }* sret"), OVERFLOW),
        more.into(),
    ]
    .concat()
}

fn with_body(body: &str) -> String {
    module(&format!("define void @_RNvCs2_5users6kernel() {{\n{body}\n}}\n"))
}

#[track_caller]
fn assert_has(module: &str, parts: &[&str]) {
    let mended = mend(module).unwrap();
    parts.iter().for_each(|part| assert!(mended.contains(part), "`{part}` is not in:\n{mended}"));
}

#[track_caller]
fn assert_kept(body: &str) {
    assert_has(&with_body(body), &[&format!("{{\n{body}\n}}")]);
}

#[test]
fn a_remainder_is_libdevices_and_is_declared_once() {
    let body = "  %3 = frem float %1, 2.0, !dbg !7\n  %4 = frem nnan double %a, %b";
    let module = with_body(body) + "declare float @__nv_fmodf(float, float)\n";
    let single = "  %3 = call float @__nv_fmodf(float %1, float 2.0), !dbg !7\n";
    assert_has(&module, &[single, "  %4 = call double @__nv_fmod(double %a, double %b)\n"]);
    assert_eq!(mend(&module).unwrap().matches("declare float @__nv_fmodf").count(), 1);
}

#[test]
fn a_cast_saturates_at_the_ends_of_its_type() {
    for (cast, float, bits, [low, high], [least, most]) in [
        ("fptoui", "float", 8, [0.0, 256.0], ["0", "255"]),
        ("fptosi", "double", 16, [-32768.0, 32768.0], ["-32768", "32767"]),
        ("fptoui", "float", 128, [0.0, f64::INFINITY], ["0", &u128::MAX.to_string()]),
    ] {
        assert_has(
            &with_body(&format!("  %2 = {cast} {float} %1 to i{bits}")),
            &[
                &format!("  %2 = call i{bits} @warpsync_{cast}_{float}_{bits}({float} %1)"),
                &format!("%is_low = fcmp ole {float} %x, 0x{:016X}", f64::to_bits(low)),
                &format!("%is_high = fcmp oge {float} %x, 0x{:016X}", f64::to_bits(high)),
                &format!("select i1 %is_low, i{bits} {least},"),
                &format!("select i1 %is_high, i{bits} {most},"),
                &format!("select i1 %is_nan, i{bits} 0,"),
            ],
        );
    }
}

#[test]
fn a_count_is_stored_as_32_bits() {
    for (integer, change) in [("i8", "zext"), ("i16", "zext"), ("i64", "trunc")] {
        let count = format!("  %1 = call {integer} @llvm.ctpop.{integer}({integer} %0)");
        let body = format!("{count}\n  store {integer} %1, {integer}* %2, align 4");
        assert_has(&with_body(&body), &[&format!("{change} {integer} %1 to i32"), "store i32 %"]);
    }
    let halves = "  %1 = call i64 @llvm.ctlz.i64(i64 %a, i1 false)\n  %2 = add i64 %1, 64\n  \
                  %3 = zext i64 %2 to i128\n  store i128 %3, i128* %4, align 4";
    assert_has(&with_body(halves), &["trunc i128 %3 to i32"]);
    assert_kept(
        "  %1 = call i32 @llvm.cttz.i32(i32 %0, i1 false)\n  store i32 %1, i32* %2, align 4",
    );
}

#[test]
fn a_half_that_is_shifted_by_64_is_zero() {
    let body = "  %2 = sub i64 64, %1\n  %3 = lshr i64 %low, %2";
    assert_has(&with_body(body), &["icmp ult i64 %2, 64", "  %3 = select i1 "]);
    let constant = "  %1 = or i64 %0, lshr (i64 extractelement (<2 x i64> %c, i32 0), i64 64)";
    assert_has(&with_body(constant), &["  %1 = or i64 %0, 0\n"]);
    assert_kept("  %2 = sub i64 63, %1\n  %3 = shl i64 %low, %2");
}

#[test]
fn only_our_own_assumptions_are_kept() {
    let hint = format!("  call void {}(i1 zeroext %2, i8* %3)", cores("4hint16assert_unchecked"));
    assert_kept(&hint);
    assert!(!mend(&with_body("  call void @llvm.assume(i1 %2)")).unwrap().contains("assume"));
    let ours = with_body(&hint).replace("5users", "16warpsync_kernels");
    assert_has(&ours, &["{\n  call void @llvm.assume(i1 %2)\n}"]);
}

#[test]
fn a_function_of_core_that_is_wrong_calls_ours() {
    assert_has(
        &module(""),
        &[
            "call void @warpsync_panic(i8* %ours.0, i8* %ours.1, { i32, {} }* align 8 %ours.2)",
            "call <2 x i64> @warpsync_rotate_left(<2 x i64> %ours.0, i32 %ours.1)",
            "call <2 x i64> @warpsync_rotate_right(<2 x i64> %self, i32 %n)",
            "call void @warpsync_overflowing_mul({ i128, i8 }* sret %ours.0)",
            "define internal void @warpsync_samples()",
        ],
    );
}

#[test]
fn a_bad_index_has_a_plain_message_and_its_place() {
    let symbol = cores("9panicking18panic_bounds_check");
    let function = format!("define internal void {symbol}(i64, i64, {{ i32 }}* align 8) {{\n}}\n");
    let parts = ["c\"index out of bounds\"", "bitcast { i32 }* %ours.2 to i8*", ", i64 19, "];
    assert_has(&module(&function), &parts);
}

#[test]
fn what_threads_meet_in_is_convergent() {
    let call = |text| format!("  call void asm sideeffect \"{text}\", \"r\"(i32 %1), !srcloc !9");
    let parts =
        ["(i32 %1) convergent, !srcloc", "kernel() convergent {", "unnamed_addr convergent #1"];
    assert_has(&with_body(&call("barrier.sync $0;")), &parts);
    assert_kept(&call("nanosleep.u32 $0;"));
}

#[test]
fn what_cannot_be_mended_is_refused_with_its_function() {
    for (body, operation) in [(OVERFLOW, "`*` of `i128`"), ("  %1 = frem half %a, %b", "frem half")]
    {
        let entry = "define void @sums() {\n  call void @_RNvCs2_5users6kernel()\n}\n";
        let text = mend(&(with_body(body) + entry)).unwrap_err().to_string();
        assert!(text.contains(operation), "{text}");
        assert!(text.ends_with("in users::kernel, for the kernel `sums`"), "{text}");
    }
}

#[test]
fn a_repair_that_no_longer_finds_its_pattern_fails_the_build() {
    for pattern in
        ["panic_fmt", "o11rotate_left", "rotate_right", "15overflowing", "shl i64", "icmp slt"]
    {
        let result = mend(&module("").replace(pattern, "new"));
        assert!(result.is_err(), "{pattern}");
    }
    let unstored = with_body("  %1 = call i8 @llvm.ctpop.i8(i8 %0)\n  ret i8 %1");
    assert!(matches!(mend(&unstored), Err(Error::PatternGone(_))));
    assert!(mend("").unwrap_err().to_string().contains("use warpsync_kernels as _"));
}

#[test]
fn what_libnvvm_lacks_is_defined_and_nothing_else() {
    let overflow = |kind, bits| format!("@llvm.{kind}.with.overflow.i{bits}(i{bits}, i{bits})");
    let [product, sum, known] = [overflow("umul", 8), overflow("sadd", 24), overflow("umul", 16)];
    let module =
        format!("  call {product}\ndeclare x {product}\ndeclare x {sum}\ndeclare x {known}\n");
    let whole = library::complete(&(module + &library::declarations()));
    for part in [
        "  call @\"warpsync.llvm.umul.with.overflow.i8\"(",
        "define internal { i8, i1 } @\"warpsync.llvm.umul.with.overflow.i8\"(",
        "%right = zext i8 %b to i32\n  %whole = mul i32",
        "%right = sext i24 %b to i64\n  %whole = add i64",
        "define internal i8* @warpsync_global_pointer(",
        "define internal i32 @warpsync_shared_address(",
    ] {
        assert!(whole.contains(part), "`{part}` is not in:\n{whole}");
    }
    assert_eq!(whole.matches("declare ").count(), 3, "{whole}");
}

#[test]
fn only_what_a_kernel_with_a_race_can_reach_is_prepared() {
    let function = |(name, body)| format!("define void @{name}() convergent #0 {{\n  {body}\n}}\n");
    let functions = [
        ("kernel", "call void @marked()\n  call void @beside()"),
        ("marked", "call void asm \"// warpsync.races.allow\"()\n  call void @both()"),
        ("beside", "ret void"),
        ("both", "ret void"),
        ("_Rpointed", "ret void"),
        ("other", "call void @both()\n  call void @_Rown(void ()* @_Rpointed)"),
        ("_Rown", "ret void"),
    ];
    let module = functions.map(function).concat() + "attributes #0 = { alwaysinline nounwind }\n";
    let narrowed = races::narrow(&module);
    let is_left = |name: &&str| narrowed.contains(&format!("@{name}() convergent optnone"));
    assert!(functions.map(|it| it.0).into_iter().filter(is_left).eq(["other", "_Rown"]));
    assert!(!narrowed.contains("alwaysinline"));
    assert_eq!(races::widen(&narrowed), module);
}

#[test]
fn only_in_a_kernel_does_libnvvm_work_out_a_pointers_memory() {
    let test = "  %1 = call i1 @llvm.nvvm.isspacep.shared(i8* %0)\n}\n";
    let kernel = format!("define void @kernel() {{\n{test}");
    let whole = library::complete(&format!("define internal void @apart() {{\n{test}{kernel}"));
    assert!(whole.ends_with(&format!("$1;\", \"=b,l\"(i8* %0)\n}}\n{kernel}")), "{whole}");
}

#[test]
fn only_a_loop_with_a_block_barrier_is_kept_rolled() {
    let is_rolled = |before: &str, inside: &str| {
        let module = format!(
            "define void @f() {{\n  {before}\n  br label %2\n; <label>:2:  ; preds = %0\n  {inside}\n  \
             br i1 %1, label %3, label %2, !dbg !4\n; <label>:3:\n  br label %5\n}}"
        );
        let marked = loops::keep_rolled(&module);
        assert_eq!(
            marked.matches("!llvm.loop ").count(),
            marked.matches("!4, !llvm.loop ").count()
        );
        marked.contains("!llvm.loop ")
    };
    for meeting in
        ["call void @llvm.nvvm.barrier.sync(i32 0)", "call void asm \"barrier.sync 1, 64;\"()"]
    {
        assert!(is_rolled("", meeting) && !is_rolled(meeting, ""));
    }
    assert!(!is_rolled("", "call i32 asm \"shfl.sync.up\"()"));
}

#[test]
fn a_function_that_may_be_endless_has_an_effect() {
    let has_effect = |name: &str, code: &str| {
        let header = format!("define {{ i8, i8 }} @{name}(i32) {{\n");
        let rest = format!(
            "  br label %2\n; <label>:2:\n  {code}\n; <label>:3:\n  unreachable\n}}\n\
             declare void @g()\n!0 = !{{void (i32)* @k, !\"kernel\", i32 1}}\n"
        );
        let marked = endless::keep_called(&format!("{header}{rest}"));
        let added = marked.strip_prefix(&header).unwrap().strip_suffix(&rest).unwrap();
        added.contains("asm sideeffect")
    };
    for code in [
        "br i1 %1, label %3, label %2, !dbg !4",
        "switch i32 %0, label %3 [\n    i32 9, label %2\n  ]",
        "%4 = call i32 @f(i32 %0)",
        "tail call void %1()",
    ] {
        assert!(has_effect("f", code) && !has_effect("k", code), "{code}");
    }
    for code in ["br label %3", "%4 = call i32 @llvm.ctpop.i32(i32 %0)", "call i32 asm \"\"()"] {
        assert!(!has_effect("f", code), "{code}");
    }
}

#[test]
fn a_branch_over_a_branch_becomes_one() {
    let pair = |label| format!("\t@%p1 bra \tnear;\n\t.loc 1 2 3\n\tbra.uni \tfar;\n\n{label}:\n");
    assert_eq!(branches::joined(&pair("near")), "\t@!%p1 bra \tfar;\n\t.loc 1 2 3\n\n\nnear:\n");
    assert_eq!(branches::joined(&pair("other")), pair("other"));
}

#[test]
fn one_ballot_in_eight_is_hidden_where_seven_stand_together() {
    let run = |count| "{\nsetp.eq.u32 %p1, a, 1;\nvote.sync.ballot.b32 b, %p1, c;\n}".repeat(count);
    let hidden =
        |ptx: String| ballots::with_a_spare_predicate(&ptx).matches("%p1, a, %one;").count();
    assert_eq!([6, 7, 8, 32].map(|count| hidden(run(count))), [0, 1, 1, 4]);
    assert_eq!(hidden(run(4) + "label:\n" + &run(4)), 0);
}

#[test]
fn a_load_from_one_of_two_arrays_becomes_a_choice_of_two_loads() {
    let module = "  %1 = alloca [8 x i8], align 4
  %2 = alloca [8 x i8], align 4
  %3 = select i1 %c, [8 x i8]* %1, [8 x i8]* %2
  %4 = getelementptr inbounds [8 x i8], [8 x i8]* %3, i64 0, i64 4
  %5 = bitcast i8* %4 to i32*
  %6 = load i32, i32* %5, align 4
";
    let mended = selects::of_values(module).replace('"', "").replace("ours.", "");
    for line in [
        "%second.4 = getelementptr inbounds [8 x i8], [8 x i8]* %2, i64 0, i64 4\n",
        "%first.5 = bitcast i8* %first.4 to i32*\n",
        "%second.6 = load i32, i32* %second.5, align 4\n",
        "%6 = select i1 %c, i32 %first.6, i32 %second.6\n",
    ] {
        assert!(mended.contains(line), "{line}{mended}");
    }
    let elsewhere = module.replace("%2 = alloca", "%2 = call");
    assert_eq!(selects::of_values(&elsewhere), elsewhere);
    assert!(selects::of_values(&module.replace("load", "load volatile")).contains("%6 = load"));
}

#[test]
fn an_offset_moves_to_the_bound_only_where_that_changes_no_answer() {
    let moved = |sum: &str, between: &str, test: &str| {
        let start = format!("  %2 = add {sum}\n{between}  %3 = icmp ");
        let module = offsets::moved_to_bounds(&format!("{start}{test}\n"));
        module.strip_prefix(&start).unwrap().trim_end().to_owned()
    };
    let (sum, test) = ("nuw nsw i64 %1, 1024", "ult i64 %2, 4096");
    assert_eq!(moved(sum, "", test), "ult i64 %1, 3072");
    assert_eq!(moved(sum, "", "ult i64 %2, 1024, !dbg !7"), "ult i64 %1, 0, !dbg !7");
    assert_eq!(moved(sum, "}\ndefine void @next() {\n", test), test);
    for sum in ["i64 %1, 1024", "nsw i64 %1, 1024", "nuw i64 %1, -1024", "nuw i64 %1, %0"] {
        assert_eq!(moved(sum, "", test), test, "{sum}");
    }
    for test in ["slt i64 %2, 4096", "ult i64 %2, 1023", "ult i64 %2, -1", "ult i64 %2, %0"] {
        assert_eq!(moved(sum, "", test), test);
    }
}
