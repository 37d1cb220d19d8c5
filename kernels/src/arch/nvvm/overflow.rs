//! Takes the place of Rust-CUDA's overflow checks for 8-bit integers, which look for the overflow
//! of 16 bits. With those, `200_u8.checked_add(100)` is `Some(44)`.

macro_rules! checks {
    ($($symbol:literal: $type:ty, $operator:tt;)*) => {$(
        const _: () = {
            // Rust's own convention returns the pair as the code generator expects it.
            #[unsafe(export_name = $symbol)]
            fn check(left: $type, right: $type) -> ($type, bool) {
                let whole = i32::from(left) $operator i32::from(right);
                (whole as $type, i32::from(whole as $type) != whole)
            }
        };
    )*};
}

checks! {
    "__nvvm_i8_addo": i8, +;
    "__nvvm_i8_subo": i8, -;
    "__nvvm_i8_mulo": i8, *;
    "__nvvm_u8_addo": u8, +;
    "__nvvm_u8_subo": u8, -;
    "__nvvm_u8_mulo": u8, *;
}
