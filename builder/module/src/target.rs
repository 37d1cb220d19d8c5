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
}

/// The first that has clusters, bulk copies and dependent launches.
pub const HOPPER: u32 = 90;

/// Every target, the oldest first. Kernel code has `cfg(sm_N)` for each that its own reaches.
pub const TARGETS: &[Target] = &[
    Target { sm: 75, name: "sm_75", isa: 70 },
    Target { sm: 80, name: "sm_80", isa: 70 },
    Target { sm: 86, name: "sm_86", isa: 71 },
    Target { sm: 89, name: "sm_89", isa: 78 },
    Target { sm: 90, name: "sm_90", isa: 78 },
];

/// What warpsync's own modules are compiled for. Only the conformance cases have the last.
pub const SHIPPED: [u32; 3] = [75, 80, HOPPER];

impl Target {
    /// The oldest that warpsync supports.
    pub const OLDEST: Self = TARGETS[0];

    /// The one with this compute capability.
    pub fn find(sm: u32) -> Option<Self> {
        TARGETS.iter().copied().find(|target| target.sm == sm)
    }
}
