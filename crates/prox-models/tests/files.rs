//! Saving to names that are not those of plain files.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use prox_design::faer::mat;
use prox_models::{Model, ModelError, Regression};
use tempfile::tempdir;

fn model() -> Model {
    Regression::new(&mat![[1.0], [3.0]], &[0.0, 4.0]).unwrap().fit(0.3).unwrap()
}

fn refusal(name: &Path) -> io::Error {
    match model().save_to(name) {
        Err(ModelError::Io(error)) => error,
        other => panic!("{other:?}"),
    }
}

fn n_entries(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[test]
fn links_are_written_through_whether_or_not_their_target_exists() -> io::Result<()> {
    let folder = tempdir()?;
    let [latest, stable, file] =
        ["latest", "all/stable", "all/v2.json"].map(|name| folder.path().join(name));
    fs::create_dir(folder.path().join("all"))?;
    symlink(&stable, &latest)?;
    symlink("v2.json", &stable)?;
    for _ in 0..2 {
        model().save_to(&latest).unwrap();
        assert!(latest.is_symlink() && stable.is_symlink());
        assert_eq!(Model::load(File::open(&file)?).unwrap().coefficients(), model().coefficients());
        fs::write(&file, "an older model")?;
    }
    Ok(())
}

#[test]
fn a_cycle_of_links_is_refused() -> io::Result<()> {
    let folder = tempdir()?;
    let link = folder.path().join("link");
    symlink("link", &link)?;
    assert!(refusal(&link).to_string().contains("symbolic link") && link.is_symlink());
    Ok(())
}

#[test]
fn what_is_not_a_regular_file_is_refused_and_kept() -> io::Result<()> {
    let folder = tempdir()?;
    let [pipe, link, models] = ["pipe", "link", "models"].map(|name| folder.path().join(name));
    assert!(Command::new("mkfifo").arg(&pipe).status()?.success());
    symlink(&pipe, &link)?;
    fs::create_dir(&models)?;
    for name in [&pipe, &link, &models] {
        assert!(refusal(name).to_string().contains("is not a regular file"));
    }
    assert_eq!(refusal(&models).kind(), ErrorKind::IsADirectory);
    assert!(pipe.metadata()?.file_type().is_fifo() && link.is_symlink());
    assert_eq!((n_entries(folder.path()), n_entries(&models)), (3, 0));
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_save_that_fails_at_the_rename_leaves_nothing() -> io::Result<()> {
    let folder = tempdir()?;
    // Only the rename objects to the slash.
    assert_eq!(refusal(&folder.path().join("new/")).kind(), ErrorKind::NotADirectory);
    assert_eq!(n_entries(folder.path()), 0);
    Ok(())
}

#[test]
fn a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own() -> io::Result<()> {
    let folder = tempdir()?;
    let [usual, file] = ["usual", "model.json"].map(|name| folder.path().join(name));
    model().save_to(&file).unwrap();
    assert_eq!(file.metadata()?.permissions(), File::create(usual)?.metadata()?.permissions());
    fs::set_permissions(&file, Permissions::from_mode(0o640))?;
    model().save_to(&file).unwrap();
    assert_eq!(file.metadata()?.permissions().mode() & 0o777, 0o640);
    Ok(())
}

#[test]
fn a_file_without_end_is_refused() {
    let error = prox_models::Model::load(std::io::repeat(b' ')).unwrap_err();
    assert!(error.to_string().contains("at most 1 GiB"), "{error}");
}
