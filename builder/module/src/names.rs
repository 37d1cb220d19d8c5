//! Every mark and symbol by which a kernel, the builder, the interpreter and the host know each other.
//!
//! A *mark* is a comment in the PTX. Its first word is its name, and the rest are its values.

macro_rules! names {
    ($($(#[$meaning:meta])* $name:ident = $text:literal;)*) => {
        $($(#[$meaning])* pub const $name: &str = $text;)*

        const ALL: &[&str] = &[$($text),*];

        /// One of the [`names`](crate::names) as a literal, for `asm!` and for attributes.
        #[macro_export]
        macro_rules! name {
            $(($name) => { $text };)*
        }
    };
}

names! {
    /// What every mark starts with.
    MARK = "// warpsync.";
    /// How the first line starts of a module that the builder made. The compiler's name follows.
    COMPILED_BY = "// Compiled by";
    /// A kernel's name, its most threads and its fewest blocks. The builder makes directives of it.
    BOUNDS = "// warpsync.bounds";
    /// A kernel's name, and what its source was. A launch compares that with the host's.
    IDENTITY = "// warpsync.identity";
    /// A kernel's name, and `name:kind:type` for each parameter, from which its C header is made.
    SIGNATURE = "// warpsync.signature";
    /// A struct's crate, its name with its parameters, and `name:type` for each field, for the same.
    FIELDS = "// warpsync.fields";
    /// A feature that no kernel depends on, which a launch therefore does not compare.
    ONE_SIDED = "// warpsync.one_sided";
    /// The name of a variable that never changes.
    CONSTANT = "// warpsync.constant";
    /// Where `allow_race` begins.
    ALLOW_RACES = "// warpsync.races.allow";
    /// Where it ends.
    CHECK_RACES = "// warpsync.races.check";
    /// A step of a split barrier that is made of atomics. It goes on as an instruction does.
    SPLIT = "// warpsync.split.";
    /// A wait has looked in vain. A launch with a time limit gives up here.
    WAITING = "// warpsync.waiting";
    /// A register whose value LLVM does not know. The builder hides a constant from ptxas too.
    OPAQUE = "// warpsync.opaque";
    /// A kernel's name, and the blocks of its cluster. The builder makes directives of it.
    CLUSTER = "// warpsync.cluster";
    /// The next arrival at the cluster's barrier is the last of its block.
    LAST_ARRIVAL = "// warpsync.last_arrival";
    /// An instruction that only the interpreter runs.
    INTERPRETED = "// warpsync.interpreted";

    /// What every symbol of ours starts with.
    PREFIX = "warpsync_";
    /// The variable in which the host stores the address of its fault record.
    FAULT_RECORD = "warpsync_fault_record";
    /// Set by the first thread that faults.
    FAULT_CLAIM = "warpsync_fault_claim";
    /// Its size is the stack that a thread needs, if the driver cannot work that out.
    STACK = "warpsync_stack";
    /// A word of constant memory that is 0. The host could write it, so ptxas cannot know that.
    ZERO = "warpsync_zero";
    /// The table in which the waits of a launch with a time limit are told to give up, and answer.
    WATCH = "warpsync_watch";
    /// A kernel that only traps, to end a launch that is past its time limit.
    STOP = "warpsync_stop";
    /// In the names of the functions by which a collective counts its block's threads.
    MEET = "warpsync_meet_";
    /// The dynamic shared memory.
    DYNAMIC_SHARED = "warpsync_dynamic_shared";
    /// What stands between a kernel's name and the number of one of its shared arrays.
    SHARED_ARRAY = "_shared_";
    /// An LLVM function that makes a pointer of an address in the shared window.
    SHARED_POINTER = "warpsync_shared_pointer";
    /// The same for an address in global memory.
    GLOBAL_POINTER = "warpsync_global_pointer";
    /// The reverse of [`SHARED_POINTER`].
    SHARED_ADDRESS = "warpsync_shared_address";
    /// Under Rust-CUDA, the function that reports a panic.
    PANIC = "warpsync_panic";
    /// The same, for a message that is plain text.
    PLAIN_PANIC = "warpsync_plain_panic";
    /// Under Rust-CUDA, what stands in for the method of `u128`.
    ROTATE_LEFT = "warpsync_rotate_left";
    /// The same.
    ROTATE_RIGHT = "warpsync_rotate_right";
    /// The same, for the method of `i128`.
    OVERFLOWING_MUL = "warpsync_overflowing_mul";
    /// Under Rust-CUDA, the function that shows the builder what its repairs are to find.
    SAMPLES = "warpsync_samples";

    /// The library's panic for this misuse. The host makes a checker's report of it.
    LEFT_A_COLLECTIVE = "a thread has exited before a collective that needs it";
}

/// What ptxas refuses as a symbol. It defines a function `A7` itself.
pub const RESERVED_BY_PTX: [&str; 4] = ["A7", "WARP_SZ", "function_name", "inlined_at"];
/// How the symbols start that rustc, LLVM, ptxas and the driver make up.
const RESERVED_STARTS: [&str; 6] = ["_R", "__local_depot", "__cuda", "__nv", "__UDT", "__UFT"];

/// Who else has a use for this symbol, so that no kernel can have it.
pub fn reserver(symbol: &str) -> Option<&'static str> {
    let is_made_up = RESERVED_STARTS.iter().any(|start| symbol.starts_with(start));
    let reservers = [
        (RESERVED_BY_PTX.contains(&symbol), "PTX"),
        (is_made_up, "the compiler"),
        (symbol.starts_with(PREFIX) && ALL.contains(&symbol), "warpsync"),
    ];
    reservers.into_iter().find_map(|(reserves, who)| reserves.then_some(who))
}
