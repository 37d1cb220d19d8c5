#!/usr/bin/env python3
"""Checks that libnvvm knows each LLVM intrinsic that the Rust files declare.

    known_intrinsics.py LIBNVVM FILE...

libnvvm takes one that it does not know for an external function, and says nothing.
"""

import ctypes
import re
import sys
from pathlib import Path

DECLARATION = re.compile(r'#\[link_name = "(llvm\.[^"]+)"\][^(]*(?:\(crate\))?[^(]*\(([^)]*)\)(?: -> ([^;]+))?;')
# In a macro's table, one that takes and gives nothing.
BARE = re.compile(r'" = "(llvm\.[^"]+)";')
TYPES = {"": "void", "bool": "i1", "u32": "i32", "u64": "i64", "f32": "float", "f64": "double", "*const u8": "i8*"}
HEADER = """
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"""


def caller(name: str, parameters: str, returns: str) -> str:
    """A module whose one function passes its parameters to the intrinsic."""
    types = [TYPES[parameter.split(":")[1].strip()] for parameter in parameters.split(",") if parameter.strip()]
    values = ", ".join(f"{kind} %p{index}" for index, kind in enumerate(types))
    result = TYPES[returns]
    call = f"call {result} @{name}({values})"
    body = f"{call}\nret void" if result == "void" else f"%result = {call}\nret {result} %result"
    return f"{HEADER}declare {result} @{name}({', '.join(types)})\ndefine {result} @f({values}) {{\n{body}\n}}\n"


def compiles_to_instructions(nvvm: ctypes.CDLL, module: str) -> bool:
    program, size, text = ctypes.c_void_p(), ctypes.c_size_t(), module.encode()
    nvvm.nvvmCreateProgram(ctypes.byref(program))
    nvvm.nvvmAddModuleToProgram(program, text, ctypes.c_size_t(len(text)), b"probe")
    if nvvm.nvvmCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=compute_75")) != 0:
        return False
    nvvm.nvvmGetCompiledResultSize(program, ctypes.byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    nvvm.nvvmGetCompiledResult(program, ptx)
    return b".extern" not in ptx.value


def main() -> None:
    nvvm = ctypes.CDLL(sys.argv[1])
    source = "".join(Path(file).read_text(encoding="utf-8") for file in sys.argv[2:])
    declarations = DECLARATION.findall(source) + [(name, "", "") for name in BARE.findall(source)]
    if not declarations or len(declarations) != source.count('"llvm.'):
        sys.exit("error: an intrinsic is declared in a form that this script cannot read")
    unknown = [parts[0] for parts in declarations if not compiles_to_instructions(nvvm, caller(*parts))]
    if unknown:
        sys.exit(f"error: libnvvm does not know {', '.join(unknown)}")
    print(f"libnvvm knows {', '.join(name for name, _, _ in declarations)}")


if __name__ == "__main__":
    main()
