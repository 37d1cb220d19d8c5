//! Keeps ptxas from running out of predicates where a ballot is taken on each bit, as in a radix sort.
//!
//! It sets all seven that a thread has at once, and fails if it needs one more. So one ballot in each
//! eight gets a test that ptxas does not see through.

use warpsync_module::names::ZERO;

/// The `asm!` of `cuda_std` has these around the register of its `bool`.
const TEST: &str = "\nsetp.eq.u32 %p1,";
const BALLOT: &str = " 1;\nvote.sync.ballot";

/// It takes PTX.
pub fn with_a_spare_predicate(ptx: &str) -> String {
    let mut output = String::with_capacity(ptx.len());
    for block in ptx.split_inclusive(":\n") {
        let has_run = block.matches(BALLOT).count() >= 7;
        for (count, part) in block.split_inclusive(BALLOT).enumerate() {
            let test = part.strip_suffix(BALLOT).and_then(|it| it.rsplit_once(TEST));
            match test.filter(|(_, value)| has_run && count % 8 == 3 && !value.contains(';')) {
                Some((before, value)) => {
                    output += &format!(
                        "{before}\n{{ .reg .b32 %one; ld.const.b32 %one, [{ZERO}]; \
                         xor.b32 %one, %one, 1;{TEST}{value} %one; }}\nvote.sync.ballot"
                    )
                }
                None => output += part,
            }
        }
    }
    output
}
