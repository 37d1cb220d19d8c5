//! Panics cost nothing until they happen.

use crate::{assemble, builder, instructions, parse, ptx, strings};

/// A formatter's symbol, or a function that calls through a pointer.
fn formatting(ptx: &str) -> Option<&str> {
    let formatter =
        parse(ptx).items.iter().filter_map(|it| it.name()).find(|it| it.contains("3fmt"));
    let mut calls = instructions(ptx).into_iter().filter(|it| it.opcode.starts_with("call"));
    let indirect = calls.find(|call| call.operands.iter().any(|it| it.starts_with('%')));
    formatter.or(indirect.map(|call| call.function))
}

/// The PTX and the number of registers, of a kernel that stores `value`.
fn cost(name: &str, value: &str) -> (String, u32) {
    let source = format!(
        "#[kernel] pub fn probe(input: Global<f32>, output: Global<f32>, low: f32, table: [f32; 4]) {{
            let rank = grid().rank();
            output.write(rank, {value});
        }}
        #[cold] #[inline(never)] fn fail(with: &dyn core::fmt::Debug) -> ! {{ panic!(\"{{with:?}}\") }}"
    );
    let ptx = ptx(&builder(name, &source));
    let (log, _) = assemble(name, &ptx, 90);
    let registers =
        log.split_once("Used ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    (ptx, registers.unwrap_or_else(|| panic!("{log}")))
}

#[test]
fn no_way_to_panic_brings_formatting_or_many_registers() {
    let (_, bare) = cost("bare", "input.read(rank)");
    let ways = [
        ("clamp", "input.read(rank).clamp(low, 9.0)", ""),
        (
            "expect",
            "input.get(rank).expect(\"there is one for each thread\")",
            "one for each thread",
        ),
        (
            "result",
            "f32::from(u8::try_from(rank).expect(\"there is one for each thread\"))",
            "one for each thread",
        ),
        ("assert_eq", "{ assert_eq!(input.read(rank), low, \"at {rank}\"); low }", "assert_eq!"),
        ("index", "table[rank]", "index out of bounds"),
        ("range", "table[rank..][0]", "range out of bounds"),
        ("text", "\"größe\"[rank..].len() as f32", "character boundary"),
        ("helper", "input.get(rank).unwrap_or_else(|| fail(&(low, rank)))", ""),
    ];
    for (name, value, message) in ways {
        let (ptx, registers) = cost(name, value);
        assert_eq!(formatting(&ptx), None, "{name} formats");
        let count = instructions(&ptx).len();
        assert!(count < 250, "{name} has {count} instructions");
        assert!(
            registers <= bare + 8,
            "{name} has {registers} registers, and the bare kernel {bare}"
        );
        assert!(strings(&ptx).iter().any(|it| it.contains(message)), "{name} has lost its message");
    }
}

#[test]
fn no_panic_of_cores_brings_formatting_into_a_crate_of_many_kernels() {
    let values = [
        "data.get(9).unwrap()",
        "u8::try_from(n).unwrap().into()",
        "n.clamp(data.read(1), 7)",
        "(n as f64).clamp(data.read(1).into(), 7.0) as u32",
        "7 / n + 7 % n",
        "n.ilog2() + n.isqrt() + n.ilog(data.read(1))",
        "(0..99).step_by(n as usize).sum()",
        "table.chunks(n as usize).count() as u32",
        "table.split_at(n as usize).1[0]",
        "{ table.copy_from_slice(&[1, 2, 3, 4, 5][n as usize..]); table[0] }",
        "{ table.swap(0, n as usize); table.rotate_left(n as usize); table[0] }",
        "{ table.copy_within(1..n as usize, 0); table[0] }",
        "{ table.sort_unstable_by_key(|word| word ^ n); table[0] }",
        "<[u32; 2]>::try_from(&table[n as usize..]).unwrap()[0]",
        "{ let cell = core::cell::RefCell::new(n); let _held = (n > 1).then(|| cell.borrow()); cell.take() }",
        "char::from_digit(1, n).unwrap() as u32",
        "{ assert_ne!(table, [n; 4]); assert!(n > 1, \"{n} {:?}\", 0.5 * n as f32); n }",
        "if n > 1 { unreachable!(\"{table:?}\") } else { todo!(\"{n}\") }",
    ];
    let kernels = values.iter().enumerate().map(|(index, value)| {
        format!(
            "#[kernel] pub fn probe_{index}(data: Global<u32>, n: u32, mut table: [u32; 4]) {{
                data.write(0, {value});
            }}"
        )
    });
    let ptx = ptx(&builder("many-panics", &String::from_iter(kernels)));
    assert_eq!(parse(&ptx).functions().filter(|it| it.is_kernel).count(), values.len());
    assert_eq!(formatting(&ptx), None);
}
