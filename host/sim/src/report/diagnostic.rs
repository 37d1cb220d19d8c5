//! Lays a message out the way rustc does.

use super::Source;
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use std::fmt;
use std::iter::{once, repeat};
use std::ops::Range;

/// A line of source is cut short past this many columns, its label included.
const WIDTH: usize = 400;

#[derive(Default)]
pub struct Diagnostic {
    title: String,
    labels: Vec<(Source, String)>,
    notes: Vec<(Level<'static>, String)>,
}

impl Diagnostic {
    pub fn new(title: impl Into<String>) -> Diagnostic {
        Diagnostic { title: title.into(), ..Diagnostic::default() }
    }

    pub fn label(mut self, source: &Source, text: impl Into<String>) -> Diagnostic {
        self.labels.push((source.clone(), text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Diagnostic {
        self.notes.push((Level::NOTE, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.notes.push((Level::HELP, text.into()));
        self
    }
}

/// `text` with nothing left in it that could drive a terminal, start a line or turn one around.
/// The renderer itself passes paths, labels and notes through as they are.
pub fn printable(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        if c.is_control() { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    annotate_snippets::normalize_untrusted_str(&safe)
}

/// The text of a line and the bytes of the word that `source` points at, if its file can be found
/// and has such a place. The compiler's paths start at the workspace root, which is the working
/// directory or above it.
fn quote(source: &Source) -> Option<(String, Range<usize>)> {
    let here = std::env::current_dir().ok()?;
    let mut paths = here.ancestors().map(|root| root.join(&source.file));
    let text = std::fs::read_to_string(paths.find(|path| path.is_file())?).ok()?;
    let line = text.lines().nth(source.line.checked_sub(1)? as usize)?.replace('\t', " ");
    let start = match source.column.checked_sub(1) {
        Some(column) => line.char_indices().nth(column as usize)?.0,
        None => line.find(|c| c != ' ')?,
    };
    let (before, rest) = (printable(&line[..start]), printable(&line[start..]));
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let span = before.len()..before.len() + word;
    Some((before + &rest, span))
}

/// A label under its line, or under the name of its place when the line cannot be quoted.
fn labelled(source: &Source, text: &str, kind: AnnotationKind) -> Vec<Element<'static>> {
    let (path, number, text) = (printable(&source.file), source.line as usize, printable(text));
    if let Some((line, span)) = quote(source) {
        let snippet = Snippet::source(line).path(path).line_start(number);
        return vec![snippet.annotation(kind.span(span).label(text)).into()];
    }
    let origin = match source.column {
        0 => Origin::path(path).line(number),
        column => Origin::path(path).line(number).char_column(column as usize),
    };
    vec![origin.into(), Level::NOTE.no_name().message(text).into()]
}

/// It starts with the bare title: whether this is an error or a warning is the report's to say.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = once(AnnotationKind::Primary).chain(repeat(AnnotationKind::Context));
        let labels = self.labels.iter().zip(kinds);
        let notes = self.notes.iter().map(|(level, text)| level.clone().message(printable(text)));
        let group = Group::with_title(Level::ERROR.no_name().primary_title(printable(&self.title)))
            .elements(labels.flat_map(|((source, text), kind)| labelled(source, text, kind)))
            .elements(notes);
        f.write_str(&Renderer::plain().term_width(WIDTH).render(&[group]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}\r\nerror: \u{202e}b";

    #[test]
    fn no_text_can_drive_a_terminal_or_forge_a_line() {
        let here = Source { file: file!().into(), line: line!(), column: 13 };
        let lost = Source { file: HOSTILE.into(), line: 7, column: 2 };
        let text = Diagnostic::new(HOSTILE).label(&here, HOSTILE).label(&lost, HOSTILE);
        let text = text.note(HOSTILE).help(HOSTILE).to_string();
        assert_eq!(text.matches("a\\u{1b}[2J\\u{9b}\\r\\nerror: \u{fffd}b").count(), 6, "{text}");
        assert!(text.contains("^^^^ a") && text.contains("b:7:2\n"), "{text}");
    }

    #[test]
    fn a_file_that_has_changed_still_gives_the_place_and_the_label() {
        for (line, column) in [(1, 500), (2, 0), (0, 1), (u32::MAX, 1)] {
            let source = Source { file: file!().into(), line, column };
            let text = Diagnostic::new("title").label(&source, "label").to_string();
            assert!(text.contains(&format!("{}:{line}", file!())) && text.ends_with("label"));
        }
    }
}
