//! Writes a set of files, and replaces none.

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

/// Writes each `(relative path, text)` under `folder`. If any exists already, it writes nothing.
pub fn create(folder: &Path, files: &[(&str, String)], advice: &str) -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.join(name)).collect();
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists, so nothing was written: {advice}", taken.display()).into());
    }
    let explain = |path: &Path, error| format!("cannot write {}: {error}", path.display());
    for parent in paths.iter().filter_map(|path| path.parent()) {
        fs::create_dir_all(parent).map_err(|error| explain(parent, error))?;
    }
    for (path, (_, text)) in paths.iter().zip(files) {
        let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| explain(path, error))?;
    }
    Ok(())
}
