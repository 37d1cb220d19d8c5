//! Prints the C header and the C++ header from the records of what is exported.

use core::fmt::{Display, Formatter, Result};

use super::abi::{CType, Function, Opaque, Parameter};
use super::{barriers, collectives, kernels, locks};
use warpsync_kernels::Mutex;

/// `warpsync.h`.
pub struct CHeader;

/// `warpsync.hpp`.
pub struct CppHeader;

const C_START: &str = "\
// The device functions and kernels of warpsync.ptx. Generated from warpsync's source: do not edit.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// Compile with `nvcc -rdc=true` for sm_75 or later, and link warpsync.ptx in. A C or C++ compiler
// sees only the types and the kernels' names.
//
// Threads are ranked by their linear index, x first, and each run of 32 in a block is a warp.
// A lock, semaphore or barrier lives in global or shared memory, and starts as all-zero bytes.

#ifndef WARPSYNC_H
#define WARPSYNC_H
";

const KERNEL_RULES: &str = "
// Kernels, to load by name with the driver API or CuPy. Any grid and any block of up to 1024 threads
// will do, and none needs dynamic shared memory. Each pointer is to global memory, and is followed
// by its number of elements. An index out of bounds traps, which ruins the CUDA context.
";

const CPP_START: &str = "\
// Scoped guards for the locks of warpsync.h. Generated from warpsync's source: do not edit.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef WARPSYNC_HPP
#define WARPSYNC_HPP

#include \"warpsync.h\"

namespace warpsync {
namespace detail {
// Locking gives a token that unlocking takes. Only the mutex has a use for it.
__device__ inline unsigned int lock(warpsync_mutex_t &it) { return warpsync_mutex_lock_ticket(&it); }
__device__ inline void unlock(warpsync_mutex_t &it, unsigned int token) { warpsync_mutex_unlock_ticket(&it, token); }
";

/// The guard classes: name, purpose, and the ending of the functions that each calls.
const GUARDS: [(&str, &str, &str); 2] = [
    ("lock_guard", "Holds any lock until the end of the scope.", ""),
    ("shared_lock_guard", "Holds a warpsync_rwlock_t as a reader.", "_shared"),
];

impl Display for CHeader {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(C_START)?;
        for types in [locks::TYPES, barriers::TYPES, collectives::TYPES] {
            types.iter().try_for_each(|opaque| opaque.fmt(f))?;
        }
        writeln!(f, "\n{}\n{}", barriers::Ballot::DEFINITION, kernels::LOCKED_U64)?;

        writeln!(f, "\n#ifdef __CUDACC__\nextern \"C\" {{")?;
        for function in locks::FUNCTIONS.iter().chain(barriers::FUNCTIONS) {
            comment(f, function.doc)?;
            writeln!(f, "__device__ {function};")?;
        }
        for (index, function) in collectives::BY_TYPE[0].iter().enumerate() {
            comment(f, function.doc)?;
            for functions in collectives::BY_TYPE {
                writeln!(f, "__device__ {};", functions[index])?;
            }
        }
        writeln!(f, "\n}}\n#endif")?;

        f.write_str(KERNEL_RULES)?;
        for kernel in kernels::FUNCTIONS {
            comment(f, kernel.doc)?;
            write!(f, "//     __global__ {kernel}\n#define ")?;
            kernel.symbol.chars().try_for_each(|letter| letter.to_ascii_uppercase().fmt(f))?;
            writeln!(f, " \"{}\"", kernel.symbol)?;
        }
        writeln!(f, "\n#endif")
    }
}

impl Display for CppHeader {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(CPP_START)?;
        for Function { symbol, parameters, .. } in locks::FUNCTIONS {
            let kind = parameters[0].kind.name;
            let verb = symbol.strip_prefix(kind.trim_end_matches('t')).unwrap_or_default();
            let (returns, token, end) = match verb.trim_end_matches("_shared") {
                _ if kind == <Mutex<()>>::NAME => continue,
                "lock" => ("unsigned int", "", " return 0;"),
                "unlock" => ("void", ", unsigned int", ""),
                _ => continue,
            };
            let head = format_args!("{returns} {verb}({kind} &it{token})");
            writeln!(f, "__device__ inline {head} {{ {symbol}(&it);{end} }}")?;
        }
        writeln!(f, "}}  // namespace detail")?;
        for (name, purpose, ending) in GUARDS {
            writeln!(
                f,
                "
// {purpose}
template <class Lock>
class {name} {{
 public:
  __device__ explicit {name}(Lock &lock) : lock_(lock), token_(detail::lock{ending}(lock)) {{}}
  __device__ ~{name}() {{ detail::unlock{ending}(lock_, token_); }}
  {name}(const {name} &) = delete;
  {name} &operator=(const {name} &) = delete;

 private:
  Lock &lock_;
  unsigned int token_;
}};"
            )?;
        }
        writeln!(f, "\n}}  // namespace warpsync\n\n#endif")
    }
}

fn comment(f: &mut Formatter, doc: &[&str]) -> Result {
    if !doc.is_empty() {
        writeln!(f)?;
    }
    doc.iter().try_for_each(|line| writeln!(f, "//{line}"))
}

impl Display for Opaque {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Self { name, doc, bytes, align } = self;
        let word = if *align == 8 { "unsigned long long" } else { "unsigned int" };
        comment(f, doc)?;
        writeln!(f, "typedef struct {name} {{ {word} opaque[{}]; }} {name};", bytes / align)
    }
}

/// The prototype.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} {}(", self.returns.name, self.symbol)?;
        for (index, Parameter { name, kind }) in self.parameters.iter().enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            write!(f, "{comma}{} {}{name}", kind.name, if kind.is_pointer { "*" } else { "" })?;
        }
        f.write_str(if self.parameters.is_empty() { "void)" } else { ")" })
    }
}
