//! Keeps formatting code out of the PTX.
//!
//! The panic handler formats nothing, but `core` hands it the formatters through functions that are
//! never inlined, so they would stay, and ptxas would give the kernel the registers for all of them.

use crate::Error;

/// `core::panicking::panic(message, location)`, as it is mangled.
const PLAIN_PANIC: &str = "9panicking5panic";
/// Functions of `core` that would format a message, which the GPU would lose, and what each says
/// instead. All take a location last. `None` is the text that they take first, that of `expect`.
pub const MESSAGES: [(&str, Option<&str>); 6] = [
    ("6option13expect_failed", None),
    ("6result13unwrap_failed", None),
    ("9panicking18panic_bounds_check", Some("index out of bounds")),
    ("9panicking19assert_failed_inner", Some("assert_eq! or assert_ne! failed")),
    ("5slice5index16slice_index_fail", Some("range out of bounds")),
    ("3str16slice_error_fail", Some("range out of bounds, or not at a character boundary")),
];

fn is_cores(symbol: &str, path: &str) -> bool {
    symbol.strip_suffix(path).is_some_and(|start| start.ends_with("_4core"))
}

/// The symbol of the panic that takes a plain message. All that it stands in for must be there too.
pub fn plain_panic<'a>(symbols: &[&'a str]) -> Result<&'a str, Error> {
    let find = |path: &str| {
        let symbol = symbols.iter().copied().find(|symbol| is_cores(symbol, path));
        symbol.ok_or_else(|| Error::PatternGone(format!("_4core{path}")))
    };
    MESSAGES.iter().try_for_each(|(path, _)| find(path).map(drop))?;
    find(PLAIN_PANIC)
}

/// Has a function that never returns inlined, if this line is its attributes or those of a call of it.
/// The exception is one that is `#[inline(never)]` and not `#[cold]`, as the writer of the fault record is.
pub fn inlined(attributes: &str) -> Option<String> {
    if !attributes.starts_with("attributes #") || !attributes.contains(" noreturn") {
        return None;
    }
    let is_call = !attributes.contains("\"target-cpu\"");
    if !is_call && attributes.contains(" noinline") && !attributes.contains(" cold") {
        return None;
    }
    // On a call, either would overrule the function's own.
    let wanted = if is_call { "{" } else { "{ alwaysinline" };
    Some(attributes.replace(" noinline", "").replacen('{', wanted, 1))
}

/// The function to have in place of the one that this line begins.
pub fn with_plain_message(line: &str, panic: &str) -> Result<Option<String>, Error> {
    let header = line.strip_prefix("define ").and_then(|it| it.split_once('@')?.1.split_once('('));
    let Some((name, rest)) = header else { return Ok(None) };
    let Some((path, message)) = MESSAGES.iter().find(|(path, _)| is_cores(name, path)) else {
        return Ok(None);
    };
    let parameters = rest.rsplit_once(')').map_or("", |(parameters, _)| parameters);
    let (_, location) =
        parameters.rsplit_once(' ').ok_or_else(|| Error::PatternGone(line.into()))?;
    let (constant, text) = match message {
        None => (String::new(), "ptr %0, i64 %1".into()),
        Some(text) => {
            let (symbol, len) = (format!("@_{path}"), text.len());
            let constant = format!("{symbol} = private constant [{len} x i8] c\"{text}\"\n");
            (constant, format!("ptr {symbol}, i64 {len}"))
        }
    };
    Ok(Some(format!(
        "{constant}define internal void @{name}({parameters}) alwaysinline {{\n  \
         call void @{panic}({text}, ptr {location})\n  unreachable\n}}"
    )))
}
