//! The `warpsync litmus` command.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// A flag raised and read with these instructions, around a weak store and load of `x`.
fn message_passing(raise: &str, read: &str, witness: i32) -> String {
    format!(
        "PTX message passing\n{{ x = 0; flag = 0; }}\n\
         P0@cta 0,gpu 0   | P1@cta 1,gpu 0    ;\n\
         st.weak x, 1     | {read} r0, flag   ;\n\
         {raise} flag, 1  | beq r0, 0, LC0    ;\n\
                          | ld.weak r1, x     ;\n\
                          | LC0:              ;\n\
         exists (P1:r0 == 1 /\\ P1:r1 == {witness})\n"
    )
}

fn litmus(folder: &Path, arguments: &[&str]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpsync"));
    let output = command.current_dir(folder).arg("litmus").args(arguments).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn each_file_gets_a_verdict_or_a_message() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("litmus");
    fs::create_dir_all(&folder).unwrap();
    for (name, text) in [
        ("ordered", message_passing("st.release.gpu", "ld.acquire.gpu", 0)),
        ("narrow", message_passing("st.release.cta", "ld.acquire.gpu", 2)),
        ("delivered", message_passing("st.release.gpu", "ld.acquire.gpu", 1)),
        ("texture", message_passing("st.release.gpu", "tld.weak", 0)),
        ("huge", " ".repeat(1 << 20)),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }

    let verdicts = "ordered\tnone\nnarrow\trace\ndelivered\treached\n".to_owned();
    let good = litmus(&folder, &["--seeds", "200", "ordered", "narrow", "delivered"]);
    assert_eq!(good, (0, verdicts, String::new()));

    let (code, out, err) = litmus(&folder, &["texture", "absent", "huge", "delivered"]);
    assert_eq!((code, &*out), (2, "delivered\treached\n"));
    let err: Vec<&str> = err.lines().collect();
    assert_eq!(err[0], "error: texture: line 4: unsupported instruction `tld.weak`");
    assert!(err[1].starts_with("error: absent: ") && err[2].contains("limit of 65536 bytes"));

    assert_eq!(litmus(&folder, &[]).0, 2);
    assert_eq!(litmus(&folder, &["--seeds", "0", "ordered"]).0, 2);
}
