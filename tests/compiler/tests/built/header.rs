//! A crate's C header agrees with its PTX, in C and in C++.

use std::fs;
use std::process::Command;

use crate::{builder, parse, scratch};

const SOURCE: &str = "
    #[plain] pub struct Pair<T>(pub T, pub [T; 3]);
    #[views] pub struct Job<'a, T: Plain> {
        flag: bool, class: Global<'a, T>, extra: Option<Global<'a, u8>>, pair: Pair<u16>,
    }
    type Alias = [u32; 3];
    #[kernel(max_threads = 96, instances(<f32>, <i64>))]
    pub fn all<T: Plain>(
        new: u8, job: Job<T>, rows: Global<[T; 4]>, rows_len: f64, locks: Global<Mutex<u64>>,
        some: Option<Global<T>>, größe: Alias, nothing: [u8; 0], on: bool, grid: SyncGrid,
        #[shared(5)] fixed: Shared<u64>, #[shared(dynamic)] tile: Shared<[u8; 3]>, more: DynamicShared,
    ) { fixed.write(block().rank(), 1); grid.sync(); locks.at(0).with_lock(|it| *it = fixed.read(0)); }
    #[kernel] pub fn none() {}";

const CHECKS: &str = r#"
    static all_f32_parameters p;
    float *rows = p.rows, *class_ = p.job.class_;
    unsigned short *pair = p.job.pair._1;
    (void)rows, (void)class_, (void)pair, (void)&p.job.extra_len, (void)&p.rows_len_;
    p.tile = 6;
    assert(all_f32_DYNAMIC_SHARED_BYTES(p) == 32 && all_f32_STATIC_SHARED_BYTES == 48);
    assert(all_f32_MAX_THREADS == 96 && all_f32_COOPERATIVE && !none_COOPERATIVE);
    assert(strcmp(all_i64_NAME, "all_i64") == 0);
    void *list[] = all_f32_ARGUMENTS(p);
    void *starts[] = {&p.new_, &p.job, &p.rows, &p.rows_len, &p.rows_len_, &p.locks, &p.locks_len,
                      &p.some, &p.gr__e, &p.on, &p.grid, &p.tile};
    assert(sizeof list == sizeof starts && memcmp(list, starts, sizeof list) == 0);
    printf("%zu %zu %zu %zu", sizeof list / sizeof *list, sizeof p.job, sizeof p.some + sizeof p.some_len, sizeof p.gr__e);"#;

#[test]
fn it_has_each_parameter_with_the_size_that_the_ptx_has() {
    let image = builder("header", SOURCE).build().unwrap().remove(0);
    let (folder, header, module) =
        (scratch("header"), image.c_header().unwrap(), parse(&image.ptx));
    let taken = &module.functions().find(|it| it.name == "all_f32").unwrap().parameters;
    let [job, some, alias] = [1, 7, 8].map(|index| taken[index].bytes.unwrap());
    let includes =
        "#include <assert.h>\n#include <stdio.h>\n#include <string.h>\n#include \"kernels.h\"";
    fs::write(folder.join("kernels.h"), &header).unwrap();
    fs::write(folder.join("main.c"), format!("{includes}\nint main(void) {{ {CHECKS} }}")).unwrap();
    for language in ["-xc", "-xc++"] {
        let mut cc = Command::new("cc");
        let built = cc
            .args(["-Wall", "-Werror", language, "main.c"])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(built.status.success(), "{}\n{header}", String::from_utf8_lossy(&built.stderr));
        let output = Command::new(folder.join("a.out")).output().unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            format!("{} {job} {some} {alias}", taken.len()),
            "{output:?}"
        );
    }
}
