//! Has a kernel look for threads that left its collectives once, at its end, and not in each call.
//!
//! A collective meets its block by calling a function that counts the threads. Here each such call
//! becomes a plain barrier, and the thread counts its calls in a register. When it ends, it leaves that
//! number in its warp's word of shared memory: the *ledger*. A thread that finds another number than its
//! own there has passed a barrier without that warp, and calls the function after all, which panics.
//!
//! If every way through the kernel makes as many calls, nobody can leave early, and there is no ledger.

use std::fmt::Write;

use warpsync_module::names::{DYNAMIC_SHARED, INTERPRETED, MEET, SHARED_ARRAY};
use warpsync_module::ptx::{
    self, Edits, Function, Instruction, ItemKind, Module, Statement, StatementKind,
};

use super::calls::Calls;
use super::flow::Flow;
use super::limits::STATIC_SHARED_BYTES;
use super::paths::Paths;

/// Whom a call needs: how its function's name goes on, the warps whose words show that one of those has
/// left, and whether only thread 0 writes. Comparing neighbours is enough.
const NEEDS: [(&str, &[&str], bool); 4] = [
    ("all", &["%ledger_warp", "%ledger_next"], false),
    ("earlier", &["%ledger_warp", "%ledger_previous"], false),
    ("first_warp", &["0"], false),
    ("first_thread", &["0"], true),
];
const BYTES: u64 = 4 * 32;
/// A kernel has fewer arrays of its own.
const FIRST_ARRAY: usize = 10_000;

const PLACE: &str = "mov.u32 %ledger_rank, %tid.z; mov.u32 %ledger_size, %ntid.y; mov.u32 %ledger_word, %tid.y; \
    mad.lo.u32 %ledger_rank, %ledger_rank, %ledger_size, %ledger_word; \
    mov.u32 %ledger_next, %ntid.x; mov.u32 %ledger_word, %tid.x; \
    mad.lo.u32 %ledger_rank, %ledger_rank, %ledger_next, %ledger_word; shr.u32 %ledger_warp, %ledger_rank, 5;";
/// Lanes that end together have made as many calls, so the lowest speaks for them. It uses
/// read-modify-writes, since compute-sanitizer takes atomic loads and stores for a race.
const ELECT: &str = "activemask.b32 %ledger_word; mov.u32 %ledger_at, %lanemask_lt; \
    and.b32 %ledger_word, %ledger_word, %ledger_at; setp.ne.u32 %ledger_is, %ledger_word, 0; @%ledger_is ret;";
const NEIGHBOURS: &str = "mul.lo.u32 %ledger_size, %ledger_size, %ledger_next; mov.u32 %ledger_word, %ntid.z; \
    mad.lo.u32 %ledger_size, %ledger_size, %ledger_word, 31; shr.u32 %ledger_size, %ledger_size, 5; \
    add.u32 %ledger_next, %ledger_warp, 1; setp.eq.u32 %ledger_is, %ledger_next, %ledger_size; \
    selp.u32 %ledger_next, 0, %ledger_next, %ledger_is; setp.eq.u32 %ledger_is, %ledger_warp, 0; \
    sub.u32 %ledger_previous, %ledger_warp, 1; selp.u32 %ledger_previous, 0, %ledger_previous, %ledger_is;";

pub fn add(ptx: &str) -> ptx::Result<String> {
    let (module, mut edits) = (Module::parse(ptx)?, Edits::default());
    let calls = Calls::new(&module)?;
    for item in &module.items {
        let ItemKind::Function(function @ Function { is_kernel: true, opening: Some(_), .. }) =
            &item.kind
        else {
            continue;
        };
        let (own, reached) = (&calls.functions[function.name], calls.reached_from(function.name));
        let meets = |name: &&str| name.contains(MEET);
        // A barrier that counts cannot meet one that does not.
        let is_shared_with_others =
            reached.iter().any(|name| calls.functions[name].callees.iter().any(meets));
        if own.callees.iter().any(meets) && !is_shared_with_others {
            let arrays = reached
                .iter()
                .map(|name| &calls.functions[name])
                .chain([own])
                .flat_map(|it| &it.shared);
            // A launch may take all the shared memory that the kernel's own arrays leave.
            let used = arrays.map(
                |(&name, &bytes)| if name == DYNAMIC_SHARED { STATIC_SHARED_BYTES } else { bytes },
            );
            let has_room = used.sum::<u64>() + BYTES * NEEDS.len() as u64 <= STATIC_SHARED_BYTES;
            let kernel = Kernel { text: ptx, name: function.name, body: &function.body()? };
            kernel.rewrite(item.start.offset, has_room, &mut edits);
        }
    }
    Ok(edits.print(ptx))
}

struct Kernel<'a, 'b> {
    text: &'a str,
    name: &'a str,
    body: &'b [Statement<'a>],
}

impl<'a> Kernel<'a, '_> {
    fn instruction(&self, at: usize) -> Option<&Instruction<'a>> {
        self.body.get(at)?.instruction()
    }

    fn places(&self, is_wanted: impl Fn(&Instruction) -> bool) -> Vec<usize> {
        (0..self.body.len()).filter(|&at| self.instruction(at).is_some_and(&is_wanted)).collect()
    }

    fn rewrite(&self, start: usize, has_room: bool, edits: &mut Edits) {
        let (paths, ends) = (Paths::new(self.body), self.places(|it| it.operation() == "ret"));
        let [mut opening, mut checks, mut closing, mut failures] = [const { String::new() }; 4];
        for (kind, &(need, warps, is_one_thread)) in NEEDS.iter().enumerate() {
            let function = format!("{MEET}{need}");
            let sites = self.places(|it| {
                it.operation() == "call" && it.operands.iter().any(|it| it.contains(&function))
            });
            let is_even = is_even(&paths, &sites, &ends);
            let is_guarded =
                |&at: &usize| self.instruction(at).is_some_and(|it| it.guard.0.is_some());
            if !is_even && !has_room || sites.iter().any(is_guarded) {
                continue;
            }
            let (calls, last) = (format!("%ledger_calls{kind}"), format!("%ledger_last{kind}"));
            for (number, &at) in sites.iter().enumerate() {
                let span = self.body[at].span.clone();
                let mut call = format!(
                    "@%ledger_is_off {}\n\t@!%ledger_is_off barrier.sync 0;",
                    &self.text[span.clone()]
                );
                if !is_even {
                    _ = write!(call, " add.u32 {calls}, {calls}, 2; mov.u32 {last}, {number};");
                }
                edits.replace(span, call);
                self.zero_result(at, edits);
            }
            if is_even {
                continue;
            }
            let array = format!("{}{SHARED_ARRAY}{}", self.name, FIRST_ARRAY + kind);
            edits.insert(start, format!(".shared .align 4 .b8 {array}[{BYTES}];\n"));
            let point = |warp| {
                format!(
                    "mov.u32 %ledger_at, {array}; mad.lo.u32 %ledger_at, {warp}, 4, %ledger_at;"
                )
            };
            let own = point("%ledger_warp");
            // A count is odd, so 0 says that none of the warp has ended.
            _ = write!(
                opening,
                "\n\tmov.u32 {calls}, 1; mov.u32 {last}, 0; {own} @%ledger_is st.shared.u32 [%ledger_at], 0;"
            );
            for warp in warps {
                _ = write!(
                    checks,
                    "\n\t{} mov.u32 %ledger_word, 0; setp.ne.u32 %ledger_is, {calls}, 1; \
                     @%ledger_is atom.relaxed.cta.shared.or.b32 %ledger_word, [%ledger_at], 0; \
                     setp.ne.u32 %ledger_is, %ledger_word, 0; \
                     setp.ne.and.u32 %ledger_is, %ledger_word, {calls}, %ledger_is; @%ledger_is bra $ledger_left{kind};",
                    point(warp)
                );
            }
            let most = if is_one_thread { 0 } else { u32::MAX };
            _ = write!(
                closing,
                "\n\t{own} setp.le.u32 %ledger_is, %ledger_rank, {most}; @%ledger_is atom.relaxed.cta.shared.exch.b32 %ledger_word, [%ledger_at], {calls};"
            );
            _ = write!(failures, "\n$ledger_left{kind}:{}\n\ttrap;", self.repeated(&sites, &last));
        }
        self.surround(&opening, [&checks, &closing, &failures], &ends, edits);
    }

    /// Where the call at `site` is not made, what it returns is 0.
    fn zero_result(&self, site: usize, edits: &mut Edits) {
        let has_result = self.instruction(site).is_some_and(|it| it.operands[0].starts_with('('));
        let scope = (site..self.body.len())
            .take_while(|&at| has_result && !matches!(self.body[at].kind, StatementKind::Close));
        for (at, load) in scope.filter_map(|at| Some((at, self.instruction(at)?))) {
            if load.opcode.starts_with("ld.param") && load.operands[1].contains("retval") {
                let zeroed = format!(" @!%ledger_is_off mov.b32 {}, 0;", load.operands[0]);
                edits.insert(self.body[at].span.end, zeroed);
            }
        }
    }

    fn surround(
        &self,
        opening: &str,
        [checks, closing, failures]: [&str; 3],
        ends: &[usize],
        edits: &mut Edits,
    ) {
        // The interpreter makes the calls, and so names the one that a thread has left.
        let mut head = format!(
            ".reg .pred %ledger_is_off; mov.pred %ledger_is_off, 0;\n\t{INTERPRETED} mov.pred %ledger_is_off, 1;\n\t"
        );
        if !opening.is_empty() {
            _ = write!(
                head,
                ".reg .pred %ledger_is; .reg .b32 %ledger_calls<4>, %ledger_last<4>, %ledger_rank, %ledger_size, \
                 %ledger_warp, %ledger_next, %ledger_previous, %ledger_at, %ledger_word;\n\t{PLACE}\n\t\
                 and.b32 %ledger_word, %ledger_rank, 31; setp.eq.and.u32 %ledger_is, %ledger_word, 0, !%ledger_is_off;\
                 {opening}\n\t@!%ledger_is_off bar.warp.sync -1;\n\t"
            );
            for (&at, end) in ends.iter().filter_map(|at| Some((at, self.instruction(*at)?))) {
                edits.replace(self.body[at].span.clone(), format!("{}bra $ledger_end;", end.guard));
            }
            let tail = format!(
                "\n$ledger_end:\n\t@%ledger_is_off ret;\n\t{ELECT}\n\t{PLACE}\n\t{NEIGHBOURS}{checks}{closing}\n\tret;{failures}"
            );
            edits.insert(self.body[self.body.len() - 1].span.end, tail);
        }
        edits.insert(self.body[0].span.start, head);
    }

    /// The call at the site whose number is in `last`, once more.
    fn repeated(&self, sites: &[usize], last: &str) -> String {
        let (flow, mut text) = (Flow::new(self.body), String::new());
        for (number, &site) in sites.iter().enumerate() {
            let is_open = |at: &usize| matches!(self.body[*at].kind, StatementKind::Open);
            let has_arguments = self.instruction(site).is_some_and(|it| it.operands.len() > 1);
            let first = (0..site).rfind(is_open).filter(|_| has_arguments).unwrap_or(site);
            let [mut constants, mut arguments] = [const { String::new() }; 2];
            for statement in &self.body[first..site] {
                match &statement.kind {
                    StatementKind::Declared(_) => {}
                    StatementKind::Instruction(it) if it.opcode.starts_with("st.param") => {
                        // Worked out again, the call's place in the source takes no register meanwhile.
                        constants.extend(
                            flow.constant_steps(it.operands[1]).iter().map(|it| it.to_string()),
                        );
                    }
                    _ => continue,
                }
                arguments += &self.text[statement.span.clone()];
            }
            let call = &self.text[self.body[site].span.clone()];
            _ = write!(
                text,
                "\n\tsetp.eq.u32 %ledger_is, {last}, {number}; {constants} {{ {arguments} @%ledger_is {call} }}"
            );
        }
        text
    }
}

/// Whether every way to one of the `ends` passes as many of the `sites`.
fn is_even(paths: &Paths, sites: &[usize], ends: &[usize]) -> bool {
    let leads_to_an_end = paths.leading_to(|at| ends.contains(&at));
    let (mut counts, mut pending) = (vec![None; leads_to_an_end.len()], vec![(0, 0)]);
    while let Some((at, count)) = pending.pop() {
        match counts[at].replace(count) {
            _ if !leads_to_an_end[at] => {}
            Some(other) if other != count => return false,
            Some(_) => {}
            None => {
                let count = count + usize::from(sites.contains(&at));
                pending.extend(paths.after(at).iter().map(|&next| (next, count)));
            }
        }
    }
    let mut at_ends = ends.iter().filter_map(|&at| counts[at]);
    at_ends.next().is_none_or(|first| at_ends.all(|count| count == first))
}

#[cfg(test)]
mod tests {
    const CALL: &str =
        "{ .param .b64 p; st.param.b64 [p], %rd2; call.uni _R17warpsync_meet_all, (p); }";

    /// The plain barriers and the ledgers that a kernel gets.
    fn counts(others: &str, body: &str) -> [usize; 2] {
        let kernel =
            format!(".entry k() {{ mov.b64 %rd1, place; cvta.global.u64 %rd2, %rd1; {body} }}");
        let ptx =
            format!(".func _R17warpsync_meet_all() {{}} {others} {kernel}").replace("CALL", CALL);
        let ptx = super::add(&ptx).unwrap();
        ["barrier.sync", ".b8 k_shared_"].map(|words| ptx.matches(words).count())
    }

    #[test]
    fn a_ledger_is_kept_only_where_a_thread_could_end_after_fewer_calls() {
        assert_eq!(counts("", "CALL CALL ret;"), [2, 0]);
        assert_eq!(counts("", "@p bra fault; CALL ret; fault: trap;"), [1, 0]);
        assert_eq!(counts("", "@p bra other; CALL ret; other: CALL ret;"), [2, 0]);
        assert_eq!(counts("", "@p ret; CALL ret;"), [1, 1]);
        assert_eq!(counts("", "@p bra end; CALL end: ret;"), [1, 1]);
        assert_eq!(counts("", "top: CALL @p bra top; ret;"), [1, 1]);
    }

    #[test]
    fn the_calls_stay_where_there_is_no_room_or_another_function_makes_one() {
        for array in [".shared .b8 a[49000];", ".extern .shared .b8 warpsync_dynamic_shared[];"] {
            let name = array.rsplit([' ', '[']).nth(1).unwrap();
            assert_eq!(counts(array, &format!("mov.u64 %a, {name}; @p ret; CALL ret;")), [0, 0]);
            assert_eq!(counts(array, &format!("mov.u64 %a, {name}; CALL ret;")), [1, 0]);
        }
        assert_eq!(counts(".func f() { CALL }", "CALL call f; ret;"), [0, 0]);
    }
}
