//! The GPU generations that kernels can be compiled for.

/// A GPU generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its compute capability, by which users name it.
    pub sm: u32,
    /// What LLVM and PTX call it.
    pub name: &'static str,
    /// The oldest version of PTX that has it and that CUDA 11 or later reads: 70 is 7.0.
    pub isa: u32,
    /// Whether warpsync's own modules are compiled for it.
    pub is_shipped: bool,
}

/// Every target, the oldest first. Kernel code has `cfg(sm_N)` for each that its own reaches.
pub const TARGETS: &[Target] = &[
    Target { sm: 75, name: "sm_75", isa: 70, is_shipped: true },
    Target { sm: 80, name: "sm_80", isa: 70, is_shipped: true },
    Target { sm: 86, name: "sm_86", isa: 71, is_shipped: false },
    Target { sm: 89, name: "sm_89", isa: 78, is_shipped: false },
    Target { sm: 90, name: "sm_90", isa: 78, is_shipped: false },
];

impl Target {
    /// The oldest that warpsync supports.
    pub const OLDEST: Self = TARGETS[0];

    /// The one with this compute capability.
    pub fn find(sm: u32) -> Option<Self> {
        TARGETS.iter().copied().find(|target| target.sm == sm)
    }

    /// The compute capabilities of those that are shipped.
    pub fn shipped() -> Vec<u32> {
        TARGETS.iter().filter(|target| target.is_shipped).map(|target| target.sm).collect()
    }
}
