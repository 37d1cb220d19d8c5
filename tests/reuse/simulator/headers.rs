//! The committed headers, the source that they come from, and the PTX must all agree.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use warpsync::ptx::EXPORT;
use warpsync_module::ptx::{Item, ItemKind, Module};
use warpsync_shipped::export::{self, CHeader, CppHeader};

#[test]
fn the_committed_headers_are_what_the_source_prints() {
    for (name, text) in
        [("warpsync.h", CHeader.to_string()), ("warpsync.hpp", CppHeader.to_string())]
    {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("host/generated").join(name);
        let committed = fs::read_to_string(&path).unwrap();
        assert!(committed.lines().eq(text.lines()), "{name}: {}", super::STALE);
    }
}

/// Whether it is a kernel, and the size of its result, if any, and of each parameter.
type Signature = (bool, Vec<usize>);

/// Everything that the module lets a linker see.
fn visible_symbols(ptx: &str) -> BTreeMap<String, Signature> {
    let items = Module::parse(ptx).unwrap().items.into_iter();
    let signature = |item: Item| {
        let ItemKind::Function(function) = item.kind else { panic!("{item:?} is visible") };
        let sizes = function.results.iter().chain(&function.parameters).map(|it| it.end_after(0));
        (function.name.to_owned(), (function.is_kernel, sizes.collect()))
    };
    items.filter(|item| item.linkage == Some(".visible")).map(signature).collect()
}

#[test]
fn the_ptx_defines_exactly_what_the_header_declares() {
    let kernels = export::kernels::FUNCTIONS.iter().map(|kernel| (true, kernel));
    let declared: BTreeMap<String, Signature> = (export::functions().map(|it| (false, it)))
        .chain(kernels)
        .map(|(is_kernel, function)| {
            let parameters = function.parameters.iter().map(|parameter| parameter.kind.bytes);
            let sizes = [function.returns.bytes].into_iter().chain(parameters);
            (function.symbol.into(), (is_kernel, sizes.filter(|&bytes| bytes > 0).collect()))
        })
        .collect();
    let header = CHeader.to_string();
    assert!(declared.keys().all(|symbol| header.contains(&format!(" {symbol}("))));

    for capability in [75, 80] {
        let ptx = EXPORT.text(capability).expect(super::STALE);
        assert_eq!(visible_symbols(ptx), declared);
        assert!(!ptx.contains(".extern .func"), "the PTX must need nothing from its user");
    }
}
