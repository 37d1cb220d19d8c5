//! Runs a test on `mock.c` in place of the driver, and steers that.

use std::ffi::{CStr, c_char};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, process, thread};

use libloading::Library;

use crate::common::is_alone;

/// Whether this is the test's own process, in which the mock is the driver.
pub fn is_loaded() -> bool {
    is_loaded_with(&[])
}

pub fn is_loaded_with(settings: &[(&str, &str)]) -> bool {
    let test = thread::current().id();
    let folder = env::temp_dir().join(format!("warpsync-mock-{}-{test:?}", process::id()));
    let is_loaded = is_alone(|child| {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("mock.c"), include_str!("mock.c")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-Wall", "-Werror", "mock.c", "-o", "libcuda.so.1"]);
        assert!(cc.current_dir(&folder).status().unwrap().success());
        // A lost card stays lost, so each trial takes a fresh one.
        child
            .env("LD_LIBRARY_PATH", &folder)
            .env("MOCK_CARDS", "100000")
            .envs(settings.iter().copied());
    });
    let _ = fs::remove_dir_all(folder);
    is_loaded
}

/// # Safety
///
/// `F` is the function's type.
unsafe fn function<F: Copy>(name: &str) -> F {
    // SAFETY: the mock runs nothing when it is loaded.
    static MOCK: LazyLock<Library> =
        LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.unwrap());
    // SAFETY: the caller's promise.
    unsafe { *MOCK.get(name).unwrap() }
}

/// Forgets the calls so far, and fails the `nth` from now whose name has `name` in it. One that
/// `stays` also fails all later calls.
pub fn fail(name: &'static CStr, nth: i32, status: i32, stays: bool) {
    type Fail = extern "C" fn(*const c_char, i32, i32, i32);
    // SAFETY: that is its type, and the name outlives its use.
    unsafe { function::<Fail>("mock_fail")(name.as_ptr(), nth, status, stays.into()) }
}

pub fn reset() {
    fail(c"", 0, 0, false);
}

/// The functions called since `fail` or `reset`.
pub fn calls() -> Vec<String> {
    // SAFETY: that is its type, and it gives a string.
    let calls =
        unsafe { CStr::from_ptr(function::<extern "C" fn() -> *const c_char>("mock_calls")()) };
    calls.to_string_lossy().split_whitespace().map(String::from).collect()
}

/// `handles`, which counts those not given back, `shared_limit` or `stack_limit`; or of the last
/// module, `optimized` or `loaded_bytes`.
pub fn read(name: &str) -> i32 {
    // SAFETY: all have that type.
    unsafe { function::<extern "C" fn() -> i32>(&format!("mock_{name}"))() }
}

/// `pool_ordinal`, the GPU that holds all borrowed memory; `resets`, `capturing`, `released` or `hangs`.
pub fn set(name: &str, value: u32) {
    // SAFETY: all have that type.
    unsafe { function::<extern "C" fn(u32)>(&format!("mock_set_{name}"))(value) }
}
