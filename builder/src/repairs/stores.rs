//! Spells out the truncation in every store of part of a register.
//!
//! LLVM stores the low bits of a wide register with one narrow `st`. If a float instruction wrote
//! that register, ptxas (13.0, and the driver's) converts the number to an integer instead of taking
//! its bits, so `x.to_bits() as u16` would be stored as `x as u16`. It gets a `cvt` right.

use super::statement::{Instruction, Statement, bits, is_name, list, words};

/// The registers that are in scope.
#[derive(Default)]
pub struct Registers<'a> {
    declared: Vec<Declared<'a>>,
    /// How many had been declared where each open block began.
    blocks: Vec<usize>,
}

struct Declared<'a> {
    name: &'a str,
    /// `%r<9>` declares `%r0` to `%r8`.
    count: Option<u32>,
    kind: &'a str,
}

impl<'a> Registers<'a> {
    pub fn follow(&mut self, statement: &Statement<'a>) {
        match statement.text {
            "{" => self.blocks.push(self.declared.len()),
            "}" => self.declared.truncate(self.blocks.pop().unwrap_or(0)),
            text if text.starts_with(".reg") => self.declare(text),
            _ => {
                let parameters = statement.function().map_or(vec![], |(_, all)| list(all));
                let registers = parameters.into_iter().filter(|text| text.starts_with(".reg"));
                registers.for_each(|text| self.declare(text));
            }
        }
    }

    fn declare(&mut self, text: &'a str) {
        let Some(kind) = words(text).find(|word| bits(word).is_some()) else { return };
        for item in list(text) {
            let mut words = words(item).skip_while(|word| !is_name(word));
            let (name, count) = (words.next().unwrap_or_default(), words.next());
            self.declared.push(Declared { name, count: count.and_then(|n| n.parse().ok()), kind });
        }
    }

    /// The type of a register, or of an element such as `pair.x`.
    fn kind(&self, operand: &str) -> Option<&'a str> {
        let operand = words(operand).next()?;
        let found = self.declared.iter().rfind(|Declared { name, count, .. }| match count {
            Some(count) => operand
                .strip_prefix(name)
                .is_some_and(|number| number.parse().is_ok_and(|number: u32| number < *count)),
            None => operand == *name,
        });
        found.map(|declared| declared.kind)
    }
}

/// Gives such a store registers of its own width. The error is why the store cannot be read.
pub fn narrowed(store: &Instruction, registers: &Registers) -> Result<Option<String>, String> {
    let Instruction { guard, opcode, operands } = store;
    let Some(stored) = opcode.starts_with("st.").then(|| words(opcode).find_map(bits)).flatten()
    else {
        return Ok(None);
    };
    let [address, source, rest @ ..] = &operands[..] else {
        return Err("a store takes an address and a value".into());
    };
    // No register has 8 bits.
    let narrow = stored.max(16);
    let vector = source.strip_prefix('{').and_then(|inside| inside.strip_suffix('}'));
    let (mut setup, mut values) = (String::new(), Vec::new());
    for (index, value) in list(vector.unwrap_or(source)).into_iter().enumerate() {
        values.push(value.to_owned());
        if !is_name(value) || value == "_" {
            continue;
        }
        let kind = registers.kind(value).ok_or(format!("`{value}` is no declared register"))?;
        let Some(wide) = bits(kind).filter(|&wide| wide > narrow) else { continue };
        if vector.is_none() && words(opcode).any(|word| [".v2", ".v4", ".v8"].contains(&word)) {
            return Err(format!("the elements of `{value}` are not written in braces"));
        }
        let mut value = value.to_owned();
        if kind.starts_with(".f") {
            setup += &format!(".reg .b{wide} %bits{index}; mov.b{wide} %bits{index}, {value}; ");
            value = format!("%bits{index}");
        }
        setup +=
            &format!(".reg .b{narrow} %low{index}; cvt.u{narrow}.u{wide} %low{index}, {value}; ");
        values[index] = format!("%low{index}");
    }
    if setup.is_empty() {
        return Ok(None);
    }
    let values = values.join(", ");
    let source = if vector.is_some() { format!("{{{values}}}") } else { values };
    let operands = [&[*address, &source], rest].concat().join(", ");
    Ok(Some(format!("{{ {setup}{guard}{opcode} {operands}; }}")))
}

#[cfg(test)]
mod tests {
    use crate::Error;

    const DECLARED: &str =
        ".reg .b16 %rs<3>; .reg .b32 %r<3>, word; .reg .b64 %rd<20>; .reg .f32 %f<2>;";

    fn repair(code: &str) -> Result<String, Error> {
        crate::repairs::repair(&format!("{DECLARED}{code}")).map(|ptx| ptx[DECLARED.len()..].into())
    }

    #[test]
    fn a_store_of_part_of_a_register_goes_through_a_narrow_one() {
        let rewrites = [
            (
                "st.shared.b32 \t[%rd3+4], %rd19;",
                "{ .reg .b32 %low0; cvt.u32.u64 %low0, %rd19; st.shared.b32 [%rd3+4], %low0; }",
            ),
            (
                "@!%p1 st.v2.b8 [%rd3],\n{%rs1, word};",
                "{ .reg .b16 %low1; cvt.u16.u32 %low1, word; @!%p1 st.v2.b8 [%rd3], {%rs1, %low1}; }",
            ),
            (
                "st.L2::cache_hint.b16 [%rd3], %f1, %rd2;",
                "{ .reg .b32 %bits0; mov.b32 %bits0, %f1; .reg .b16 %low0; cvt.u16.u32 %low0, %bits0; \
                 st.L2::cache_hint.b16 [%rd3], %low0, %rd2; }",
            ),
        ];
        for (store, rewritten) in rewrites {
            let line = |store| format!("\tagain: fence.sc.cta; {store} fence.sc.gpu; // kept\n");
            assert_eq!(repair(&line(store)).unwrap(), line(rewritten));
        }
    }

    #[test]
    fn all_else_is_left_alone() {
        let ptx = "st.global.b32 [%rd1], %r1; st.b64 [%rd1], %rd2; st.b8 [%rd1], 7; // st.b8 [a], %r1;\n\
                   ld.global.b32 %rd2, [%rd1]; { .reg .b16 word; st.b16 [%rd1], word; }\n";
        assert_eq!(repair(ptx).unwrap(), ptx);
    }

    #[test]
    fn a_store_that_cannot_be_read_is_an_error() {
        let stores = [
            "st.b8 [%rd1];",
            "{ .reg .b32 gone; } st.b8 [%rd1], gone;",
            ".reg .v2 .b32 pair; st.volatile.v2.b8 [%rd1], pair;",
        ];
        for store in stores {
            let message = repair(store).unwrap_err().to_string();
            assert!(message.contains(store), "{message}");
        }
    }
}
