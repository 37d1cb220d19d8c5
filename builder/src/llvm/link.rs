//! Links what the kernels reach of a static library, which is a small part of `core`, into one module.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::Path;

use warpsync_module::names;

use super::tools::Tools;
use crate::Error;
use crate::files::write;

/// How a file of LLVM's bitcode begins.
const BITCODE: [u8; 4] = *b"BC\xc0\xde";

/// What a static library defines.
pub struct Symbols<'a> {
    /// Those that were given names of their own.
    pub exports: Vec<&'a str>,
    /// Those that Rust named.
    pub mangled: Vec<&'a str>,
    /// The routines of `compiler_builtins`, which give way to any other definition.
    pub weak: Vec<&'a str>,
}

impl<'a> Symbols<'a> {
    /// Reads what `llvm-nm` prints.
    pub fn new(listing: &'a str) -> Result<Self, Error> {
        let mut symbols = Self { exports: vec![], mangled: vec![], weak: vec![] };
        let mut seen = HashSet::new();
        for line in listing.lines().filter_map(|line| line.strip_prefix("---------------- ")) {
            match line.split_once(' ') {
                Some((_, name)) if name.starts_with("_R") => symbols.mangled.push(name),
                Some(("T" | "D", name)) if seen.insert(name) => symbols.exports.push(name),
                Some(("T" | "D", name)) => return Err(Error::defined_twice(name)),
                Some((_, name)) => symbols.weak.push(name),
                None => {}
            }
        }
        Ok(symbols)
    }

    /// Refuses a module in which a kernel has taken the place of a routine that is called.
    pub fn require_uncalled(&self, module: &str) -> Result<(), Error> {
        let is_routine = |name: &&&str| self.weak.contains(name) || **name == "vprintf";
        for name in self.exports.iter().filter(is_routine) {
            let (call, mark) = (format!(" @{name}("), format!("{} {name} ", names::BOUNDS));
            // Where rustc itself declares the routine, the kernel is no longer even a kernel.
            let is_use = |line: &str| line.contains(&call) && !line.contains("ptx_kernel ");
            if module.contains(&mark) && module.lines().any(is_use) {
                return Err(Error::NamedAsRoutine((*name).into()));
            }
        }
        Ok(())
    }
}

/// The text of the exports, of `routines`, and of all that they use.
pub fn link(
    tools: &Tools,
    archive: &Path,
    symbols: &Symbols,
    routines: &[&str],
) -> Result<String, Error> {
    // Each crate comes before those that it uses. The way back is by name, or to the panic handler.
    let handlers = symbols.mangled.iter().filter(|name| name.contains("7___rustc"));
    let roots: HashSet<_> = symbols.exports.iter().chain(handlers).chain(routines).collect();
    let mut roots = Vec::from_iter(roots.into_iter().map(|name| format!("@\"{name}\"")));
    roots.sort();
    let declarations = String::from_iter(roots.iter().map(|it| format!("declare void {it}()\n")));
    let (count, list) = (roots.len(), roots.join(", ptr "));
    let list = format!("@warpsync.roots = appending global [{count} x ptr] [ptr {list}]\n");
    write(&tools.folder.join("roots.ll"), &(declarations + &list))?;
    write(&tools.folder.join("shared_pointer.ll"), &pointers())?;

    let members = tools.run("llvm-ar", |it| it.arg("t").arg(archive))?;
    tools.run("llvm-ar", |it| it.arg("x").arg(archive))?;
    let mut files = Vec::from_iter(members.lines().filter(|it| is_bitcode(&tools.folder.join(it))));
    files.insert(files.len().min(1), "roots.ll");
    files.push("shared_pointer.ll");
    // `opt` verifies the module once it is mended.
    let options = ["-S", "--only-needed", "--disable-verify"];
    let module = tools.run("llvm-link", |it| it.args(options).args(files));
    for member in members.lines().map(|member| tools.folder.join(member)) {
        // Their names change with the crates' versions, so they would pile up.
        fs::remove_file(member).ok();
    }
    module
}

/// A build script may have added a native object.
fn is_bitcode(file: &Path) -> bool {
    let mut start = [0; 4];
    fs::File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok() && start == BITCODE
}

/// The functions that cast between address spaces, under the names by which kernels call them.
fn pointers() -> String {
    include_str!("shared_pointer.ll")
        .replace("SHARED_POINTER", names::SHARED_POINTER)
        .replace("GLOBAL_POINTER", names::GLOBAL_POINTER)
        .replace("SHARED_ADDRESS", names::SHARED_ADDRESS)
}
