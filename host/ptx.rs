//! Compiled kernels, and the PTX that warpsync ships.

use warpsync_module::target::Target;

/// A kernel crate compiled to PTX, for one or more GPU generations.
///
/// Make one with [`include_ptx!`](crate::include_ptx). A device loads it on first use.
#[derive(Clone, Copy)]
pub struct Ptx {
    images: &'static [(u32, &'static str)],
    /// Images for later targets are passed over.
    newest_target: u32,
}

impl Ptx {
    /// From pairs of compute capability (75 for `sm_75`) and PTX text.
    ///
    /// A launch [refuses](crate::Error::OtherProgram) a text that the builder made of another program.
    pub const fn new(images: &'static [(u32, &'static str)]) -> Self {
        Self { images, newest_target: u32::MAX }
    }

    /// The text for the newest target that a GPU of this compute capability can run.
    pub fn text(&self, capability: u32) -> Option<&'static str> {
        self.image(capability).map(|(_, text)| text)
    }

    /// The same, with that target.
    #[inline]
    pub(crate) fn image(&self, capability: u32) -> Option<(u32, &'static str)> {
        let usable =
            self.images.iter().filter(|(target, _)| *target <= capability.min(self.newest_target));
        usable.max_by_key(|(target, _)| *target).copied()
    }

    /// Whether it has no text, as when the build script was not asked to compile any.
    pub const fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    pub(crate) fn up_to(self, newest_target: u32) -> Self {
        Self { newest_target, ..self }
    }

    /// The image that the interpreter runs.
    pub(crate) fn newest(&self) -> crate::Result<(u32, &'static str)> {
        let capability = if self.is_empty() { Target::OLDEST.sm } else { self.newest_target };
        self.image(u32::MAX).ok_or(crate::Error::NoPtx { capability })
    }
}

impl std::fmt::Debug for Ptx {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let targets: Vec<u32> = self.images.iter().map(|(target, _)| *target).collect();
        f.debug_struct("Ptx").field("targets", &targets).finish()
    }
}

/// The [`Ptx`] that `warpsync_build::Builder::embed` made in this crate's build script.
///
/// Without the crate's `cuda` feature it is empty, and serves for the simulator only.
#[macro_export]
macro_rules! include_ptx {
    () => {
        $crate::Ptx::new(&include!(concat!(env!("OUT_DIR"), "/warpsync_ptx.rs")))
    };
}

/// The device functions and kernels that other CUDA programs can reuse.
///
/// Like the others here, it is empty in a simulator-only build of a checkout whose kernels were
/// edited after their PTX was generated. The build warns of that.
pub static EXPORT: Ptx = Ptx::new(&include!(concat!(env!("OUT_DIR"), "/export.rs")));

/// The kernels of the conformance cases. Their names and parameters may change between releases.
#[cfg(feature = "verify")]
pub static CASES: Ptx = Ptx::new(&include!(concat!(env!("OUT_DIR"), "/cases.rs")));

/// The kernels behind the one-call operations. They too may change between releases.
pub static OPS: Ptx = Ptx::new(&include!(concat!(env!("OUT_DIR"), "/ops.rs")));
