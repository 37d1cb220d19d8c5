//! `OPERATION_TYPE_ORDER_SCOPE` for every valid combination, and `fence_ORDER_SCOPE`.

use warpsync_kernels::atomic::*;
use warpsync_kernels::scope::{Block, Device, System};

/// Calls a macro with each way of picking one word from every list.
macro_rules! product {
    ($macro:ident $($picked:ident)*,) => { $macro!($($picked)*); };
    ($macro:ident $($picked:ident)*, [] $($rest:tt)*) => {};
    ($macro:ident $($picked:ident)*, [$word:ident $($others:ident)*] $($rest:tt)*) => {
        product!($macro $($picked)* $word, $($rest)*);
        product!($macro $($picked)*, [$($others)*] $($rest)*);
    };
}

macro_rules! operation {
    (@call load $word:ident $value:ident $order:ident) => { $word.load($order) };
    (@call store $word:ident $value:ident $order:ident) => {{ $word.store($value, $order); $value }};
    (@call compare_exchange $word:ident $value:ident $order:ident) => {
        $word.compare_exchange(Default::default(), $value, $order).unwrap_or_else(|old| old)
    };
    (@call $method:ident $word:ident $value:ident $order:ident) => { $word.$method($value, $order) };
    ($method:ident $order:ident $type:ident $scope:ident) => {
        probe!($method $type $order $scope: (word: &Atomic<$type, $scope>, _value: $type) -> $type {
            operation!(@call $method word _value $order)
        });
    };
}

macro_rules! on_every_type {
    ($method:ident $order:ident) => {
        product!(operation $method $order, [u16 i16 u32 i32 u64 i64 f32 f64] [Block Device System]);
    };
}

macro_rules! on_every_integer {
    ($method:ident $order:ident) => {
        product!(operation $method $order, [u16 i16 u32 i32 u64 i64] [Block Device System]);
    };
}

macro_rules! fences {
    ($order:ident $scope:ident) => {
        probe!(fence $order $scope: () { fence($order, $scope) });
    };
}

product!(on_every_type load, [Relaxed Acquire SeqCst]);
product!(on_every_type store, [Relaxed Release SeqCst]);
product!(on_every_type,
    [swap compare_exchange fetch_add fetch_sub fetch_min fetch_max]
    [Relaxed Acquire Release AcqRel SeqCst]);
product!(on_every_integer, [fetch_and fetch_or fetch_xor] [Relaxed Acquire Release AcqRel SeqCst]);
product!(fences, [Relaxed Acquire Release AcqRel SeqCst] [Block Device System]);
