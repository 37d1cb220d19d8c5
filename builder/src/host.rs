//! How the crate that runs the build script has the kernel crate compiled for the simulator.
//!
//! The GPU must run the program that the simulator checked, so it gets the same features and patches.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::cargo::Build;
use crate::files::take_turn;
use crate::toolchain::{Toolchain, answer};
use crate::workspace::{Request, Workspace};

/// The default knows of no host, and so accepts any build.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The features of each local crate that it depends on, by the crate's real folder.
    features: HashMap<PathBuf, BTreeSet<String>>,
    /// Its manifest, where features are chosen, and the files that choose its versions.
    pub inputs: Vec<PathBuf>,
    /// As [`Request::under`], for the kernel crate.
    pub kernels_under: Option<Workspace>,
}

impl Host {
    pub fn find(toolchain: &Toolchain, kernels: &Path, scratch: &Path) -> Result<Self, Error> {
        let Some(manifest) = env::var_os("CARGO_MANIFEST_PATH").map(PathBuf::from) else {
            return Ok(Self::default());
        };
        let own = Workspace::of(toolchain, &manifest)?;
        let (built, of_kernels) = (own.being_built(toolchain)?, Workspace::of(toolchain, kernels)?);
        // Nothing may be written into the source of a dependency, as cargo would a lock file.
        let is_dependency = built != own;
        let variable = |name| env::var(name).unwrap_or_default();
        let features = variable("CARGO_CFG_FEATURE");
        let request = Request {
            manifest: &manifest,
            features: &Vec::from_iter(features.split_terminator(',').map(String::from)),
            default_features: false,
            under: is_dependency.then_some(&built),
        };
        let package = format!("{}@{}", variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION"));
        let mut tree = toolchain.cargo();
        tree.args(["tree", "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}|{f}|"]);
        tree.args(["--package", &package, "--target", &variable("TARGET"), "--color=never"]);
        let tree = take_turn(scratch).and_then(|_turn| request.run(&mut tree, scratch, answer))?;
        let mut host = Self {
            features: tree.lines().filter_map(local_crate).collect(),
            inputs: vec![manifest, built.lock(), built.0.clone()],
            kernels_under: None,
        };
        if host.features_of(kernels).is_some() {
            host.kernels_under = (built != of_kernels).then_some(built);
        } else if own != of_kernels && own.has_patches()? {
            return Err(Error::OutsideWorkspace(own.0));
        } else {
            host.kernels_under = is_dependency.then_some(of_kernels);
        }
        Ok(host)
    }

    /// `None` if the host does not depend on that crate.
    pub fn features_of(&self, manifest: &Path) -> Option<&BTreeSet<String>> {
        self.features.get(&manifest.parent()?.canonicalize().ok()?)
    }

    /// Refuses a build in which one of the user's crates has a feature on one side only.
    pub fn require_same_features(&self, build: &Build, one_sided: &[String]) -> Result<(), Error> {
        for built in build.crates().filter(|built| built.is_users) {
            let Some(on_host) = self.features_of(built.manifest) else { continue };
            let on_gpu = built.features.iter().map(|&name| name.into()).collect();
            let mut differences = on_host.symmetric_difference(&on_gpu);
            if let Some(feature) =
                differences.find(|name| !one_sided.contains(name) && *name != "default")
            {
                let side = if on_host.contains(feature) { "the simulator" } else { "the GPU" };
                let (manifest, feature) = (built.manifest.into(), feature.clone());
                return Err(Error::OneSidedFeature { manifest, feature, side });
            }
        }
        Ok(())
    }
}

/// Reads `name v0.1.0 (/folder)|one,two|`.
fn local_crate(line: &str) -> Option<(PathBuf, BTreeSet<String>)> {
    let (package, features) = line.rsplit_once('|')?.0.rsplit_once(")|")?;
    let folder = Path::new(package.split_once(" (")?.1).canonicalize().ok()?;
    Some((folder, features.split_terminator(',').map(String::from).collect()))
}
