//! Lists the kernels: a slice of each family, or with `WARPSYNC_IDIOMS=whole` all of it.

use std::path::Path;
use std::{env, fs, io};

const CHOICE: &str = "WARPSYNC_IDIOMS";
/// Each family, the kernels that it fills, and how many of them one stands for in the slice. A
/// stride of 31 puts each of the 32 operations in each place of a chain.
const FAMILIES: [(&str, usize, usize); 9] = [
    ("Known", 1, 1),
    ("Chains", 1024, 31),
    ("Constants", 32, 5),
    ("Carries", 16, 5),
    ("Nested16", 8, 4),
    ("Nested32", 8, 1),
    ("Nested64", 8, 4),
    ("Signs32", 2, 1),
    ("Signs64", 2, 1),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={CHOICE}");
    let choice = env::var(CHOICE).ok();
    assert!(choice.iter().all(|it| it == "whole"), "{CHOICE} is `whole`, or is not set");
    let (mut text, mut names) = (String::new(), String::new());
    for (family, kernels, stride) in FAMILIES {
        text +=
            &format!("const _: () = assert!({family}::IDIOMS.div_ceil(IDIOMS) == {kernels});\n");
        for group in (0..kernels).step_by(if choice.is_some() { 1 } else { stride }) {
            let name = format!("{}_{group}", family.to_lowercase());
            text += &format!("idioms!({name} {family} {group});\n");
            names += &format!("{name} {family} {group}, ");
        }
    }
    text += &format!(
        "/// Gives a macro each kernel's name, family and group.\n#[macro_export]\n\
         macro_rules! with_kernels {{ ($then:ident) => {{ $then!({names}) }}; }}\n"
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("kernels.rs"), text)
}
