//! Reads and writes the files of a build, which several builds may share.

use std::fs;
use std::path::Path;

use crate::Error;

pub fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(Error::io(path))
}

/// Leaves a file alone if it has the contents already, so that nothing rebuilds because of it.
pub fn write(path: &Path, text: &str) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    fs::write(path, text).map_err(Error::io(path))
}

/// Makes a folder, and keeps other builds out of it until the result is dropped.
pub fn take_turn(folder: &Path) -> Result<fs::File, Error> {
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let lock = folder.join("warpsync.lock");
    let turn = fs::File::create(&lock).map_err(Error::io(&lock))?;
    turn.lock().map_err(Error::io(&lock))?;
    Ok(turn)
}
