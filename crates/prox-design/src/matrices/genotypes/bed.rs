//! Opening the three files of PLINK 1, and checking them against each other.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::packed::{CALLS_PER_BYTE, HEADER, Packed};
use crate::error::check_shape;
use crate::marker::Marker;

const MAGIC: [u8; 2] = [0x6c, 0x1b];
/// The third byte says whether markers or samples are stored one after another.
const BY_MARKERS: u8 = 1;
const BY_SAMPLES: u8 = 0;
/// Of a line of a `.fam` or a `.bim` file. The latter may leave out the genetic distance.
const FEWEST_FIELDS: usize = 5;

/// Why a `.bed` file, or the `.fam` or `.bim` file beside it, was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BedError {
    /// A file could not be read.
    #[error("{path} could not be read: {source}")]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// A file does not hold what it must.
    #[error("{path} {problem}")]
    Format {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

fn unread(path: &Path) -> impl Fn(io::Error) -> BedError {
    |source| BedError::Io { path: path.into(), source }
}

fn refused<T>(path: &Path, problem: impl Into<String>) -> Result<T, BedError> {
    Err(BedError::Format { path: path.into(), problem: problem.into() })
}

pub fn open(path: &Path) -> Result<(Packed, Vec<Marker>), BedError> {
    let (file, mut header) = (File::open(path).map_err(unread(path))?, Vec::new());
    (&file).take(HEADER as u64).read_to_end(&mut header).map_err(unread(path))?;
    if header != [MAGIC[0], MAGIC[1], BY_MARKERS] {
        let problem = match header.strip_prefix(&MAGIC) {
            Some([BY_SAMPLES]) => "is in sample-major mode: rewrite it with plink --make-bed",
            _ => "is not a PLINK 1 .bed file: it does not start with the magic bytes 6c 1b 01",
        };
        return refused(path, problem);
    }
    let [fam, bim] = ["fam", "bim"].map(|extension| path.with_extension(extension));
    let (n_rows, markers) = (records(&fam, |_| ())?.len(), records(&bim, marker)?);
    let n_cols = markers.len();
    check_shape(n_rows, n_cols).or_else(|error| refused(path, format!("is too large: {error}")))?;
    #[allow(unsafe_code)]
    // SAFETY: the map is only read, any byte is valid, and the caller is told not to change the file.
    let map = unsafe { Mmap::map(&file) }.map_err(unread(path))?;
    let found = map.len() as u64;
    let expected = HEADER as u64 + n_rows.div_ceil(CALLS_PER_BYTE) as u64 * n_cols as u64;
    if found != expected {
        let (fam, bim) = (fam.display(), bim.display());
        let shape = format!("the {n_rows} samples of {fam} and the {n_cols} markers of {bim}");
        let sizes = format!("has {found} bytes, but {shape} need {expected}");
        let cause = if found < expected { "it is truncated, or " } else { "" };
        return refused(path, format!("{sizes}: {cause}the files do not belong together"));
    }
    Ok((Packed::new(map, (n_rows, n_cols)), markers))
}

fn marker(fields: &[&str]) -> Marker {
    let position = if fields.len() == FEWEST_FIELDS { 2 } else { 3 };
    let alleles = [fields[position + 1], fields[position + 2]];
    Marker::new(fields[0], fields[1], fields[position], alleles)
}

/// What `read` makes of each line's fields. As in PLINK, blank lines and those that start with `#` are skipped.
fn records<T>(path: &Path, read: impl Fn(&[&str]) -> T) -> Result<Vec<T>, BedError> {
    let (lines, mut records) =
        (BufReader::new(File::open(path).map_err(unread(path))?).split(b'\n'), Vec::new());
    for (number, line) in (1..).zip(lines) {
        let line = line.map_err(unread(path))?;
        let line = String::from_utf8_lossy(&line);
        let fields = Vec::from_iter(line.split_ascii_whitespace());
        match fields.len() {
            0 => {}
            _ if fields[0].starts_with('#') => {}
            FEWEST_FIELDS.. => records.push(read(&fields)),
            found => {
                let rule = "needs 6, between spaces or tabs";
                return refused(path, format!("has {found} fields in line {number}, but {rule}"));
            }
        }
    }
    if records.is_empty() { refused(path, "is empty") } else { Ok(records) }
}
