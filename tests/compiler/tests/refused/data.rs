//! Device memory holds only data that means the same on both sides.

use warpsync::Device;
use warpsync_kernels::atomic::*;
use warpsync_kernels::*;

#[plain] //~ padding
struct Padded(u8, u32);

#[plain]
struct Pointing(*const u32); //~ is not plain data

#[plain]
struct Flag(bool); //~ for a `bool`, a `u8`

#[plain]
struct Unlisted<K, V>(K, V); //~ `#[plain(instances(

#[plain]
#[repr(align(16))]
struct Aligned<T>([T; 3]); //~ could leave padding

#[plain(instances(<u32, f32>, <u8, u32>))] //~ `Pair<u8,u32>` has padding
struct Pair<K, V>(K, V);

#[plain]
struct Alike<T, const N: usize>(T, [[T; 2]; N]);

#[plain]
#[repr(packed)]
struct Packed<K, V>(K, V);

fn generic_elements(device: &Device) {
    let _ = device.zeroed::<Pair<u32, f32>>(1);
    let _ = device.zeroed::<Alike<u8, 3>>(1);
    let _ = device.zeroed::<Packed<u8, u32>>(1);
    let _ = device.zeroed::<Pair<u16, u64>>(1); //~ cannot live in device memory
    let _ = device.zeroed::<Alike<bool, 3>>(1); //~ cannot live in device memory
}

fn buffers(device: &Device) {
    let _ = device.zeroed::<[u32; 3]>(1);
    let _ = device.zeroed::<&'static u32>(1); //~ E0277
    let _ = device.zeroed::<String>(1); //~ E0277
    let _ = device.zeroed::<Mutex<Box<u32>>>(1); //~ E0277
    let _ = device.unwritten::<Mutex<u32>>(1); //~ E0277
}

#[kernel]
fn takes_a_pointer(_host_memory: *mut u32) {} //~ cannot be passed to a kernel

fn a_reference_to_plain_data(words: View<u32>) {
    words.at(0); //~ E0599
}

fn invalid_orders(word: &Atomic<u32>) {
    word.store(word.load(Acquire), Release);
    word.load(Release); //~ a load cannot be
    word.load(AcqRel); //~ a load cannot be
    word.store(1, Acquire); //~ a store cannot be
    word.store(1, AcqRel); //~ a store cannot be
}

fn bits_of_a_float(number: &Atomic<f32>) {
    number.fetch_or(1.0, Relaxed); //~ E0599
}
