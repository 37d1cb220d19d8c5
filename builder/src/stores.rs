//! Spells out the truncation in every store of part of a register.
//!
//! LLVM stores the low bits of a wide register with one narrow `st`. If a float instruction wrote
//! that register, ptxas (13.0, and the driver's) converts the number to an integer instead of taking
//! its bits, so `x.to_bits() as u16` would be stored as `x as u16`. It gets a `cvt` right.

/// Gives each such store a register of its own width.
pub fn apply(ptx: &str) -> String {
    ptx.lines().map(|line| narrowed(line).unwrap_or_else(|| line.into()) + "\n").collect()
}

fn narrowed(line: &str) -> Option<String> {
    let (opcode, _) = line.trim_start().split_once(char::is_whitespace)?;
    let stored: u32 = opcode.strip_prefix("st.")?.rsplit_once(['b', 'u', 's'])?.1.parse().ok()?;
    // No register has 8 bits.
    let narrow = stored.max(16);
    let (head, values) = line.trim().split_once("],")?;
    let values = values.split_once(';')?.0.trim();
    let (mut setup, mut operands) = (String::new(), Vec::new());
    for (index, value) in values.trim_matches(['{', '}']).split(',').map(str::trim).enumerate() {
        let wide = match value.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "%rd" => 64,
            "%r" => 32,
            _ => 0,
        };
        if wide > narrow {
            setup +=
                &format!(".reg .b{narrow} low{index}; cvt.u{narrow}.u{wide} low{index}, {value}; ");
            operands.push(format!("low{index}"));
        } else {
            operands.push(value.into());
        }
    }
    let operands = operands.join(", ");
    let operands = if values.starts_with('{') { format!("{{{operands}}}") } else { operands };
    (!setup.is_empty()).then(|| format!("\t{{ {setup}{head}], {operands}; }}"))
}

#[cfg(test)]
mod tests {
    use super::apply;

    #[test]
    fn a_store_of_part_of_a_register_goes_through_a_narrow_one() {
        assert_eq!(
            apply("\tst.shared.b32 \t[%rd3+4], %rd19;\n"),
            "\t{ .reg .b32 low0; cvt.u32.u64 low0, %rd19; st.shared.b32 \t[%rd3+4], low0; }\n"
        );
        assert_eq!(
            apply("\tst.v2.b8 [%rd3], {%rs1, %r2};\n"),
            "\t{ .reg .b16 low1; cvt.u16.u32 low1, %r2; st.v2.b8 [%rd3], {%rs1, low1}; }\n"
        );
    }

    #[test]
    fn other_lines_are_left_alone() {
        let ptx = "\tst.global.b32 [%rd1], %r1;\n\tst.b64 [%rd1], %rd2;\n\tst.b8 [%rd1], 7;\n\
                   \tld.global.b32 %rd2, [%rd1];\n";
        assert_eq!(apply(ptx), ptx);
    }
}
