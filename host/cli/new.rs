//! `warpsync new`.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use toml_edit::{InlineTable, Table};

use crate::{Exit, files};

/// The manifests end in `.in`, because `cargo package` drops a folder that holds a `Cargo.toml`.
const TEMPLATE: [(&str, &str); 6] = [
    ("Cargo.toml", include_str!("template/Cargo.toml.in")),
    ("build.rs", include_str!("template/build.rs")),
    ("src/main.rs", include_str!("template/src/main.rs")),
    ("tests/checked.rs", include_str!("template/tests/checked.rs")),
    ("kernels/Cargo.toml", include_str!("template/kernels/Cargo.toml.in")),
    ("kernels/src/lib.rs", include_str!("template/kernels/src/lib.rs")),
];

/// The crates that a project depends on, and their folders in a checkout.
const CRATES: [(&str, &str); 3] =
    [("warpsync", ""), ("warpsync-build", "builder"), ("warpsync-kernels", "kernels")];

/// Names that cargo refuses for a program.
const RESERVED: [&str; 4] = ["build", "deps", "examples", "incremental"];

/// Write a small project: a kernel crate, a host program and a checked test
///
/// With neither --path nor --git, it takes this version of warpsync from cargo's registry.
#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder, which also names it. No file in it is overwritten
    dir: PathBuf,
    /// Take warpsync from this checkout
    #[arg(long, value_name = "CHECKOUT", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// Take warpsync from this git repository
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    git: Option<String>,
}

impl Arguments {
    pub fn run(self) -> Exit {
        let (name, dependencies) = (package_name(&self.dir)?, self.dependencies()?);
        let fill =
            |text: &str| text.replace("@NAME@", &name).replace("@DEPENDENCIES@", &dependencies);
        let mut project = Vec::from(TEMPLATE.map(|(file, text)| (file, fill(text))));
        if self.dir.join(".gitignore").symlink_metadata().is_err() {
            project.push((".gitignore", "/target\n".into()));
        }
        files::create(&self.dir, &project, "choose another folder")?;
        writeln!(
            io::stdout(),
            "Wrote `{name}` to {}. There:\n    \
             cargo test                           checks the kernel on the simulator\n    \
             cargo test --features ptx            checks what it compiles to, still with no GPU\n    \
             cargo test --features cuda           tests it on a GPU\n    \
             cargo run --release --features cuda  runs it on a GPU",
            self.dir.display()
        )?;
        Ok(ExitCode::SUCCESS)
    }

    /// The lines of `[workspace.dependencies]`.
    fn dependencies(&self) -> Result<String, Box<dyn Error>> {
        let mut table = Table::new();
        for (name, folder) in CRATES {
            let mut source = InlineTable::from_iter([match (&self.path, &self.git) {
                (Some(checkout), _) => ("path", crate_in(checkout, folder)?),
                (_, Some(url)) => ("git", url.clone()),
                _ => ("version", env!("CARGO_PKG_VERSION").into()),
            }]);
            if name == env!("CARGO_PKG_NAME") {
                // That leaves out this command.
                source.insert("default-features", false.into());
            }
            table.insert(name, source.into());
        }
        Ok(table.to_string().trim_end().into())
    }
}

/// The absolute path of one of a checkout's crates.
fn crate_in(checkout: &Path, folder: &str) -> Result<String, Box<dyn Error>> {
    let manifest = checkout.join(folder).join("Cargo.toml");
    if !manifest.is_file() {
        let missing = manifest.display();
        return Err(
            format!("--path takes a checkout of warpsync, but there is no {missing}").into()
        );
    }
    let path = checkout.join(folder).canonicalize()?.into_os_string().into_string();
    Ok(path.map_err(|path| format!("{} is not UTF-8, which cargo requires", path.display()))?)
}

/// The folder's name in lower case, with `-` for what a package's name cannot hold.
fn package_name(dir: &Path) -> Result<String, Box<dyn Error>> {
    let dir = dir.canonicalize().or_else(|_| std::path::absolute(dir))?;
    let folder = dir.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words = folder.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let usable = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !RESERVED.contains(&name.as_str())
        && !CRATES.iter().any(|(ours, _)| *ours == name);
    Ok(if usable { name } else { format!("gpu-{name}").trim_end_matches('-').into() })
}
