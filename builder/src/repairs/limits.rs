//! Refuses a module that the driver would refuse whole, and says how much stack it needs.

use std::collections::{BTreeMap, BTreeSet};

use warpsync_module::names::STACK;
use warpsync_module::ptx::Module;

use super::calls::Calls;
use crate::Error;

/// The limit of PTX before version 8.1.
const PARAMETER_BYTES: u64 = 4352;
pub const STATIC_SHARED_BYTES: u64 = 48 << 10;
/// The most local memory that a thread can have.
const STACK_BYTES: u64 = 512 << 10;
/// What a function can add to its frame by saving every register.
const SAVED_REGISTER_BYTES: u64 = 1 << 10;
/// The functions that the driver supplies.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// What the user has allowed.
#[derive(Clone, Debug)]
pub struct Limits {
    pub recursion_bytes: u64,
    pub linked_later: Vec<String>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { recursion_bytes: 32 << 10, linked_later: vec![] }
    }
}

impl Limits {
    /// The module, with a request for stack if the driver cannot work out how much it needs.
    pub fn apply(&self, ptx: String) -> Result<String, Error> {
        let module = Module::parse(&ptx).and_then(|module| Calls::new(&module));
        let module = module.map_err(Error::unreadable(&ptx))?;
        let supplied = |name: &&str| {
            SYSTEM_CALLS.contains(name) || self.linked_later.iter().any(|n| n == name)
        };
        if let Some(name) = module.undefined.iter().find(|name| !supplied(name)) {
            return Err(Error::Undefined((*name).into()));
        }
        let mut request = None;
        for (name, _) in module.functions.iter().filter(|(_, function)| function.is_kernel) {
            request = request.max(self.check(&module, name)?);
        }
        Ok(match request {
            // The host reads a variable's size with no copy, also where it has no text.
            Some(bytes) => format!("{ptx}.weak .global .b8 {STACK}[{bytes}];\n"),
            None => ptx,
        })
    }

    /// The stack that the host must set aside for a kernel, if any.
    fn check<'a>(&self, module: &Calls<'a>, kernel: &'a str) -> Result<Option<u64>, Error> {
        let names: BTreeSet<_> = module.reached_from(kernel).into_iter().chain([kernel]).collect();
        let functions = || names.iter().map(|name| &module.functions[name]);
        let shared: BTreeMap<_, _> = functions().flat_map(|function| &function.shared).collect();
        let recursive = names.iter().any(|name| module.reached_from(name).contains(name));
        let unknown = recursive || functions().any(|function| function.calls_pointers);
        let saved = if unknown { SAVED_REGISTER_BYTES } else { 0 };
        let stack = deepest(module, kernel, saved, &mut BTreeMap::new())
            .saturating_add(if recursive { self.recursion_bytes } else { 0 });
        let needs = [
            (module.functions[kernel].parameter_bytes, PARAMETER_BYTES, "parameters"),
            (shared.into_values().sum(), STATIC_SHARED_BYTES, "static shared memory"),
            (stack, STACK_BYTES, "stack"),
        ];
        match needs.into_iter().find(|(bytes, limit, _)| bytes > limit) {
            Some((bytes, limit, of)) => {
                Err(Error::TooLarge { kernel: kernel.into(), of, bytes, limit })
            }
            None => Ok(unknown.then_some(stack)),
        }
    }
}

/// The frames along the deepest chain of calls from `name`, with no function counted twice.
fn deepest<'a>(
    module: &Calls<'a>,
    name: &'a str,
    saved: u64,
    known: &mut BTreeMap<&'a str, u64>,
) -> u64 {
    if let Some(&bytes) = known.get(name) {
        return bytes;
    }
    known.insert(name, 0);
    let function = &module.functions[name];
    let below = function.callees.iter().map(|callee| deepest(module, callee, saved, known)).max();
    let bytes = function.frame_bytes.saturating_add(saved).saturating_add(below.unwrap_or(0));
    known.insert(name, bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is added to the module, or the error.
    fn outcome(ptx: &str) -> String {
        let limits = Limits { recursion_bytes: 10_000, linked_later: vec!["later".into()] };
        limits
            .apply(ptx.into())
            .map_or_else(|error| error.to_string(), |all| all[ptx.len()..].into())
    }

    #[track_caller]
    fn assert_says(ptx: &str, words: &str) {
        assert!(outcome(ptx).contains(words), "{}", outcome(ptx));
    }

    #[test]
    fn parameters_are_counted_with_their_padding() {
        let kernel = |bytes| {
            format!(
                ".entry k(.param .u8 a, .param .u64 .ptr .align 1 b, .param .align 4 .b8 c[{bytes}]) {{}}"
            )
        };
        assert_eq!(outcome(&kernel(4336)), "");
        assert_says(&kernel(4337), "`k` needs 4353 bytes of parameters, and the limit is 4352");
    }

    #[test]
    fn only_the_shared_arrays_that_a_kernel_reaches_count() {
        let module = ".shared .b32 a[8192]; .shared .b8 b[16385]; .extern .shared .b8 c[];\
                      .func f() { mov.u64 %rd1, a; } .entry one() { mov.u64 %rd1, b; mov.u64 %rd1, c; }";
        assert_eq!(outcome(module), "");
        let both = format!("{module} .entry two() {{ call f; mov.u64 %rd1, b; }}");
        assert_says(&both, "`two` needs 49153 bytes of static shared memory");
    }

    #[test]
    fn an_undefined_symbol_is_named() {
        assert_eq!(outcome(".extern .func (.param .b32 r) vprintf(); .extern .func later();"), "");
        assert_says(".extern .func (.param .b32 r) missing\n(.param .b8 a);", "`missing`");
        // What libnvvm makes of an intrinsic that it does not know.
        assert_says(
            ".extern .func (.param .b32 r) llvm.nvvm.activemask\n()\n;",
            "`llvm.nvvm.activemask`",
        );
        assert_says(".extern .global .align 4 .b8 TABLE[16];", "`TABLE`");
    }

    #[test]
    fn stack_is_requested_where_the_driver_cannot_count_it() {
        let leaf = |bytes| format!(".func f() {{ .local .align 8 .b8 depot[{bytes}]; }}");
        let direct = ".entry k() { .local .b8 depot[16]; call.uni f, (); }";
        assert_eq!(outcome(&(leaf(100) + direct)), "");
        assert_says(&(leaf(524_273) + direct), "`k` needs 524289 bytes of stack");
        let pointer = ".global .u64 table[1] = {f}; .entry k() { call (r), %rd1, (), prototype; }";
        assert_says(&(leaf(100) + pointer), "warpsync_stack[2148]");
        let mutual = ".func g(); .func f() { call g; } .func g() { @p call f; }";
        assert_eq!(outcome(mutual), "");
        assert_says(&format!("{mutual}{direct}"), "warpsync_stack[13088]");
    }
}
