//! Gives a test a process of its own.

use std::process::Command;
use std::{env, thread};

/// Whether the calling test has a process to itself. If not, it is run in one, and must pass there.
pub fn is_alone(prepare: impl FnOnce(&mut Command)) -> bool {
    const IN_CHILD: &str = "WARPSYNC_TEST_CHILD";
    if env::var_os(IN_CHILD).is_some() {
        return true;
    }
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut child = Command::new(env::current_exe().unwrap());
    prepare(child.args(["--exact", &test]).env(IN_CHILD, "1"));
    let output = child.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(
        output.status.success() && out.contains(" 1 passed"),
        "{}\n{out}\n{err}",
        output.status
    );
    false
}
