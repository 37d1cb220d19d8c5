//! Rust snippets in the manual are doctests of this crate. Every other piece of code there must be
//! an excerpt of a file that is compiled or run. Tag such a Rust excerpt `rs`, which rustdoc skips.
//! Its links must lead somewhere, and the report in its introduction must be the checker's.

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

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn pages() -> Vec<PathBuf> {
    let mut pages = files_under(&root().join("docs"));
    pages.retain(|page| page.extension().is_some_and(|end| end == "md"));
    assert!(!pages.is_empty());
    pages.extend(["README.md", "CHANGELOG.md"].map(|name| root().join(name)));
    pages
}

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
    let sources = ["examples", "host", "tests"].map(|folder| files_under(&root().join(folder)));
    let sources = sources.iter().flatten().filter_map(|path| fs::read_to_string(path).ok());
    let sources: Vec<_> = sources.map(|source| flattened(&source)).collect();

    for page in pages() {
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

/// The anchor that GitHub gives a line, if it is a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    let kept = title.chars().filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    Some(kept.collect::<String>().replace(' ', "-"))
}

/// The links in the `text` of a page that name no file of ours, or no heading in it.
fn broken_links<'a>(page: &Path, text: &'a str) -> Vec<&'a str> {
    let prose = text.split("```").step_by(2);
    let links = prose.flat_map(|it| it.split("](").skip(1)).filter_map(|it| it.split(')').next());
    let leads_somewhere = |link: &str| {
        let (file, heading) = link.split_once('#').unwrap_or((link, ""));
        let file = if file.is_empty() { page.into() } else { page.with_file_name(file) };
        let has_heading = |text: String| text.lines().filter_map(anchor).any(|it| it == heading);
        file.exists() && (heading.is_empty() || fs::read_to_string(file).is_ok_and(has_heading))
    };
    links.filter(|link| !link.starts_with("https://") && !leads_somewhere(link)).collect()
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        assert_eq!(broken_links(&page, &text), [""; 0], "in {}", page.display());
    }
}

#[test]
fn a_broken_link_is_noticed() {
    let text = "[a](#limits), [b](#absent), [c](docs/checking.md#what-it-cannot-see), [d](no.md)";
    assert_eq!(broken_links(&root().join("README.md"), text), ["#absent", "no.md"]);
}

mod racy {
    include!("manual/racy.rs");

    #[test]
    fn the_introduction_shows_this_program_and_its_report() {
        let page = include_str!("../../../docs/introduction.md");
        assert!(page.contains(concat!("```rs\n", include_str!("manual/racy.rs"), "```")));
        let report = main().unwrap_err().to_string();
        let report = report.replace("examples/tests/examples/manual/racy.rs", "src/main.rs");
        let (first_fault, _) = report.split_once("\n\n").unwrap();
        assert!(page.contains(&format!("```text\n{first_fault}\n```")), "it is:\n{report}");
    }
}
