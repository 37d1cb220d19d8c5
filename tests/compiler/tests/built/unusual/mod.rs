//! Names and constructs that are unusual on a GPU work there.

mod kernels;

use warpsync::{Buffer, Device};
use warpsync_kernels::Call;

use crate::{assemble, builder, instructions, leaked, ptx};

#[test]
fn they_assemble_and_give_what_the_source_gives() {
    let text = ptx(&builder("unusual", include_str!("kernels.rs")));
    assemble("unusual", &text, 75);
    let fenced =
        Vec::from_iter(instructions(&text).into_iter().filter(|it| it.function == "fenced"));
    let count = |start| fenced.iter().filter(|it| it.opcode.starts_with(start)).count();
    assert_eq!([count("st.global"), count("fence"), count("membar")], [2, 0, 0]);

    let ptx = leaked(text);
    let kernels: [for<'a> fn(&'a Buffer<u32>) -> Call<'a>; 5] = [
        |data| kernels::packed(data),
        |data| kernels::fenced(data),
        |data| kernels::fmod(data),
        |data| kernels::add(data),
        |data| kernels::warpsync_mine(data),
    ];
    for kernel in kernels {
        let [source, compiled] = [Device::simulator(), Device::interpreter()].map(|device| {
            let data = device.upload(&[1, 0, 2]).unwrap();
            // SAFETY: the device is a simulator.
            unsafe { device.launch(kernel(&data)).run(&ptx) }.unwrap();
            data.to_vec().unwrap()
        });
        assert_eq!(compiled, source);
    }
}
