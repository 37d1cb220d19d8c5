//! A crate's public API as lines, such that a change which breaks a program removes one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use public_api::tokens::Token;
use public_api::{Builder, PublicItem};
use regex_lite::Regex;
use serde_json::Value;

pub type Listing = BTreeSet<String>;

/// The reference of `package`, from the JSON that rustdoc wrote in `folder`.
pub fn reference(folder: &Path, package: &str) -> Listing {
    let own = read(&folder.join(package.replace('-', "_") + ".json"), |_| true);
    with_reexports(own, "warpsync::check", &folder.join("warpsync_sim.json"))
}

/// Puts in place of each `pub use` in `module` the whole item, from the crate that defines it.
pub fn with_reexports(own: Listing, module: &str, defining_json: &Path) -> Listing {
    let prefix = format!("pub use {module}::");
    let (uses, mut lines): (Listing, Listing) =
        own.into_iter().partition(|it| it.starts_with(&prefix));
    if !uses.is_empty() {
        let defining = defining_json.file_stem().unwrap().display();
        let path = Regex::new(&format!(r"\b{defining}(::[a-z_]+)*::([A-Z])")).unwrap();
        let items = read(defining_json, |name| uses.contains(&format!("{prefix}{name}")));
        lines.extend(items.iter().map(|it| path.replace(it, format!("{module}::$2")).into()));
    }
    lines
}

/// The items of modules whose names are `wanted`, with their members.
pub fn read(rustdoc_json: &Path, wanted: impl Fn(&str) -> bool) -> Listing {
    let api = Builder::from_rustdoc_json(rustdoc_json).omit_blanket_impls(true).build().unwrap();
    let json: Value = serde_json::from_slice(&fs::read(rustdoc_json).unwrap()).unwrap();
    // The line of a trait's `impl` stands for its methods.
    let is_implied = |item: &&PublicItem| {
        let inner = |id: u32| &json["index"][id.to_string()]["inner"];
        inner(item.id().0)["function"].is_object()
            && item.parent_id().is_some_and(|parent| inner(parent.0)["impl"]["trait"].is_object())
    };
    let parents: BTreeMap<_, _> = api.items().map(|it| (it.id().0, it.parent_id())).collect();
    let is_wanted = |item: &&PublicItem| {
        let entry = |id: u32| &json["index"][id.to_string()];
        let mut owner = item.id().0;
        while let Some(Some(parent)) = parents.get(&owner)
            && !entry(parent.0)["inner"]["module"].is_object()
        {
            owner = parent.0;
        }
        wanted(entry(owner)["name"].as_str().unwrap_or_default())
    };
    // No program on stable Rust can rely on a trait's absence, on which field has the destructor,
    // or on the other traits here.
    let unusable =
        Regex::new(r"^impl(<.*>)? (!|(Drop|Freeze|Sealed|UnsafeUnpin|StructuralPartialEq) )")
            .unwrap();
    let private_fields = Regex::new(r"^(pub struct .*)\(_(, _)*\)").unwrap();
    let public = api.items().map(|item| item.id().0.into()).collect();
    let mut sealed = BTreeSet::new();
    find_sealed(&json["index"], &json, &public, &mut sealed);

    let items = || api.items().filter(is_wanted);
    let lines = items().filter(|item| !is_implied(item)).map(|item| line(item, &sealed));
    (lines.filter(|line| !unusable.is_match(line)))
        .map(|line| private_fields.replace(&line, "$1").into_owned())
        .map(|line| with_bounds_last(&line).unwrap_or(line))
        .chain(closed_sets(&json, &public, items().map(|item| item.id().0)))
        .collect()
}

/// Whether `bound` is a trait of this crate that no program can name.
fn is_sealed(bound: &Value, json: &Value, public: &BTreeSet<u64>) -> bool {
    let id = &bound["trait_bound"]["trait"]["id"];
    let is_foreign = || json["paths"][id.to_string()]["crate_id"].as_u64() > Some(0);
    id.as_u64().is_some_and(|id| !public.contains(&id)) && !is_foreign()
}

fn find_sealed<'a>(
    at: &'a Value,
    json: &Value,
    public: &BTreeSet<u64>,
    names: &mut BTreeSet<&'a str>,
) {
    if is_sealed(at, json, public) {
        names.extend(at["trait_bound"]["trait"]["path"].as_str().unwrap().rsplit("::").next());
    }
    let members = at.as_object().into_iter().flat_map(|it| it.values());
    for inner in members.chain(at.as_array().into_iter().flatten()) {
        find_sealed(inner, json, public, names);
    }
}

/// The item with its own path in full. Other paths lose their modules, which may be private,
/// and `sealed` traits lose their names.
fn line(item: &PublicItem, sealed: &BTreeSet<&str>) -> String {
    let tokens: Vec<&Token> = item.tokens().collect();
    let is_module = |at: usize| {
        matches!(tokens[at], Token::Identifier(name) if !name.starts_with(char::is_uppercase))
            && tokens.get(at + 1).is_some_and(|next| next.text() == "::")
    };
    let mut in_own_path = tokens.iter().any(|token| token.text() == "pub");
    let (mut line, mut at) = (String::new(), 0);
    while at < tokens.len() {
        in_own_path &= !["(", "<", ":", "="].contains(&tokens[at].text());
        if !in_own_path && is_module(at) {
            at += 2;
        } else {
            let text = tokens[at].text();
            line += if !in_own_path && sealed.contains(text) { "Sealed" } else { text };
            at += 1;
        }
    }
    line
}

/// A generic `impl` with its bounds in one sorted `where` clause, wherever they were written.
fn with_bounds_last(line: &str) -> Option<String> {
    let parts = split_outside_brackets(line.strip_prefix("impl<")?, "> ");
    let rest = &line["impl<".len() + parts[0].len() + "> ".len()..];
    let (subject, clause) = rest.split_once(" where ").unwrap_or((rest, ""));
    let mut parameters = split_outside_brackets(parts[0], ", ");
    let mut bounds = BTreeSet::new();
    for predicate in [parameters.clone(), split_outside_brackets(clause, ", ")].concat() {
        if let Some((name, all)) = predicate.split_once(": ") {
            bounds.extend(
                split_outside_brackets(all, " + ").iter().map(|it| format!("{name}: {it}")),
            );
        }
    }
    parameters.iter_mut().for_each(|it| *it = it.split(':').next().unwrap());
    let clause = if bounds.is_empty() { "" } else { " where " };
    Some(format!(
        "impl<{}> {subject}{clause}{}",
        parameters.join(", "),
        Vec::from_iter(bounds).join(", ")
    ))
}

fn split_outside_brackets<'a>(text: &'a str, mark: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices().filter(|&(at, _)| !text[..at].ends_with('-')) {
        if depth == 0 && at >= start && text[at..].starts_with(mark) {
            parts.push(&text[start..at]);
            start = at + mark.len();
        }
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
    }
    parts.push(&text[start..]);
    parts
}

/// What may not grow: variants and fields that a program can list in full, and what it must write
/// to implement a trait.
fn closed_sets(
    json: &Value,
    public: &BTreeSet<u64>,
    ids: impl Iterator<Item = u32>,
) -> Vec<String> {
    let item = |id: &Value| &json["index"][id.to_string()];
    let list = |ids: &Value| ids.as_array().cloned().unwrap_or_default();
    let members = |it: &Value| {
        let (kind, inner) = it["inner"].as_object()?.iter().next()?;
        if list(&it["attrs"]).contains(&"non_exhaustive".into()) {
            return None;
        }
        let shape = &inner["kind"];
        let named = if kind == "struct" { &shape["plain"] } else { &shape["struct"] };
        let is_required = |id: &Value| {
            let inner = &item(id)["inner"];
            inner["function"]["has_body"] == false
                || inner["assoc_const"].get("value").is_some_and(Value::is_null)
                || inner["assoc_type"].get("type").is_some_and(Value::is_null)
        };
        let ids = match kind.as_str() {
            "enum" if inner["has_stripped_variants"] == false => list(&inner["variants"]),
            "struct" | "variant" if named["has_stripped_fields"] == false => list(&named["fields"]),
            "trait" if !list(&inner["bounds"]).iter().any(|it| is_sealed(it, json, public)) => {
                list(&inner["items"]).into_iter().filter(is_required).collect()
            }
            _ => return None,
        };
        let names: BTreeSet<_> = ids.iter().filter_map(|id| item(id)["name"].as_str()).collect();
        Some(format!("closed {kind} {} {names:?}", it["name"].as_str()?).replace('"', ""))
    };
    ids.filter_map(|id| members(item(&id.into()))).collect()
}
