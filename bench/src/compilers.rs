//! The compilers of our kernels: `warpsync-build`, and with the `rust-cuda` feature that one too.

use anyhow::Result;
use warpsync::Ptx;

/// With two compilers, only the rows that both can run are timed, each as `subject@compiler`.
pub const ARE_COMPARED: bool = ALL.len() > 1;

/// What one compiler made of the benchmark's kernels.
pub struct Compiler {
    name: &'static str,
    /// `bench/kernels`.
    pub ptx: &'static Ptx,
    /// `bench/matrix` for sm_80, assembled for the card.
    pub matrix: &'static [u8],
}

#[cfg(feature = "rust-cuda")]
static RUST_CUDA_PTX: Ptx =
    Ptx::new(&[(80, include_str!(concat!(env!("OUT_DIR"), "/rust-cuda-kernels.ptx")))]);

pub const ALL: &[Compiler] = &[
    Compiler {
        name: "warpsync-build",
        ptx: &crate::PTX,
        matrix: include_bytes!(concat!(env!("OUT_DIR"), "/matrix-sm80.cubin")),
    },
    #[cfg(feature = "rust-cuda")]
    Compiler {
        name: "rust-cuda",
        ptx: &RUST_CUDA_PTX,
        matrix: include_bytes!(concat!(env!("OUT_DIR"), "/rust-cuda-matrix.cubin")),
    },
];

impl Compiler {
    /// The subject of this compiler's row.
    pub fn subject(&self, subject: &str) -> String {
        if ARE_COMPARED { format!("{subject}@{}", self.name) } else { subject.into() }
    }
}

/// Measures a subject under each compiler in turn.
pub fn each(subject: &str, measure: impl Fn(&str, &Ptx) -> Result<()>) -> Result<()> {
    ALL.iter().try_for_each(|compiler| measure(&compiler.subject(subject), compiler.ptx))
}
