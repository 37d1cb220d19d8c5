//! Each atomic operation has the type, order and scope that was asked for, and nothing beside it.

use crate::{PROBES, SCOPES};

const TYPES: [&str; 8] = ["u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64"];
const UPDATE_ORDERS: [(&str, &str); 5] = [
    ("Relaxed", "relaxed"),
    ("Acquire", "acquire"),
    ("Release", "release"),
    ("AcqRel", "acq_rel"),
    ("SeqCst", "acq_rel"),
];

/// Checks a method on each type, order and scope. `opcodes` gets the type and `.order.scope`.
fn check(
    method: &str,
    types: &[&str],
    orders: &[(&str, &str)],
    opcodes: impl Fn(&str, &str) -> Vec<String>,
) {
    for number in types {
        for (order, ptx_order) in orders {
            for (scope, ptx_scope) in SCOPES {
                let mut expected = opcodes(number, &format!(".{ptx_order}.{ptx_scope}"));
                if *order == "SeqCst" {
                    expected.insert(expected.len() - 1, format!("fence.sc.{ptx_scope}"));
                }
                let probe = format!("{method}_{number}_{order}_{scope}");
                assert_eq!(PROBES.atomics(&probe), expected, "{probe}");
            }
        }
    }
}

/// One `atom`, if `instruction` names one for the type; otherwise a load and a compare-exchange.
fn check_update(method: &str, types: &[&str], instruction: impl Fn(&str) -> Option<&str>) {
    check(method, types, &UPDATE_ORDERS, |number, how| {
        let (kind, bits) = number.split_at(1);
        let scope = &how[how.len() - 3..];
        match instruction(kind).filter(|_| bits != "16") {
            Some(instruction) => vec![format!("atom{how}.{instruction}{bits}")],
            None => vec![format!("ld.relaxed.{scope}.b{bits}"), format!("atom{how}.cas.b{bits}")],
        }
    });
}

#[test]
fn loads_and_stores() {
    for (method, opcode, order, strongest) in
        [("load", "ld", "Acquire", "acquire"), ("store", "st", "Release", "release")]
    {
        let orders = [("Relaxed", "relaxed"), (order, strongest), ("SeqCst", strongest)];
        check(method, &TYPES, &orders, |number, how| {
            vec![format!("{opcode}{how}.b{}", &number[1..])]
        });
    }
}

#[test]
fn exchanges() {
    check_update("swap", &TYPES, |_| Some("exch.b"));
    check("compare_exchange", &TYPES, &UPDATE_ORDERS, |number, how| {
        vec![format!("atom{how}.cas.b{}", &number[1..])]
    });
}

#[test]
fn arithmetic() {
    for method in ["fetch_add", "fetch_sub"] {
        check_update(method, &TYPES, |kind| Some(if kind == "f" { "add.f" } else { "add.u" }));
    }
    for (method, unsigned, signed) in
        [("fetch_min", "min.u", "min.s"), ("fetch_max", "max.u", "max.s")]
    {
        check_update(method, &TYPES, |kind| match kind {
            "u" => Some(unsigned),
            "i" => Some(signed),
            _ => None,
        });
    }
}

#[test]
fn bitwise_operations() {
    for (method, opcode) in [("fetch_and", "and.b"), ("fetch_or", "or.b"), ("fetch_xor", "xor.b")] {
        check_update(method, &TYPES[..6], |_| Some(opcode));
    }
}

#[test]
fn fences() {
    for (scope, ptx_scope) in SCOPES {
        assert!(PROBES.atomics(&format!("fence_Relaxed_{scope}")).is_empty());
        for order in ["Acquire", "Release", "AcqRel", "SeqCst"] {
            let kind = if order == "SeqCst" { "sc" } else { "acq_rel" };
            let found = PROBES.atomics(&format!("fence_{order}_{scope}"));
            assert_eq!(found, [format!("fence.{kind}.{ptx_scope}")], "{order}");
        }
    }
}
