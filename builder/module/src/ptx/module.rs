//! A whole module, as the list of its items.

use super::item::{Function, Item, ItemKind, Variable};
use super::lexer::{Lexer, Result, Token};

/// A PTX text and its items.
pub struct Module<'a> {
    /// The whole text.
    pub text: &'a str,
    /// In the order of the text.
    pub items: Vec<Item<'a>>,
}

impl<'a> Module<'a> {
    /// Reads the top level of `text`.
    ///
    /// # Errors
    /// The first line that is malformed.
    pub fn parse(text: &'a str) -> Result<Self> {
        let (mut lexer, mut items) = (Lexer::new(text, 1), Vec::new());
        while lexer.token != Token::End {
            items.push(Item::read(&mut lexer)?);
        }
        Ok(Self { text, items })
    }

    /// The functions and kernels that it defines.
    pub fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Function(function) if function.opening.is_some() => Some(function),
            _ => None,
        })
    }

    /// Its variables.
    pub fn variables(&self) -> impl Iterator<Item = &Variable<'a>> {
        self.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Variable(variable) => Some(variable),
            _ => None,
        })
    }

    /// The variable of this name.
    pub fn variable(&self, name: &str) -> Option<&Variable<'a>> {
        self.variables().find(|variable| variable.declared.name == name)
    }

    /// The values of each mark of this name that stands outside the functions.
    pub fn marks(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.items.iter().filter_map(move |item| match item.kind {
            ItemKind::Mark(mark) => mark.strip_prefix(name)?.strip_prefix(' '),
            _ => None,
        })
    }

    /// The first directive of this name, such as `.target`, and the word after it.
    pub fn directive(&self, name: &str) -> Option<(&Item<'a>, &'a str)> {
        self.items.iter().find_map(|item| match item.kind {
            ItemKind::Directive(directive, word) if directive == name => Some((item, word)),
            _ => None,
        })
    }

    /// The source file that `.loc` names by this number.
    pub fn file(&self, number: u64) -> Option<&str> {
        self.items.iter().find_map(|item| match &item.kind {
            ItemKind::File(own, path) if *own == number => Some(&**path),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Module;
    use crate::ptx::StatementKind;

    #[test]
    fn statements_do_not_follow_lines() {
        let ptx = ".file 1 \"a;\\\"//{\"\n.global .b8 a[2] = {1,\n2};\n.func (.param .b32 r) f(.reg .b8 x)\n\
                   { top: /* é;} */ @!p st.v2.b8\n[a], {x, 4/2}; ret; // exit;}\n// warpsync.waiting\n}";
        let module = Module::parse(ptx).unwrap();
        assert_eq!(module.file(1), Some("a;\\\"//{"));
        assert_eq!(module.variable("a").unwrap().values().unwrap().len(), 2);
        let function = module.functions().next().unwrap();
        assert_eq!((function.name, function.parameters[0].name), ("f", "x"));
        let body = function.body().unwrap();
        let texts = Vec::from_iter(body.iter().map(|it| (it.line, &ptx[it.span.clone()])));
        let store = "@!p st.v2.b8\n[a], {x, 4/2};";
        assert_eq!(texts, [(5, "top:"), (5, store), (6, "ret;"), (7, "// warpsync.waiting")]);
        let StatementKind::Instruction(store) = &body[1].kind else { panic!("{body:?}") };
        assert_eq!(store.to_string(), "@!p st.v2.b8 [a], {x, 4/2};");
    }

    #[test]
    fn what_does_not_end_is_an_error_with_its_line() {
        for body in ["/* a }", ".pragma \"a }", "exit }", "{ exit } ret; }", "st [a, b; }", "ret;"]
        {
            let ptx = format!(".func f() {{\n{body}");
            let read = Module::parse(&ptx).and_then(|it| it.functions().next().unwrap().body());
            assert_eq!(read.unwrap_err().line, 2, "{body}");
        }
    }
}
