fn main() {
    warpsync_build::Builder::new("kernels").embed();
}
