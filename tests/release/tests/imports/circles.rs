//! The circles among the children of each module, where a child stands for all its descendants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::modules::{self, Module};
use crate::names::{Names, Target};

/// A report of each circle in the crate whose root file is `root`, with the imports that make it.
pub fn find(root: &Path) -> Vec<String> {
    let modules = modules::read(root);
    let names = Names::of(&modules);
    let mut edges = BTreeMap::<(usize, usize), BTreeSet<String>>::new();
    for (user, module) in modules.iter().enumerate() {
        for path in module.mentions.iter().collect::<BTreeSet<_>>() {
            for target in names.resolve(user, path) {
                let Target::ItemOf(owner) = target else { continue };
                let mut pairs =
                    files_down_to(&modules, user).into_iter().zip(files_down_to(&modules, owner));
                if let Some(siblings) = pairs.find(|(one, other)| one != other) {
                    let [from, to] = [user, owner].map(|it| {
                        let file = &modules[it].file;
                        file.strip_prefix(root.parent().unwrap()).unwrap_or(file).display()
                    });
                    let cause = format!("{from} uses {} of {to}", path.last().unwrap());
                    edges.entry(siblings).or_default().insert(cause);
                }
            }
        }
    }

    let reached = |start: usize| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
        while let Some(at) = next.pop() {
            let onward = edges.keys().filter(|(from, _)| *from == at).map(|(_, to)| *to);
            next.extend(onward.filter(|&to| seen.insert(to)));
        }
        seen
    };
    let reach: Vec<_> = (0..modules.len()).map(reached).collect();
    let circle =
        |at: usize| reach[at].iter().copied().filter(|&it| reach[it].contains(&at)).collect();
    let circles: BTreeSet<Vec<usize>> = (0..modules.len()).map(circle).collect();
    let report = |circle: &Vec<usize>| {
        let name = |it: &usize| modules[*it].name.as_str();
        let mut text =
            format!("circle of {}\n", circle.iter().map(name).collect::<Vec<_>>().join(", "));
        for ((from, to), causes) in &edges {
            if circle.contains(from) && circle.contains(to) {
                text += &format!("  {} -> {}\n", name(from), name(to));
                text.extend(causes.iter().map(|cause| format!("    {cause}\n")));
            }
        }
        text
    };
    circles.iter().filter(|circle| !circle.is_empty()).map(report).collect()
}

/// The modules from below the root down to `module`, but for those with no file of their own.
fn files_down_to(modules: &[Module], module: usize) -> Vec<usize> {
    let Some(parent) = modules[module].parent else { return Vec::new() };
    let mut chain = files_down_to(modules, parent);
    chain.extend((modules[module].file != modules[parent].file).then_some(module));
    chain
}
