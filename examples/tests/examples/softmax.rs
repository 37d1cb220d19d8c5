//! `softmax` itself fails if the device and the CPU disagree.

use warpsync::Device;
use warpsync_examples::softmax::{Storage, parse, softmax};

use crate::devices;

#[test]
fn rows_of_any_length_and_size_sum_to_one() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut rows = parse("\u{feff}1000 1000\r\n\r\n-inf 3\t3 3 3\n".as_bytes()).unwrap();
    rows.extend([1, 255, 1025, 4096].map(|len| (0..len).map(|_| rng.f32() * 30.0).collect()));
    for device in devices(1) {
        for storage in [Storage::Single, Storage::Half] {
            let shares = softmax(&device, &rows, storage).unwrap();
            assert_eq!(shares[..2], [vec![0.5; 2], vec![0.0, 0.25, 0.25, 0.25, 0.25]]);
            assert!(shares.iter().all(|row| (row.iter().sum::<f32>() - 1.0).abs() < 1e-3));
        }
    }
}

#[test]
fn each_way_to_save_a_table_gives_the_same_rows() {
    let tables = [
        "1.5,-2\n3\n",
        "1.5, -2\r3\r",
        " 1.5   -2\r\n\r\n\t3",
        "1.5,\t−2\t\n3",
        "1.5;-2\n3",
        "sep=;\n1,5;-2\n3;",
        "1,5\t-2\n3\t",
        "\"1.5\",\"-2\"\n\"3\"",
        "\"1.5\", \"-2\"\n\"3\"",
        "\"1.5\" \"-2\"\n\"3\"",
        "\"1,5\",-2\n3",
        "1.5,-2,\n,,\n3,,\n",
    ];
    for table in tables {
        let utf16 = "\u{feff}".encode_utf16().chain(table.encode_utf16());
        for bytes in [table.into(), Vec::from_iter(utf16.flat_map(u16::to_le_bytes))] {
            assert_eq!(parse(&bytes).unwrap(), [vec![1.5, -2.0], vec![3.0]], "{table:?}");
        }
    }
    assert_eq!(parse(b"1,5\n1 234").unwrap(), [[1.0, 5.0], [1.0, 234.0]]);
    assert_eq!(parse(b"1,234;0,125").unwrap(), [[1.234, 0.125]]);
}

#[test]
fn a_mark_that_can_be_read_in_two_ways_is_refused() {
    let tables = [
        ("1,5 2,5", "decimal comma"),
        ("1,5, 2,5", "decimal comma"),
        ("1,234\t5", "decimal comma"),
        ("1,5;2.5", "decimal comma"),
        ("1 234,5;2", "thousands"),
        ("1\t\t2", "a cell is empty"),
    ];
    for (table, cause) in tables {
        let refusal = format!("{:#}", parse(format!("7\r{table}").as_bytes()).unwrap_err());
        assert!(refusal.starts_with("line 2: ") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn bad_tables_are_refused_with_the_cause() {
    let refusal = |text: &str| {
        let shares = parse(text.as_bytes())
            .and_then(|rows| softmax(&Device::simulator(), &rows, Storage::Half));
        format!("{:#}", shares.unwrap_err())
    };
    assert_eq!(refusal("1\n\n2,x"), "line 3: \"x\" is no number");
    assert!(refusal("1,,2").starts_with("line 1: a cell is empty"));
    assert!(refusal("\ncat,dog\n1,2").starts_with("line 2 has no number: remove any title"));
    assert!(refusal("1\n1e6").starts_with("row 2 has no softmax: as f16"));
    assert!(refusal("-inf").starts_with("row 1 has no softmax"));
    assert!(refusal(&"1 ".repeat(4097)).ends_with("the limit is 4096"));
}
