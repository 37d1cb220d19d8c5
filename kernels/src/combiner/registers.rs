//! Which states a server keeps in registers. That also sets the length of the ring's runs.

/// Room for a state small enough to be passed from turn to turn in registers.
#[repr(C, align(32))]
pub(super) struct Registers(pub [u8; 32]);

pub(super) const fn fits_registers<T>() -> bool {
    size_of::<T>() <= size_of::<Registers>() && align_of::<T>() <= align_of::<Registers>()
}
