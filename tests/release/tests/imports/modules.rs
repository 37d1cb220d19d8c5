//! A crate's modules, read from its source: what each defines, imports and mentions.
//!
//! Code under every `cfg` is read but that under `cfg(test)`, so a name may have several meanings.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, Item, ItemMod, Lit, Meta, UseTree};

/// The segments of a path.
pub type Name = Vec<String>;

/// The index of the crate's root.
pub const ROOT: usize = 0;

#[derive(Default)]
pub struct Module {
    pub name: String,
    pub file: PathBuf,
    pub parent: Option<usize>,
    pub items: Vec<String>,
    /// What a `use` binds, and to which path.
    pub imports: Vec<(String, Name)>,
    pub globs: Vec<Name>,
    /// Every path in its code, those of its imports too.
    pub mentions: Vec<Name>,
}

pub fn read(root: &Path) -> Vec<Module> {
    let mut modules = vec![Module { name: "crate".into(), file: root.into(), ..Module::default() }];
    let folder = root.parent().unwrap().to_owned();
    Reader { modules: &mut modules, at: ROOT, children: folder.clone(), paths: folder }.file();
    modules
}

struct Reader<'a> {
    modules: &'a mut Vec<Module>,
    at: usize,
    /// Where the file of a `mod` is looked for.
    children: PathBuf,
    /// What a `#[path]` is relative to.
    paths: PathBuf,
}

impl Reader<'_> {
    fn here(&mut self) -> &mut Module {
        &mut self.modules[self.at]
    }

    fn file(&mut self) {
        let file = self.here().file.display().to_string();
        let text = fs::read_to_string(&file).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.visit_file(&syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}")));
    }

    fn child(&mut self, item: &ItemMod) {
        let name = item.ident.to_string();
        let (mut children, given) = (self.children.join(&name), path_attribute(&item.attrs));
        let file = match given {
            _ if item.content.is_some() => self.here().file.clone(),
            Some(path) => {
                let file = self.paths.join(path);
                children = file.parent().unwrap().into();
                file
            }
            None if children.join("mod.rs").exists() => children.join("mod.rs"),
            None => children.with_extension("rs"),
        };
        let paths = if item.content.is_some() { &children } else { file.parent().unwrap() }.into();
        self.modules.push(Module { name, file, parent: Some(self.at), ..Module::default() });
        let mut reader =
            Reader { at: self.modules.len() - 1, modules: self.modules, children, paths };
        match &item.content {
            Some((_, items)) => items.iter().for_each(|item| reader.visit_item(item)),
            None => reader.file(),
        }
    }

    fn import(&mut self, tree: &UseTree, prefix: &[String]) {
        let with = |ident: &syn::Ident| match ident.to_string() {
            name if name == "self" && !prefix.is_empty() => prefix.to_vec(),
            name => [prefix, &[name]].concat(),
        };
        let (path, rename) = match tree {
            UseTree::Path(it) => return self.import(&it.tree, &with(&it.ident)),
            UseTree::Group(it) => return it.items.iter().for_each(|it| self.import(it, prefix)),
            UseTree::Glob(_) => return self.here().globs.push(prefix.into()),
            UseTree::Name(it) => (with(&it.ident), None),
            UseTree::Rename(it) => (with(&it.ident), Some(it.rename.to_string())),
        };
        let name = rename.unwrap_or_else(|| path.last().unwrap().clone());
        self.here().imports.push((name, path.clone()));
        self.here().mentions.push(path);
    }

    /// Finds the paths in a macro's definition or arguments, which need not be Rust.
    fn tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Name::new(), 0);
        for token in tokens {
            match &token {
                TokenTree::Punct(it) if it.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(it) if colons == 2 => path.push(it.to_string()),
                TokenTree::Ident(it) => {
                    self.qualified(std::mem::replace(&mut path, vec![it.to_string()]))
                }
                _ => self.qualified(std::mem::take(&mut path)),
            }
            if let TokenTree::Group(group) = token {
                self.tokens(group.stream());
            }
            colons = 0;
        }
        self.qualified(path);
    }

    /// A lone word among tokens may be a field or a method, and is left out.
    fn qualified(&mut self, path: Name) {
        if path.len() > 1 {
            self.here().mentions.push(path);
        }
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let ident = match item {
            Item::Mod(it) if is_test_only(&it.attrs) => return,
            Item::Mod(it) => return self.child(it),
            Item::Use(it) => return self.import(&it.tree, &[]),
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Macro(it) => it.ident.as_ref(),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            Item::Union(it) => Some(&it.ident),
            _ => None,
        };
        self.here().items.extend(ident.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.here().mentions.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.tokens(tokens.clone());
    }
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter_map(|it| it.meta.require_list().ok());
    lists.any(|it| it.path.is_ident("cfg") && it.tokens.to_string() == "test")
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    attributes.iter().find_map(|attribute| match &attribute.meta {
        Meta::NameValue(it) if it.path.is_ident("path") => match &it.value {
            Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
            _ => None,
        },
        _ => None,
    })
}
