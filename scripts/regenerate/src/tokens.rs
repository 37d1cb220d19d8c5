//! Names the token of each panic location in our own source, for [`Places::update`].

use anyhow::{Context, Result};
use warpsync_module::ptx::{Edits, Initial, ItemKind, Module, Number};

use crate::places::{Places, TOKEN};

pub fn name(ptx: &str, places: &mut Places) -> Result<String> {
    let (module, mut edits) = (Module::parse(ptx)?, Edits::default());
    for item in &module.items {
        // A location is the address and the length of its file's name, and then its place.
        if let ItemKind::Variable(variable) = &item.kind
            && let [Initial::Address(file, ..), _, Initial::Number(Number::Integer(place))] =
                variable.values()?[..]
            && let Some(file) = string(&module, file)
            && file.ends_with(".rs")
            && !file.starts_with('/')
        {
            let index = places.of(&file)?.iter().position(|&token| token == place);
            let index = index.with_context(|| format!("no token of {file} is at {place:#x}"))?;
            edits.replace(item.end - "};".len()..item.end, format!("{TOKEN}{file}#{index}"));
        }
    }
    Ok(edits.print(ptx))
}

/// The text that a variable holds.
fn string(module: &Module, name: &str) -> Option<String> {
    let byte = |value| match value {
        Initial::Number(Number::Integer(byte)) => u8::try_from(byte).ok(),
        _ => None,
    };
    let bytes = module.variable(name)?.values().ok()?.into_iter().map(byte);
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use crate::modules::MODULES;
    use crate::places::Places;
    use crate::source::{files, hash};

    const FILE: &str = "kernels/src/lib.rs";

    /// A module that can panic at this line and column of `FILE`.
    fn module(line: u64, column: u64) -> String {
        let bytes = format!("{:?}", FILE.as_bytes()).replace('[', "{").replace(']', "}");
        format!(
            ".global .align 1 .b8 file[19] = {bytes};\n\
             .global .align 8 .u64 at[3] = {{generic(file), 18, {}}};\n",
            column << 32 | line
        )
    }

    /// Writes a file, and gives each module's hash.
    fn write(root: &Path, file: &str, code: &str) -> [String; 3] {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), code).unwrap();
        MODULES.map(|module| hash(&files(root, &module).unwrap()).unwrap())
    }

    #[test]
    fn a_comment_moves_the_reported_line_and_leaves_the_ptx_current() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let before = write(root, FILE, "fn f() {\n    panic!()\n}\n");
        let named = super::name(&module(2, 5), &mut Places::new(root)).unwrap();

        let code = "/// Docs.\r\nfn f() { // Why.\r\n\r\n    /* é */ panic!()\r\n}\r\n";
        assert_eq!(write(root, FILE, code), before);
        let mut places = Places::new(root);
        let moved = super::name(&module(4, 13), &mut places).unwrap();
        assert_ne!(named, moved);
        assert_eq!(places.update(&named).unwrap(), moved);
    }

    #[test]
    fn any_other_edit_changes_the_hash() {
        let folder = tempfile::tempdir().unwrap();
        let sources = ["a && b; \"// x\"", "a & &b; \"// x\"", "a && b; \"// y\""];
        let hashes = sources.map(|code| write(folder.path(), FILE, code));
        assert!(!hashes[1..].contains(&hashes[0]));
    }

    #[test]
    fn an_edit_makes_only_the_modules_stale_that_it_can_change() {
        let folder = tempfile::tempdir().unwrap();
        let mut hashes = write(folder.path(), FILE, "a");
        for (file, stale) in [
            ("builder/src/error.rs", [false; 3]),
            ("host/verify/mutex/oracle.rs", [false; 3]),
            ("host/verify/mutex/kernels.rs", [true, false, false]),
            ("host/shipped/src/ops/scan.rs", [false, true, false]),
            ("builder/src/repairs/stores.rs", [true; 3]),
        ] {
            let before = std::mem::replace(&mut hashes, write(folder.path(), file, "edited"));
            assert_eq!([0, 1, 2].map(|at| before[at] != hashes[at]), stale, "{file}");
        }
    }
}
