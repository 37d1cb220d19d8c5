//! Keeps ptxas from counting on lanes to meet where it does not make them wait.
//!
//! Lanes that part at a fork share the warp's *uniform* registers. ptxas takes it that they meet again
//! where the fork's paths join, and from there it uses those registers anew. But other paths may lead to
//! that join too, past a branch on which the whole warp can leave, as it does to panic. Then ptxas may
//! put no wait at the join. The first lanes run on, and overwrite what the others have yet to read.
//!
//! It does so only if the whole warp reaches the fork. So it is made to think that the lanes may part
//! already at the *top*: the last branch that all paths to the join pass.

use std::collections::{BTreeSet, HashSet};

use petgraph::Direction::Incoming;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};
use warpsync_module::ptx::{Edits, Instruction, Statement};

use super::flow::Flow;
use super::paths::{Paths, never_returns};
use super::{hiding, lanes};

/// The places where paths part or join.
type Graph = DiGraphMap<usize, ()>;

/// Where every path begins, and where it ends.
const START: usize = usize::MAX - 1;
const END: usize = usize::MAX;

/// `endless` names the functions that never return.
pub fn secure<'a>(
    body: &[Statement<'a>],
    paths: &Paths,
    is_kernel: bool,
    flow: &Flow<'a, '_>,
    endless: &HashSet<&str>,
    edits: &mut Edits,
) {
    let steps = Steps { body, is_kernel, endless, paths };
    let graph = steps.graph();
    let (before, after) = (simple_fast(&graph, START), simple_fast(Reversed(&graph), END));
    let condition =
        |at| steps.instruction(at).map(|it| it.guard.0.map_or(it.operands[0], |it| it.0));
    let may_agree = |at| !condition(at).is_some_and(|it| lanes::differ(it, flow));
    let mut tops = BTreeSet::new();
    for fork in graph.nodes().filter(|&at| at != END && steps.after(at).len() > 1) {
        // A join that only the fork leads to gets its wait, and so does the head of a loop.
        if let Some(join) = after.immediate_dominator(fork).filter(|&it| it != END)
            && let Some(top) = before.immediate_dominator(join).filter(|&it| it != fork)
            && !tops.contains(&top)
            && !dominates(&after, join, top)
            && !dominates(&before, fork, join)
            && !dominates(&before, join, fork)
            && !(is_kernel && condition(fork).is_some_and(|it| lanes::agree(it, flow)))
            && may_agree(top)
            && ways_out(&graph, top, join).into_iter().any(may_agree)
        {
            tops.insert(top);
        }
    }
    for (at, branch) in tops.into_iter().filter_map(|at| Some((at, steps.instruction(at)?))) {
        edits.insert(body[at].span.start, hiding::agreement(branch));
    }
}

fn dominates(tree: &Dominators<usize>, above: usize, below: usize) -> bool {
    tree.dominators(below).is_some_and(|mut all| all.any(|it| it == above))
}

/// The forks at which a path from `top` can turn away from `join`.
fn ways_out(graph: &Graph, top: usize, join: usize) -> Vec<usize> {
    let (mut between, mut pending) = (HashSet::from([top]), vec![join]);
    while let Some(at) = pending.pop() {
        if between.insert(at) {
            pending.extend(graph.neighbors_directed(at, Incoming));
        }
    }
    let leaves = |&at: &usize| at != join && graph.neighbors(at).any(|to| !between.contains(&to));
    between.iter().copied().filter(leaves).collect()
}

/// The paths of a function as ptxas sees them, from one instruction that does something to the next.
struct Steps<'a, 'b> {
    body: &'b [Statement<'a>],
    is_kernel: bool,
    endless: &'b HashSet<&'b str>,
    paths: &'b Paths,
}

impl<'a, 'b> Steps<'a, 'b> {
    fn instruction(&self, at: usize) -> Option<&'b Instruction<'a>> {
        self.body.get(at)?.instruction()
    }

    /// The first such instruction from here on. Copies and jumps may vanish.
    fn first(&self, mut at: usize) -> usize {
        // Jumps can form a circle.
        for _ in 0..=self.body.len() {
            let always = |it: &Instruction, any: &[&str]| {
                it.guard.0.is_none() && any.contains(&it.operation())
            };
            match (self.instruction(at), self.paths.after(at)) {
                (Some(it), _) if self.is_kernel && always(it, &["ret", "exit"]) => return END,
                (Some(it), _) if !always(it, &["bra", "mov"]) => break,
                (_, &[next, ..]) => at = next,
                (_, []) => return END,
            }
        }
        at
    }

    fn after(&self, at: usize) -> BTreeSet<usize> {
        let is_last = self.instruction(at).is_some_and(|it| never_returns(it, self.endless));
        let places = if at == START { &[0] } else { self.paths.after(at) };
        // Lanes that only leave the kernel do so with no branch, and ptxas goes on without them.
        let next = places.iter().map(|&to| self.first(to)).filter(|&to| to != END && !is_last);
        Some(BTreeSet::from_iter(next)).filter(|it| !it.is_empty()).unwrap_or([END].into())
    }

    fn graph(&self) -> Graph {
        let (mut next, mut ways) = (vec![None; self.body.len()], vec![0; self.body.len()]);
        let mut pending = Vec::from_iter(self.after(START));
        while let Some(at) = pending.pop() {
            if at != END {
                ways[at] += 1;
                if ways[at] == 1 {
                    pending.extend(&*next[at].insert(self.after(at)));
                }
            }
        }
        // Straight runs are left out.
        let only_next = |at: usize| match next.get(at)?.as_ref()? {
            next if next.len() == 1 && ways[at] == 1 => next.first().copied(),
            _ => None,
        };
        let past_run = |at| std::iter::successors(Some(at), |&at| only_next(at)).last();
        let kept = (0..next.len()).filter(|&at| ways[at] > 0 && only_next(at).is_none());
        let mut graph = Graph::new();
        graph.add_node(END);
        for from in kept.chain([START]) {
            graph.extend(self.after(from).into_iter().filter_map(past_run).map(|to| (from, to)));
        }
        // A loop needs its end all the same, and one with none counts as a way out.
        let leaves = |at| self.paths.after(at).iter().any(|&to| self.first(to) == END);
        for is_endless in [false, true] {
            let ending = HashSet::<_>::from_iter(Dfs::new(&graph, END).iter(Reversed(&graph)));
            let stuck = graph.nodes().filter(|at| *at != START && !ending.contains(at));
            let last = Vec::from_iter(stuck.filter(|&at| is_endless || leaves(at)));
            graph.extend(last.into_iter().map(|at| (at, END)));
        }
        graph
    }
}

#[cfg(test)]
mod tests {
    use crate::repairs::assert_inserted;

    /// Takes the `HIDE`s out of a body, and requires that the repair puts them there and nowhere else.
    /// `u` holds for the whole warp or not at all, and `d` for some lanes.
    #[track_caller]
    fn assert_hidden(keyword: &str, body: &str) {
        let ptx = format!(
            ".func stop() .noreturn {{ trap; }} {keyword} f() {{ mov.u32 %r1, %tid.x; \
             ld.u32 %r2, [%r1+4]; setp.eq.u32 d, %r2, 0; ld.param.u32 %r3, [n]; \
             setp.eq.u32 u, %r3, 0; {} }}",
            body.replace("WORK", "add.u32 a, a, 1;")
        );
        assert_inserted(&ptx, "HIDE ", "{ .reg .b32 %own;");
    }

    /// One arm of a branch has this code, which may go `out`. The other goes straight to `join`.
    fn arm(top: &str, code: &str) -> String {
        format!("{top} bra join; {code} join: WORK ret; out: WORK exit;")
    }

    #[test]
    fn the_top_is_hidden_if_a_fork_shares_its_join_and_the_warp_can_leave() {
        for fork in [
            "@d bra join; WORK",
            "@d bra own; WORK own: mov.b32 b, a; bra join;",
            "again: WORK @d bra again;",
            "t: .branchtargets one, two; brx.idx %r2, t; one: WORK bra join; two: WORK",
            "mov.pred p, 0; @d bra set; WORK mov.pred p, 1; set: WORK @p bra join; WORK",
        ] {
            assert_hidden(".entry", &arm("HIDE @u", &format!("@u bra out; @d bra out; {fork}")));
            assert_hidden(".entry", &arm("@d", &format!("@u bra out; {fork}")));
            assert_hidden(".entry", &arm("@u", &format!("@d bra out; {fork}")));
        }
        let table = "t: .branchtargets out, on, join; HIDE brx.idx %r3, t; on: @d";
        assert_hidden(".entry", &arm(table, "WORK"));
    }

    #[test]
    fn nothing_is_hidden_where_ptxas_waits_or_counts_on_nothing() {
        for code in [
            "@u bra out; @d bra own; WORK own: WORK",
            "@u bra out; @d bra join; WORK @d bra out;",
            "@u bra out; @u bra join; WORK",
            "@d bra join; WORK",
            "@u bra out; again: WORK @u bra out; @d bra again; WORK bra again;",
            "@u bra circle; @d bra out; circle: bra circle;",
            "@u bra on; call returns; on: @d bra join; WORK",
        ] {
            assert_hidden(".entry", &arm("@u", code));
        }
    }

    #[test]
    fn a_way_out_may_be_a_call_or_a_loop() {
        for way in ["call stop;", "again: call g; @d bra again; ret;", "again: WORK bra again;"] {
            assert_hidden(
                ".entry",
                &arm("HIDE @u", &format!("@u bra on; {way} on: @d bra join; WORK")),
            );
        }
    }

    #[test]
    fn a_join_may_be_in_a_loop_that_only_the_end_of_the_kernel_ends() {
        let inside = "HIDE @u bra join; @u bra out; @d bra join; WORK join: WORK";
        assert_hidden(".entry", &format!("again: {inside} @u bra again; ret; out: trap;"));
    }

    #[test]
    fn the_end_of_a_kernel_is_no_join_but_a_return_is() {
        let body = "HIDE @u bra end; @u bra out; @d bra end; WORK end: ret; out: WORK trap;";
        assert_hidden(".func", body);
        assert_hidden(".entry", &body.replace("HIDE ", ""));
    }

    #[test]
    fn what_lanes_have_shared_or_rounded_may_be_the_same_in_all() {
        for (step, top) in [
            ("shfl.sync.idx.b32 x, %r2, 0, 31, -1;", "HIDE @u"),
            ("shr.u32 x, %r1, 5;", "HIDE @u"),
            ("and.b32 x, %r1, -32;", "HIDE @u"),
            ("and.b32 x, %r1, 31;", "@u"),
            ("atom.exch.b32 x, [lock], 1;", "@u"),
        ] {
            let code = format!("{step} setp.eq.u32 s, x, 0; @s bra out; @d bra join; WORK");
            assert_hidden(".entry", &arm(top, &code));
        }
    }
}
