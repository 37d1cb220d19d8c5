//! Rust snippets in the manual are doctests of this crate. Every other piece of code there must be
//! an excerpt of a file that is compiled or run. Tag such a Rust excerpt `rs`, which rustdoc skips.

use std::fs;
use std::path::{Path, PathBuf};

/// Fences that hold commands, output or settings, and fences that rustdoc compiles.
const EXEMPT: [&str; 12] = [
    "text",
    "sh",
    "console",
    "toml",
    "json",
    "ptx",
    "mermaid",
    "",
    "rust",
    "rust,no_run",
    "rust,should_panic",
    "rust,compile_fail",
];

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// The lines without their indentation, since an excerpt may come from inside a block.
fn flattened(code: &str) -> String {
    code.lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

/// The tag and the code of each fence that is neither exempt nor an excerpt of one of `sources`.
fn strays<'a>(page: &'a str, sources: &[String]) -> Vec<(&'a str, &'a str)> {
    let fences = page.split("```").skip(1).step_by(2).filter_map(|fence| fence.split_once('\n'));
    let is_excerpt = |code: &str| {
        let code = flattened(code.trim_end());
        sources.iter().any(|source| source.contains(&code))
    };
    fences.filter(|(tag, code)| !EXEMPT.contains(&tag.trim()) && !is_excerpt(code)).collect()
}

#[test]
fn code_that_is_not_a_doctest_is_an_excerpt() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let sources = ["examples", "host", "tests"].map(|folder| files_under(&root.join(folder)));
    let sources = sources.iter().flatten().filter_map(|path| fs::read_to_string(path).ok());
    let sources: Vec<_> = sources.map(|source| flattened(&source)).collect();

    let mut pages = files_under(&root.join("docs"));
    pages.push(root.join("README.md"));
    pages.retain(|page| page.is_file() && page.extension().is_some_and(|end| end == "md"));
    assert!(!pages.is_empty());
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        assert_eq!(
            strays(&text, &sources),
            [],
            "{} has code that nothing compiles",
            page.display()
        );
    }
}

#[test]
fn an_edited_excerpt_is_noticed() {
    let sources = [flattened("int main() {\n  lock();\n  unlock();\n}\n")];
    assert_eq!(strays("```c\nlock();\nunlock();\n```\n```sh\nls\n```", &sources), []);
    assert_eq!(strays("```c\nlock();\nfree();\n```", &sources), [("c", "lock();\nfree();\n")]);
}
