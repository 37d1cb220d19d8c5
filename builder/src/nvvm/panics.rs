//! Gives `core`'s own panics the plain messages that they have under our builder.

use warpsync_module::names;

use super::Notes;
use super::text::Function;
use crate::llvm::MESSAGES;

/// The function to have in place of this one.
pub fn with_plain_message(function: &Function, notes: &mut Notes) -> Option<String> {
    let (path, message) = MESSAGES.iter().find(|(path, _)| function.is_cores(path))?;
    let (_, parameters) = function.signature();
    // One that takes no location passes its own on to `panic_fmt`.
    let place = pointer(parameters.last()?)?;
    let (text, len) = match message {
        None => (pointer(parameters.first()?)?, parameters.get(1)?.clone()),
        Some(text) => {
            let array = format!("[{} x i8]", text.len());
            notes.items.insert(format!("@_{path} = private constant {array} c\"{text}\""));
            (format!("{array}* @_{path}"), format!("i64 {}", text.len()))
        }
    };
    Some(function.with_body(&format!(
        "  %ours.text = bitcast {text} to i8*\n  %ours.place = bitcast {place} to i8*\n  \
         call void @{}(i8* %ours.text, {len}, i8* %ours.place)\n  unreachable",
        names::PLAIN_PANIC
    )))
}

/// The type and name of a parameter that is a pointer, without its attributes.
fn pointer(parameter: &str) -> Option<String> {
    let ((pointee, _), (_, name)) = (parameter.rsplit_once('*')?, parameter.rsplit_once(' ')?);
    Some(format!("{pointee}* {name}"))
}
