fn main() {
    // sm_75 runs everywhere. From sm_80, one instruction reduces a warp's integers.
    // With no GPU the tests read only the newest, so the other is not compiled.
    let targets: &[u32] = if cfg!(feature = "cuda") {
        &[75, 80]
    } else {
        &[80]
    };
    warpsync_build::Builder::new("kernels")
        .targets(targets)
        .enabled(cfg!(feature = "ptx"))
        .embed();
}
