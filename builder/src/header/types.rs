//! Turns a Rust type, as it was written, into C.
//!
//! Only names are known, so an alias or a lock has no C type. The caller checks each size.

use std::fmt::Write;

use warpsync_module::names::FIELDS;
use warpsync_module::ptx::Module;

/// A struct's name may stand for another inside it, by way of an alias.
const DEEPEST: usize = 16;

/// The words of C and C++ that a Rust name could be.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    char8_t char16_t char32_t class co_await co_return co_yield compl concept const const_cast \
    consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum \
    explicit export extern false float for friend goto if inline int linux long mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast \
    requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof union unix unsigned using \
    virtual void volatile wchar_t while xor xor_eq";

#[derive(Clone)]
pub struct CType {
    pub name: String,
    /// What follows the declared name, such as `[4]`.
    pub lengths: String,
    pub bytes: usize,
    pub align: usize,
}

impl CType {
    pub fn new(name: &str, bytes: usize) -> Self {
        Self { name: name.into(), lengths: String::new(), bytes, align: bytes }
    }

    pub fn word() -> Self {
        Self::new("unsigned long long", 8)
    }

    pub fn opaque(bytes: usize) -> Self {
        Self { lengths: format!("[{bytes}]"), bytes, ..Self::new("unsigned char", 1) }
    }

    /// A pointer to an array points to its first element.
    pub fn pointer(element: Option<Self>) -> Self {
        Self::new(&format!("{} *", element.as_ref().map_or("void", |it| &it.name)), 8)
    }
}

/// The members of a C struct.
#[derive(Default)]
pub struct Members {
    pub names: Vec<String>,
    pub text: String,
    bytes: usize,
    align: usize,
}

impl Members {
    /// Gives the name that it got.
    pub fn add(&mut self, name: &str, it: &CType, comment: &str) -> String {
        let mut name = identifier(name);
        while self.names.contains(&name) || KEYWORDS.split(' ').any(|word| word == name) {
            name.push('_');
        }
        let gap = if it.name.ends_with('*') { "" } else { " " };
        let comment = if comment.is_empty() { String::new() } else { format!("  // {comment}") };
        _ = writeln!(self.text, "  {}{gap}{name}{};{comment}", it.name, it.lengths);
        (self.bytes, self.align) =
            (self.bytes.next_multiple_of(it.align) + it.bytes, self.align.max(it.align));
        self.names.push(name.clone());
        name
    }

    pub fn add_view(&mut self, name: &str, element: Option<CType>, comment: &str) {
        self.add(name, &CType::pointer(element), comment);
        self.add(&format!("{name}_len"), &CType::word(), "");
    }
}

pub fn identifier(text: &str) -> String {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    if name.starts_with(|it: char| it.is_ascii_digit()) { format!("_{name}") } else { name }
}

/// The parts of a list, between the separators that no bracket holds.
fn split(list: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |it| {
        depth += i32::from("<[(".contains(it)) - i32::from(">])".contains(it));
        depth == 0 && it == separator
    })
}

/// A type's name without its path, and its arguments without lifetimes.
fn parts(rust: &str) -> (&str, Vec<&str>) {
    let (path, list) =
        rust.strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or((rust, ""));
    let arguments = split(list, ',').filter(|it| !it.is_empty() && !it.starts_with('\''));
    (path.rsplit("::").next().unwrap_or(path), arguments.collect())
}

/// The element type of a view, and whether that may be absent.
fn viewed(rust: &str) -> Option<(&str, bool)> {
    match parts(rust) {
        ("Global" | "View", arguments) => Some((arguments.first()?, false)),
        ("Option", arguments) => Some((viewed(arguments.first()?)?.0, true)),
        _ => None,
    }
}

pub const ABSENT: &str = "For none, the address has every bit set.";

/// The structs of a module, and the C definitions of those that were asked for.
pub struct Types<'a> {
    /// The crate of each, and the words of its mark.
    known: Vec<(&'a str, Vec<&'a str>)>,
    defined: Vec<String>,
    pub definitions: String,
}

impl<'a> Types<'a> {
    pub fn of(module: &Module<'a>) -> Self {
        let marks = module.marks(FIELDS).filter_map(|mark| mark.split_once(' '));
        let mut known =
            Vec::from_iter(marks.map(|(home, rest)| (home, rest.split_whitespace().collect())));
        known.sort();
        known.dedup();
        Self { known, defined: Vec::new(), definitions: String::new() }
    }

    /// For a type that is written in the crate `home`.
    pub fn find(&mut self, home: &str, rust: &str) -> Option<CType> {
        self.within(home, rust, 0)
    }

    fn within(&mut self, home: &str, rust: &str, depth: usize) -> Option<CType> {
        if let Some(array) = rust.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            let [element, len] = Vec::from_iter(split(array, ';'))[..] else { return None };
            let (it, len) = (
                self.within(home, element, depth)?,
                len.parse::<usize>().ok().filter(|&len| len > 0)?,
            );
            return Some(CType {
                lengths: format!("[{len}]{}", it.lengths),
                bytes: it.bytes.checked_mul(len)?,
                ..it
            });
        }
        let (name, arguments) = parts(rust);
        Some(match name {
            "u8" | "bool" => CType::new("unsigned char", 1),
            "i8" => CType::new("signed char", 1),
            "u16" | "f16" | "bf16" => CType::new("unsigned short", 2),
            "i16" => CType::new("short", 2),
            "u32" => CType::new("unsigned int", 4),
            "i32" => CType::new("int", 4),
            "f32" => CType::new("float", 4),
            "u64" | "usize" => CType::word(),
            "i64" | "isize" => CType::new("long long", 8),
            "f64" => CType::new("double", 8),
            _ if depth == DEEPEST => return None,
            "Atomic" => self.within(home, arguments.first()?, depth + 1)?,
            _ => self.define(home, name, &arguments, depth + 1)?,
        })
    }

    fn define(
        &mut self,
        home: &str,
        name: &str,
        arguments: &[&str],
        depth: usize,
    ) -> Option<CType> {
        let mut alike =
            Vec::from_iter(self.known.iter().filter(|(_, words)| parts(words[0]).0 == name));
        if alike.iter().any(|it| it.0 == home) {
            alike.retain(|it| it.0 == home);
        }
        let [(home, words)] = alike[..] else { return None };
        let (home, words, mut members) = (*home, words.clone(), Members::default());
        let generics = parts(words[0]).1;
        let argument =
            |word| generics.iter().zip(arguments).find(|it| *it.0 == word).map_or(word, |it| *it.1);
        for (field, rust) in words[1..].iter().filter_map(|word| word.split_once(':')) {
            let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
            let pieces = rust.split_inclusive(|it| !is_name(it));
            let rust = String::from_iter(pieces.flat_map(|piece| {
                let (word, sign) = piece.split_at(piece.trim_end_matches(|it| !is_name(it)).len());
                [argument(word), sign]
            }));
            match viewed(&rust) {
                Some((element, is_optional)) => {
                    let comment = format!("`{element}`. {}", if is_optional { ABSENT } else { "" });
                    members.add_view(field, self.within(home, element, depth), comment.trim_end());
                }
                None => {
                    _ = members.add(field, &self.within(home, &rust, depth)?, &format!("`{rust}`"))
                }
            }
        }
        let Members { text, bytes: bytes @ 1.., align, .. } = members else { return None };
        let name = identifier(&format!("{home} {name} {}", arguments.join(" ")));
        if !self.defined.contains(&name) {
            _ = writeln!(self.definitions, "\ntypedef struct {name} {{\n{text}}} {name};");
            self.defined.push(name.clone());
        }
        Some(CType { name, lengths: String::new(), bytes: bytes.next_multiple_of(align), align })
    }
}
