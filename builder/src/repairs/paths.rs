//! The ways through a function, from statement to statement.
//!
//! A place is the index of a statement, or their number for the function's end. Labels are told
//! apart by name alone, so a branch is taken to reach each label of its name.

use std::collections::{BTreeMap, HashMap, HashSet};

use warpsync_module::ptx::{Instruction, Statement, StatementKind};

pub struct Paths {
    next: Vec<Vec<usize>>,
    /// The steps that close a loop, and the places that they go to.
    returns: HashSet<(usize, usize)>,
    heads: HashSet<usize>,
}

impl Paths {
    pub fn new(body: &[Statement]) -> Self {
        let (mut labels, mut tables) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<&str>>::new());
        for (at, statement) in body.iter().enumerate() {
            match &statement.kind {
                StatementKind::Label(name) => labels.entry(*name).or_default().push(at),
                StatementKind::Targets(name, all) => tables.entry(*name).or_default().extend(all),
                _ => {}
            }
        }
        let next = body.iter().enumerate().map(|(at, statement)| {
            let Some(it) = statement.instruction() else { return vec![at + 1] };
            let names = match (it.operation(), it.operands.last()) {
                ("bra", Some(&label)) => vec![label],
                ("brx", Some(table)) => tables.get(table).cloned().unwrap_or_default(),
                ("ret" | "exit" | "trap", _) => vec![],
                _ => return vec![at + 1],
            };
            let targets = names.iter().filter_map(|name| labels.get(name)).flatten().copied();
            targets.chain(it.guard.0.map(|_| at + 1)).collect()
        });
        let next = Vec::from_iter(next.chain([vec![]]));
        let returns = returns(&next);
        Self { heads: returns.iter().map(|&(_, head)| head).collect(), returns, next }
    }

    /// The places that can come straight after this one.
    pub fn after(&self, at: usize) -> &[usize] {
        &self.next[at]
    }

    /// Whether this step goes to the head of a loop from outside it.
    pub fn enters_loop(&self, from: usize, to: usize) -> bool {
        self.heads.contains(&to) && !self.returns.contains(&(from, to))
    }

    /// For each place, whether it is a goal or has a way to one.
    pub fn leading_to(&self, is_goal: impl Fn(usize) -> bool) -> Vec<bool> {
        let (before, mut leads) = (self.before(), vec![false; self.next.len()]);
        let mut pending = Vec::from_iter((0..leads.len()).filter(|&at| is_goal(at)));
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut leads[at], true) {
                pending.extend(&before[at]);
            }
        }
        leads
    }

    /// The head and all places of each loop that has no such place.
    pub fn loops_without(&self, is_such: impl Fn(usize) -> bool) -> Vec<(usize, HashSet<usize>)> {
        let mut ends = BTreeMap::<_, Vec<_>>::new();
        self.returns.iter().for_each(|&(end, head)| ends.entry(head).or_default().push(end));
        let before = self.before();
        let whole = |(head, mut pending): (usize, Vec<usize>)| {
            let mut inside = HashSet::from([head]);
            while let Some(at) = pending.pop() {
                if is_such(at) {
                    return None;
                } else if inside.insert(at) {
                    pending.extend(&before[at]);
                }
            }
            Some((head, inside))
        };
        ends.into_iter().filter_map(whole).collect()
    }

    /// For each place, those that can come straight before it.
    fn before(&self) -> Vec<Vec<usize>> {
        let mut before = vec![Vec::new(); self.next.len()];
        for (from, next) in self.next.iter().enumerate() {
            next.iter().for_each(|&to| before[to].push(from));
        }
        before
    }
}

/// Whether it calls one of the `endless` functions. [`Paths`] go on past it all the same.
pub fn never_returns(instruction: &Instruction, endless: &HashSet<&str>) -> bool {
    instruction.operation() == "call" && instruction.operands.iter().any(|it| endless.contains(it))
}

/// The steps by which a depth-first walk comes back to a place that it has not left.
fn returns(next: &[Vec<usize>]) -> HashSet<(usize, usize)> {
    let (mut is_open, mut returns) = (vec![None; next.len()], HashSet::new());
    let mut walk = vec![(0, next[0].iter())];
    is_open[0] = Some(true);
    while let Some((from, rest)) = walk.last_mut() {
        match rest.next().map(|&to| (to, is_open[to])) {
            Some((to, None)) => {
                is_open[to] = Some(true);
                walk.push((to, next[to].iter()));
            }
            Some((to, Some(true))) => _ = returns.insert((*from, to)),
            Some((_, Some(false))) => {}
            None => {
                is_open[*from] = Some(false);
                walk.pop();
            }
        }
    }
    returns
}
