//! Spells out the truncation in every store of part of a register.
//!
//! LLVM stores the low bits of a wide register with one narrow `st`. If a float instruction wrote
//! that register, ptxas (13.0, and the driver's) converts the number to an integer instead of taking
//! its bits, so `x.to_bits() as u16` would be stored as `x as u16`. It gets a `cvt` right.

use warpsync_module::ptx::{
    Declaration, Function, Instruction, StatementKind, elements, type_bits,
};

/// The registers that are in scope.
pub struct Registers<'a> {
    declared: Vec<Declaration<'a>>,
    /// How many had been declared where each open block began.
    blocks: Vec<usize>,
}

impl<'a> Registers<'a> {
    pub fn new(function: &Function<'a>) -> Self {
        Self { declared: [&function.results[..], &function.parameters].concat(), blocks: vec![] }
    }

    pub fn follow(&mut self, statement: &StatementKind<'a>) {
        match statement {
            StatementKind::Open => self.blocks.push(self.declared.len()),
            StatementKind::Close => self.declared.truncate(self.blocks.pop().unwrap_or(0)),
            StatementKind::Declared(all) => self.declared.extend(all),
            _ => {}
        }
    }

    /// The type of a register, or of an element such as `pair.x`.
    fn kind(&self, operand: &str) -> Option<&'a str> {
        let name = operand.split('.').next()?;
        self.declared.iter().rfind(|it| it.space == ".reg" && it.covers(name)).map(|it| it.ty)
    }
}

/// Gives such a store registers of its own width. The error is why the store cannot be read.
pub fn narrowed(store: &Instruction, registers: &Registers) -> Result<Option<String>, String> {
    let Instruction { guard, opcode, operands } = store;
    let Some(stored) =
        (store.operation() == "st").then(|| store.modifiers().find_map(type_bits)).flatten()
    else {
        return Ok(None);
    };
    let [address, source, rest @ ..] = &operands[..] else {
        return Err("a store takes an address and a value".into());
    };
    // No register has 8 bits.
    let narrow = stored.max(16);
    let vector = elements(source);
    let (mut setup, mut values) = (String::new(), Vec::new());
    for (index, value) in vector.clone().unwrap_or(vec![source]).into_iter().enumerate() {
        values.push(value.to_owned());
        if value == "_"
            || value.starts_with(|first: char| "-(".contains(first) || first.is_ascii_digit())
        {
            continue;
        }
        let kind = registers.kind(value).ok_or(format!("`{value}` is no declared register"))?;
        let Some(wide) = type_bits(kind).filter(|&wide| wide > narrow) else { continue };
        if vector.is_none() && store.has(&["v2", "v4", "v8"]) {
            return Err(format!("the elements of `{value}` are not written in braces"));
        }
        let mut value = value.to_owned();
        if kind.starts_with('f') {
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
    Ok(Some(format!("{setup}{guard}{opcode} {operands};")))
}

#[cfg(test)]
mod tests {
    use crate::repairs::repaired as repair;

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
