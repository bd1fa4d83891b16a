use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::envelope::{damaged, open, seal};
use super::fields::Stored;
use crate::error::{Result, require};
use crate::model::fitted::Model;
use crate::model::path::ModelPath;

/// Some 40 million coefficients. Reading takes many times the memory of the text.
const MAX_BYTES: usize = 1 << 30;

pub const MODEL: &str = "proximal-model";
const PATH: &str = "proximal-path";

impl Model {
    /// Writes the model as JSON, from which [`load`](Self::load) restores it bit for bit.
    ///
    /// ```
    /// # use prox_design::faer::mat;
    /// # use prox_models::{Model, Regression};
    /// let model = Regression::new(&mat![[1.0], [3.0]], &[0.0, 4.0])?.fit(0.3)?;
    /// let mut file = Vec::new();
    /// model.save(&mut file)?;
    /// assert_eq!(Model::load(&file[..])?.coefficients(), model.coefficients());
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn save(&self, writer: impl Write) -> Result<()> {
        write(self, writer)
    }

    /// Saves it to a file, which keeps what it held unless all goes well.
    ///
    /// A symbolic link is written through. A folder, a pipe or a device is refused: open a pipe or a
    /// device yourself, and call [`save`](Self::save).
    pub fn save_to(&self, file: impl AsRef<Path>) -> Result<()> {
        write_file(self, file.as_ref())
    }

    /// The labels of its groups, columns and classes in their own types, where a program has given
    /// them. Names are only text. `docs/model-format.md` has the form that Python writes.
    pub fn labels(&self) -> Option<&Value> {
        self.metadata.labels.as_ref()
    }

    /// The model with these [`labels`](Self::labels), which are saved with it.
    pub fn with_labels(mut self, labels: Value) -> Self {
        Arc::make_mut(&mut self.metadata).labels = Some(labels).filter(|labels| !labels.is_null());
        self
    }

    /// Reads a model that this or an earlier release has saved.
    pub fn load(reader: impl Read) -> Result<Self> {
        Self::open(read(reader)?)
    }

    fn open(file: Value) -> Result<Self> {
        let models: Result<[Self; 1], _> = open::<Stored>(MODEL, file)?.restore()?.try_into();
        models.map(|[model]| model).map_err(|_| damaged("it does not hold exactly one fit"))
    }
}

impl ModelPath {
    /// Writes all its models, as [`Model::save`] does one.
    pub fn save(&self, writer: impl Write) -> Result<()> {
        write(self, writer)
    }

    /// Saves it to a file, as [`Model::save_to`] does.
    pub fn save_to(&self, file: impl AsRef<Path>) -> Result<()> {
        write_file(self, file.as_ref())
    }

    /// Reads a path that this or an earlier release has saved.
    pub fn load(reader: impl Read) -> Result<Self> {
        Self::open(read(reader)?)
    }

    fn open(file: Value) -> Result<Self> {
        let models = open::<Option<Stored>>(PATH, file)?.map(Stored::restore).transpose()?;
        Ok(Self { models: models.unwrap_or_default(), fingerprint: None })
    }
}

fn write(value: &impl Serialize, mut writer: impl Write) -> Result<()> {
    let bytes = serde_json::to_vec(value).map_err(io::Error::from)?;
    check_length(&bytes)?;
    writer.write_all(&bytes)?;
    Ok(writer.flush()?)
}

fn write_file(value: &impl Serialize, name: &Path) -> Result<()> {
    // This fails on a cycle of links, so the loop below ends.
    let old = if name.try_exists()? { Some(name.metadata()?) } else { None };
    if let Some(old) = old.as_ref().filter(|old| !old.is_file()) {
        let kind = if old.is_dir() { ErrorKind::IsADirectory } else { ErrorKind::InvalidInput };
        let advice = "is not a regular file: save to a file's name, such as model.json";
        return Err(io::Error::new(kind, format!("{} {advice}", name.display())).into());
    }
    // `canonicalize` would fail on a link whose target does not exist yet.
    let mut name = name.to_owned();
    while let Ok(target) = name.read_link() {
        name.set_file_name(target);
    }
    // The draft is removed on any failure. `tempfile_in` would let only its owner read the model.
    let folder = name.parent().unwrap_or(&name);
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = old {
        copy_access(&old, draft.as_file())?;
    }
    write(value, draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(name).map_err(io::Error::from)?;
    Ok(())
}

fn copy_access(old: &fs::Metadata, file: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and others must still be able to save.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(old.permissions())
}

fn check_length(bytes: &[u8]) -> Result<()> {
    require(bytes.len() <= MAX_BYTES, "a saved model or path may take at most 1 GiB")
}

fn read(reader: impl Read) -> Result<Value> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    check_length(&bytes)?;
    serde_json::from_slice(&bytes).map_err(damaged)
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        seal(MODEL, Stored::new(std::slice::from_ref(self)), serializer)
    }
}

/// The format must be self-describing, as JSON and CBOR are.
impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::open(Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Serialize for ModelPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        seal(PATH, Stored::new(self), serializer)
    }
}

/// The format must be self-describing, as JSON and CBOR are.
impl<'de> Deserialize<'de> for ModelPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::open(Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
