//! Reads functions and instructions as LLVM 7 prints them.

use std::iter::successors;

use crate::Error;

pub struct Function<'a> {
    module: &'a str,
    pub header: &'a str,
    pub symbol: &'a str,
    pub body: Vec<&'a str>,
}

impl<'a> Function<'a> {
    pub fn new(module: &'a str, header: &'a str, body: Vec<&'a str>) -> Result<Self, Error> {
        let symbol = symbol_of(header).ok_or_else(|| Error::PatternGone(header.into()))?;
        Ok(Self { module, header, symbol, body })
    }

    /// Whether it is the function of `core` with this mangled path, and not one inside that.
    pub fn is_cores(&self, path: &str) -> bool {
        let Some((start, rest)) = self.symbol.split_once(path) else { return false };
        // The copy that each further crate makes has a number after its name.
        let is_copy = rest.bytes().all(|byte| byte.is_ascii_digit());
        start.ends_with("_4core") && (is_copy || start.starts_with("_RINvNtC"))
    }

    /// Whether this is the first crate that its path names.
    pub fn is_in(&self, wanted: &str) -> bool {
        let crate_name = self.symbol.split_once("Cs").and_then(|(_, rest)| rest.split_once('_'));
        crate_name.is_some_and(|(_, name)| name.starts_with(&format!("{}{wanted}", wanted.len())))
    }

    /// The text before the parameters, and each of those as a call would pass it on.
    pub fn signature(&self) -> (&'a str, Vec<String>) {
        let open = self.header.find(" @").unwrap_or_default() + self.symbol.len() + 2;
        let parameters = operands(&self.header[open + 1..]).into_iter().enumerate();
        let parameters = parameters.map(|(at, parameter)| match parameter.rsplit_once(' ') {
            Some((_, last)) if last.starts_with('%') => parameter.into(),
            _ => format!("{parameter} %ours.{at}"),
        });
        (&self.header[..open], parameters.collect())
    }

    /// The same function with other instructions, and with no line of source.
    pub fn with_body(&self, body: &str) -> String {
        let (start, parameters) = self.signature();
        format!("{start}({}) alwaysinline nounwind {{\nstart:\n{body}\n}}", parameters.join(", "))
    }

    /// The same function, which only calls another.
    pub fn as_call_of(&self, other: &str) -> String {
        let (start, parameters) = self.signature();
        let result = start.trim_start_matches("define internal ").split(" @").next().unwrap_or("");
        let call = format!("call {result} @{other}({})", parameters.join(", "));
        self.with_body(&match result {
            "void" => format!("  {call}\n  ret void"),
            _ => format!("  %ours.result = {call}\n  ret {result} %ours.result"),
        })
    }

    /// It names a kernel too, since the body of each has the same name.
    pub fn refusal(&self, operation: &str) -> Error {
        let callers = successors(Some(self.symbol), |symbol| first_caller(self.module, symbol));
        let kernel = callers.take(64).skip(1).find(|symbol| !symbol.starts_with("_R"));
        let kernel = kernel.map(|name| format!(", for the kernel `{name}`")).unwrap_or_default();
        let function = format!("{:#}{kernel}", rustc_demangle::demangle(self.symbol));
        Error::WrongUnderRustCuda { operation: operation.into(), function }
    }
}

fn symbol_of(header: &str) -> Option<&str> {
    Some(header.split_once(" @")?.1.split_once('(')?.0)
}

fn first_caller<'a>(module: &'a str, symbol: &str) -> Option<&'a str> {
    let call = format!(" @{symbol}(");
    let around = |(at, _)| symbol_of(&module[module[..at].rfind("\ndefine ")?..]);
    module.match_indices(&call).filter_map(around).find(|&caller| caller != symbol)
}

/// A line such as `%3 = add i32 %1, %2, !dbg !7`.
pub struct Assignment<'a> {
    pub result: &'a str,
    pub operation: &'a str,
    /// What follows the operation.
    pub rest: &'a str,
    /// The metadata at the end, with its comma.
    pub metadata: &'a str,
}

impl<'a> Assignment<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let (result, instruction) =
            line.starts_with("  %").then(|| line[2..].split_once(" = "))??;
        let (operation, rest) = instruction.split_once(' ')?;
        let (rest, metadata) = rest.split_at(rest.find(", !").unwrap_or(rest.len()));
        Some(Self { result, operation, rest, metadata })
    }
}

/// Splits at the commas outside brackets. A bracket that closes with none open ends the list.
pub fn operands(text: &str) -> Vec<&str> {
    let (mut parts, mut depth, mut start, mut end) = (Vec::new(), 0, 0, text.len());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth == 0 => {
                end = at;
                break;
            }
            b')' | b']' | b'}' | b'>' => depth -= 1,
            b',' if depth == 0 => {
                parts.push(text[std::mem::replace(&mut start, at + 1)..at].trim())
            }
            _ => {}
        }
    }
    parts.extend(Some(text[start..end].trim()).filter(|last| !last.is_empty()));
    parts
}

/// A name for a new value that belongs to this one.
pub fn beside(value: &str, role: &str) -> String {
    format!("%\"ours.{role}.{}\"", value.trim_start_matches('%').trim_matches('"'))
}

/// The number of the block that this line begins.
pub fn block_begun(line: &str) -> Option<u32> {
    line.strip_prefix("; <label>:").and_then(leading_number)
}

/// The numbers of the blocks that this line may go to.
pub fn blocks_named(line: &str) -> impl Iterator<Item = u32> {
    line.split("label %").skip(1).filter_map(leading_number)
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}
