//! A mistake in a kernel's signature, or in a usual first call, is told what to write.

use warpsync::Buffer;
use warpsync_kernels::atomic::Atomic;
use warpsync_kernels::collective::Sum;
use warpsync_kernels::*;

#[derive(Clone, Copy)]
struct Unmarked(u32);

#[kernel]
fn takes_a_slice(_words: &[u32]) {} //~ write `Global<T>`

#[kernel] //~ `#[plain]`
fn takes_a_struct(_settings: Unmarked) {} //~ `#[plain]`

#[kernel] //~ cannot live in device memory
fn views_a_struct(_items: Global<Unmarked>) {} //~ cannot live in device memory

#[kernel]
fn function_name() {} //~ `function_name`, which PTX reserves

#[kernel]
fn WARP_SZ() {} //~ `WARP_SZ`, which PTX reserves

#[kernel]
fn warpsync_zero() {} //~ `warpsync_zero`, which warpsync reserves

#[kernel]
fn _Rest() {} //~ `_Rest`, which the compiler reserves

#[kernel]
fn lists_nothing<T: Plain>(_items: Global<T>) {} //~ `#[kernel(instances(

#[kernel(instances(<u32>))] //~ gives each of `T, N`
fn lists_too_little<T: Plain, const N: usize>(_items: Global<[T; N]>) {}

#[kernel(instances(<u32>))] //~ only what is generic
fn is_not_generic() {}

#[kernel(instances(<u32>, <u32>))] //~ named `lists_twice_u32`
fn lists_twice<T: Plain>(_items: Global<T>) {}

#[kernel]
fn names_a_lifetime<'a>(_items: Global<'a, u32>) {} //~ leave it out

#[kernel] //~ is not a view
fn shares_a_number(#[shared(4)] _number: u32) {} //~ is not a view

#[kernel(instances(<u32>))] //~ E0716
fn asks_for_a_lasting_view<T: Plain>(_items: Global<'static, T>) {}

#[kernel]
fn has_two_teams(_one: BlockTeam<32>, _other: BlockTeam<32>) {} //~ has one `BlockTeam`

fn takes_locks(mut memory: DynamicShared) {
    memory.take::<Mutex<u32>>(1); //~ #[shared(dynamic)]
}

fn collectives_without_scratch() {
    let _ = block().reduce(1, Sum) + 1; //~ `block().using(scratch)`
    let _ = block().exclusive_scan(1.0_f32, 0.0, Sum); //~ `block().using(scratch)`
}

#[sync_element]
struct Bucket {
    counts: [Atomic<u32>; 2],
    key: u32, //~ make a number an `Atomic`
}

#[sync_element] //~ MustNotImplementDrop
struct Dropped(Atomic<u32>);

impl Drop for Dropped {
    fn drop(&mut self) {}
}

#[views]
struct NoLifetime(u32); //~ named fields and one lifetime

#[views]
struct WithShared<'a> {
    tile: Shared<'a, u32>, //~ a parameter of the kernel itself
}

#[views]
struct Pair<'a> {
    first: Global<'a, u32>,
}

#[kernel]
fn takes_a_pair(_pair: Pair, _more: Option<Global<u32>>) {}

#[kernel] //~ E0716
fn asks_for_a_lasting_pair(_pair: Pair<'static>) {}

fn wrong_buffers(words: &Buffer<u32>, floats: &Buffer<f32>) {
    let _ = takes_a_pair(PairArgs { first: floats }, None); //~ cannot be passed for a `Global<u32>`
    let _ = takes_a_pair(PairArgs { first: words }, Some(floats)); //~ cannot be passed
}

fn a_buffer_freed_inside_a_struct(words: Buffer<u32>) {
    let call = takes_a_pair(PairArgs { first: &words }, None);
    drop(words); //~ E0505
    drop(call);
}

fn prints(duration: core::time::Duration) {
    printing::println!("{:?}", duration); //~ print a struct by its fields
    printing::println!("{:x}", 1.5); //~ E0277
    printing::println!("{:p}", &1); //~ cannot print this format
}
