//! Splits PTX into statements. `asm!` may put several on a line, or spread one over several.

use crate::Error;

/// The directives that end with their line, where all others end with `;` or a body.
const ONE_LINE: [&str; 5] = [".version", ".target", ".address_size", ".file", ".loc"];

/// A directive, an instruction or a brace. Labels are left out.
pub struct Statement<'a> {
    /// Where it starts in the module.
    pub start: usize,
    /// An instruction's includes its `;`. That of a function's header ends before the body.
    pub text: &'a str,
}

pub struct Instruction<'a> {
    /// The predicate and a space, as in `@!%p1 `, or nothing.
    pub guard: &'a str,
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    pub fn instruction(&self) -> Option<Instruction<'a>> {
        let text = self.text.strip_suffix(';').filter(|text| !text.starts_with('.'))?;
        let unguarded = match text.strip_prefix('@') {
            Some(guard) => guard.trim_start_matches(['!', ' ']).trim_start_matches(in_name),
            None => text,
        };
        let (guard, text) = text.split_at(text.len() - unguarded.trim_start().len());
        let in_opcode = |letter: char| letter.is_ascii_alphanumeric() || "_.:".contains(letter);
        let (opcode, operands) = text.split_at(text.find(|c| !in_opcode(c)).unwrap_or(text.len()));
        Some(Instruction { guard, opcode, operands: list(operands) })
    }

    /// Whether a directive has this qualifier, such as `.entry`, before its first name.
    pub fn has(&self, qualifier: &str) -> bool {
        words(self.text).take_while(|word| !is_name(word)).any(|word| word == qualifier)
    }

    /// The name and the parameters, if this is the header of a function or a kernel.
    pub fn function(&self) -> Option<(&'a str, &'a str)> {
        let keyword = [".entry", ".func"].into_iter().find(|keyword| self.has(keyword))?;
        let mut rest = self.text.split_once(keyword)?.1.trim_start();
        if rest.starts_with('(') {
            rest = rest.split_once(')')?.1.trim_start();
        }
        // The dots are those of an intrinsic that libnvvm has left unresolved.
        let end = rest.find(|letter| !in_name(letter) && letter != '.');
        let (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
        let parameters = rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        Some((name, parameters.map_or("", |(parameters, _)| parameters)))
    }
}

fn in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$' | '%')
}

/// Whether a word is an identifier, and so no qualifier or number.
pub fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| in_name(first) && !first.is_ascii_digit())
}

/// The names, numbers and `.qualifiers` in a text.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = &text[text.find(|letter| in_name(letter) || letter == '.')?..];
        let end = text[1..].find(|letter| !in_name(letter)).map_or(text.len(), |end| end + 1);
        let word;
        (word, text) = text.split_at(end);
        Some(word)
    })
}

/// The width of a type such as `.b32`.
pub fn bits(qualifier: &str) -> Option<u32> {
    match qualifier {
        ".f16x2" => Some(32),
        _ => qualifier.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse().ok(),
    }
}

/// Splits at the commas that are outside all brackets.
pub fn list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let items = text.split(|letter| {
        depth += i32::from(matches!(letter, '(' | '[' | '{'));
        depth -= i32::from(matches!(letter, ')' | ']' | '}'));
        letter == ',' && depth == 0
    });
    items.map(str::trim).filter(|item| !item.is_empty()).collect()
}

pub fn unreadable(ptx: &str, at: usize, reason: &str) -> Error {
    let line = ptx[..at].matches('\n').count() + 1;
    let text = ptx.lines().nth(line - 1).unwrap_or_default().trim().into();
    Error::UnreadablePtx { line, text, reason: reason.into() }
}

/// The text with blanks for its comments and its strings, so that all else stays where it is.
pub fn without_comments(ptx: &str) -> Result<String, Error> {
    let mut code = String::with_capacity(ptx.len());
    while let Some(plain) = ptx[code.len()..].find(['/', '"']) {
        code += &ptx[code.len()..][..plain];
        let rest = &ptx[code.len()..];
        let mut escaped = false;
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => Some(rest.find('\n').unwrap_or(rest.len())),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            [b'/', ..] => {
                code.push('/');
                continue;
            }
            _ => rest[1..]
                .find(|letter| {
                    let ends = letter == '"' && !escaped;
                    escaped = letter == '\\' && !escaped;
                    ends
                })
                .map(|end| end + 2),
        };
        let unended = || unreadable(ptx, code.len(), "a comment or a string does not end");
        code += &" ".repeat(length.ok_or_else(unended)?);
    }
    code += &ptx[code.len()..];
    Ok(code)
}

/// The statements of a text that has no comments.
pub fn split(code: &str) -> Result<Vec<Statement<'_>>, Error> {
    let (mut statements, mut rest) = (Vec::new(), code.trim_start());
    while !rest.is_empty() {
        let start = code.len() - rest.len();
        let label = rest.trim_start_matches(in_name).trim_start().strip_prefix(':');
        if let Some(after) = label {
            rest = after.trim_start();
            continue;
        }
        let length = length(rest).ok_or_else(|| unreadable(code, start, "a `;` is missing"))?;
        statements.push(Statement { start, text: rest[..length].trim_end() });
        rest = rest[length..].trim_start();
    }
    Ok(statements)
}

fn length(rest: &str) -> Option<usize> {
    if rest.starts_with(['{', '}']) {
        return Some(1);
    }
    if !rest.starts_with('.') {
        let end = rest.find(';')?;
        let braces = |brace| rest[..end].matches(brace).count();
        return (braces('{') == braces('}')).then_some(end + 1);
    }
    match words(rest).next()? {
        ".section" => rest.find('}').map(|end| end + 1),
        first if ONE_LINE.contains(&first) => Some(rest.find('\n').unwrap_or(rest.len())),
        _ => match rest.find([';', '{', '='])? {
            body if rest[body..].starts_with('{') => Some(body),
            _ => rest.find(';').map(|end| end + 1),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_do_not_follow_lines() {
        let ptx = ".file 1 \"a;\\\"//{\"\n.global .b8 a[2] = {1,\n2};\n.func (.param .b32 r) f(.reg .b8 x)\n\
                   { top: /* é; */ @!p st.v2.b8\n[a], {x, 4/2}; ret; // exit;\n}";
        let code = without_comments(ptx).unwrap();
        let statements = split(&code).unwrap();
        let texts: Vec<_> = statements.iter().map(|statement| statement.text).collect();
        let (header, store) =
            (".func (.param .b32 r) f(.reg .b8 x)", "@!p st.v2.b8\n[a], {x, 4/2};");
        assert_eq!(
            texts,
            [".file 1", ".global .b8 a[2] = {1,\n2};", header, "{", store, "ret;", "}"]
        );
        assert_eq!(statements[2].function(), Some(("f", ".reg .b8 x")));
        let Instruction { guard, opcode, operands } = statements[4].instruction().unwrap();
        assert_eq!((guard, opcode, operands), ("@!p ", "st.v2.b8", vec!["[a]", "{x, 4/2}"]));
    }

    #[test]
    fn what_does_not_end_is_an_error_with_its_line() {
        for ptx in ["ret;\n/* a", "ret;\n.pragma \"a", "ret;\nexit", "{\nexit }\nret;"] {
            let error = crate::repairs::repair(ptx).unwrap_err();
            assert!(matches!(error, Error::UnreadablePtx { line: 2, .. }), "{error}");
        }
    }
}
