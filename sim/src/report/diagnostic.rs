//! Lays a message out the way rustc does.

use super::Source;
use std::fmt;
use std::path::Path;

#[derive(Default)]
pub struct Diagnostic {
    title: String,
    labels: Vec<(Source, String)>,
    notes: Vec<(&'static str, String)>,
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
        self.notes.push(("note", text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.notes.push(("help", text.into()));
        self
    }
}

/// `text` with its control characters escaped, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        if c.is_control() { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// The text of a line, if its file can be found. The compiler's paths start at the workspace
/// root, which is the working directory or above it.
fn quote(source: &Source) -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let mut paths = here.ancestors().map(|root| root.join(Path::new(&source.file)));
    let text = std::fs::read_to_string(paths.find(|path| path.is_file())?).ok()?;
    let line = text.lines().nth(source.line.checked_sub(1)? as usize)?;
    Some(printable(&line.replace('\t', " ")))
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.title))?;
        let width = self.labels.iter().map(|(at, _)| at.line.to_string().len()).max().unwrap_or(1);
        let gutter = " ".repeat(width);
        for (index, (source, text)) in self.labels.iter().enumerate() {
            let (arrow, text) = (if index == 0 { "-->" } else { ":::" }, printable(text));
            write!(f, "\n{gutter}{arrow} {}:{}", printable(&source.file), source.line)?;
            if source.column > 0 {
                write!(f, ":{}", source.column)?;
            }
            let Some(line) = quote(source) else {
                write!(f, "\n{gutter} | {text}")?;
                continue;
            };
            let indent = line.chars().take_while(|&c| c == ' ').count();
            let column = (source.column as usize).checked_sub(1).unwrap_or(indent);
            let word = line.chars().skip(column).take_while(|&c| c.is_alphanumeric() || c == '_');
            let marks = "^".repeat(word.count().max(1));
            write!(f, "\n{gutter} |\n{:>width$} | {line}", source.line)?;
            write!(f, "\n{gutter} | {}{marks} {text}", " ".repeat(column))?;
        }
        if !self.labels.is_empty() && !self.notes.is_empty() {
            write!(f, "\n{gutter} |")?;
        }
        let mut notes = self.notes.iter();
        notes.try_for_each(|(kind, text)| write!(f, "\n{gutter} = {kind}: {}", printable(text)))
    }
}
