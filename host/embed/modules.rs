//! The PTX modules that warpsync ships, and how they are compiled.

use std::path::{Path, PathBuf};

use anyhow::Result;
use warpsync_build::Builder;
use warpsync_module::target::SHIPPED;

/// Where the modules are committed.
pub const GENERATED: &str = "host/generated";

pub struct Shipped {
    pub name: &'static str,
    /// The folder of its kernel crate, and the feature that selects it there.
    pub folder: &'static str,
    pub feature: Option<&'static str>,
    pub targets: &'static [u32],
    /// Patterns for the files that no other module is made from.
    pub sources: &'static [&'static str],
}

pub const MODULES: [Shipped; 3] = [
    Shipped {
        name: "cases",
        folder: "tests/conformance/kernels",
        feature: None,
        targets: &SHIPPED,
        sources: &[
            "tests/conformance/kernels/src/**/*.rs",
            "host/verify/**/kernels.rs",
            "host/verify/*/kernels/*.rs",
        ],
    },
    Shipped {
        name: "ops",
        folder: "host/shipped",
        feature: Some("ops"),
        targets: SHIPPED.split_at(2).0,
        sources: &["host/shipped/src/ops/**/*.rs"],
    },
    Shipped {
        name: "export",
        folder: "host/shipped",
        feature: Some("export"),
        targets: SHIPPED.split_at(2).0,
        sources: &["host/shipped/src/export/**/*.rs"],
    },
];

impl Shipped {
    /// With no lines, which an edit of a comment would change.
    pub fn builder(&self, root: &Path) -> Builder {
        let builder = Builder::new(root.join(self.folder)).targets(self.targets).line_info(false);
        let builder = Self::selectors().fold(builder, Builder::one_sided_feature);
        self.feature.into_iter().fold(builder, Builder::feature)
    }

    /// The features that select modules. The host may have any of them, and no kernel depends on one.
    pub fn selectors() -> impl Iterator<Item = &'static str> {
        MODULES.iter().filter_map(|module| module.feature)
    }

    /// The module's text for each target that is shipped.
    pub fn compile(builder: &Builder) -> Result<Vec<String>> {
        Ok(builder.build()?.into_iter().map(|image| image.ptx).collect())
    }

    /// Its file in `folder`.
    pub fn file(&self, folder: &Path, target: u32) -> PathBuf {
        folder.join(format!("{}-sm{target}.ptx", self.name))
    }
}
