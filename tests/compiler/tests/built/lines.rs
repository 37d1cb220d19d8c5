//! `.loc` names the user's lines, and changes no instruction.

use warpsync_module::ptx::ItemKind;

use crate::{assemble, builder, instructions, parse, ptx};

const SOURCE: &str = "#[kernel] pub fn probe(data: Global<f32>, lock: Global<Mutex<u64>>) {
    let value = data.read(grid().rank());
    block().sync();
    lock.at(0).with_lock(|total| {
        *total = total.rotate_left(1) ^ spread(value);
    });
    data.write(0, value % 3.0);
}
fn spread(value: f32) -> u64 {
    u64::from(warp().shuffle_xor(value.to_bits(), 1))
}";

/// The source lines in force at the instructions that start with `opcode`.
fn lines_of(ptx: &str, opcode: &str) -> Vec<&'static str> {
    let text = |line: u32| SOURCE.lines().nth(line as usize - 2).unwrap().trim();
    let found = instructions(ptx).into_iter().filter(|it| it.opcode.starts_with(opcode));
    let mut lines = Vec::from_iter(found.map(|it| it.line.map_or("", text)));
    lines.dedup();
    lines
}

fn files(ptx: &str) -> Vec<String> {
    let file = |kind| if let ItemKind::File(_, path) = kind { Some(path) } else { None };
    parse(ptx).items.into_iter().filter_map(|item| file(item.kind)).collect()
}

#[test]
fn each_instruction_has_the_innermost_line_of_the_users() {
    let ptx = ptx(&builder("lines", SOURCE));
    assert_eq!(files(&ptx), ["src/lib.rs"]);
    assert_eq!(lines_of(&ptx, "barrier.sync"), ["block().sync();"]);
    assert!(lines_of(&ptx, "shfl").contains(&"u64::from(warp().shuffle_xor(value.to_bits(), 1))"));
    assert!(lines_of(&ptx, "ld.global.b32").contains(&"let value = data.read(grid().rank());"));
    assert!(lines_of(&ptx, "st.global.b32").contains(&"data.write(0, value % 3.0);"));
    // What writes the fault record is the library's alone.
    assert_eq!(lines_of(&ptx, "trap"), [""]);
}

#[test]
fn the_machine_code_is_the_same_without_lines() {
    let builder = builder("no-lines", SOURCE);
    let (with, without) = (ptx(&builder), ptx(&builder.line_info(false)));
    let has_lines = |ptx| instructions(ptx).iter().any(|it| it.line.is_some());
    assert!(has_lines(&with) && !has_lines(&without) && files(&without).is_empty());
    let code =
        |ptx| Vec::from_iter(instructions(ptx).into_iter().map(|it| (it.opcode, it.operands)));
    assert_eq!(code(&with), code(&without));
    assert!(assemble("no-lines", &with, 90).1 == assemble("no-lines", &without, 90).1);
}
