//! Opening and saving models, as native files or as ARPA.

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::manifest::Manifest;
use crate::engine::runtime::column::Column;
use crate::engine::runtime::mapping::Mapping;
use crate::engine::runtime::memory;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::Table;
use crate::engine::table::pack::pack;
use crate::engine::table::shape::{Layout, Shape};
use crate::error::{Error, Result};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::formats::arpa;
use crate::formats::container::{self, Container, HEADER_BYTES, Kind, SectionWriter};
use crate::io::input::Input;
use crate::io::output::Output;
use crate::model::any::AnyModel;
use crate::model::backoff::{Model, ModelFile};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::Spell;

/// What a native model file says of itself, so that it can be opened with the right types.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileInfo {
    /// The version of the format.
    pub version: u32,
    /// Bits in a weight: 32 or 64.
    pub precision: usize,
    /// The [`Spell::NAME`] of the tokens.
    pub token_type: String,
    /// The size of the file.
    pub bytes: usize,
}

impl FileInfo {
    /// Reads the manifest at `path`, without verifying the rest. `None` if it is not a native
    /// model.
    ///
    /// # Errors
    /// If it is a native model that is damaged or of a later version.
    pub fn read(path: impl AsRef<Path>) -> Result<Option<Self>> {
        if Kind::of_file(path.as_ref()) != Some(Kind::Model) {
            return Ok(None);
        }
        let file = Container::open(path.as_ref(), Kind::Model)?;
        let Manifest { precision, vocabulary, .. } = file.manifest()?;
        let version = file.version();
        let bytes = file.map.len();
        Ok(Some(Self { version, precision, token_type: vocabulary.token_type, bytes }))
    }
}

impl ModelFile for Container {
    fn verify(&self) -> Result<()> {
        self.verify(&Workspace::unbounded())
    }
}

impl<T: Spell + ?Sized> AnyModel<T> {
    /// [`Model::open`] in the precision of the file.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Self::open_checking(input.into(), true)
    }

    /// [`Model::open_lazy`] in the precision of the file.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn open_lazy(input: impl Into<Input>) -> Result<Self> {
        Self::open_checking(input.into(), false)
    }

    fn open_checking(input: Input, verify: bool) -> Result<Self> {
        match Kind::Model.path_of(&input) {
            Some(path) => Self::open_native(Container::open(&path, Kind::Model)?, verify),
            None => Model::open(input).map(Self::Single),
        }
    }

    /// [`Model::from_bytes`] in the precision of the file.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        Self::open_bytes(bytes.into(), Ok, |input| Model::open(input).map(Self::Single))
    }

    /// Gives `bytes` to `native` as a model, or else to `other` as an input.
    fn open_bytes<M>(
        bytes: Cow<'static, [u8]>,
        native: impl FnOnce(Self) -> Result<M>,
        other: impl FnOnce(Input) -> Result<M>,
    ) -> Result<M> {
        let name = Path::new("the bytes");
        if Kind::of(&bytes) != Some(Kind::Model) {
            return other(Input::from_reader(name, Cursor::new(bytes)));
        }
        native(Self::open_native(
            Container::new(name, Mapping::of_bytes(bytes), Kind::Model)?,
            true,
        )?)
    }

    fn open_native(file: Container, verify: bool) -> Result<Self> {
        let file = Arc::new(file);
        let load = || {
            let manifest: Manifest = file.manifest()?;
            match manifest.precision {
                32 => Model::from_manifest(&file, manifest).map(Self::Single),
                64 => Model::from_manifest(&file, manifest).map(Self::Double),
                _ => Err(file.damaged("its precision is unknown")),
            }
        };
        if !verify {
            return load();
        }
        memory::prefer_huge_pages(file.map.as_ptr(), file.map.len());
        let (verified, model) = rayon::join(|| file.verify(&Workspace::unbounded()), load);
        verified.and(model)
    }
}

impl Model {
    /// [`open`](Self::open) with `str` tokens and `f32` weights, so that no type need be named.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn load(input: impl Into<Input>) -> Result<Self> {
        Self::open(input)
    }
}

impl<T: Spell + ?Sized, F: Float> Model<T, F> {
    /// Opens a native file or reads an ARPA file, whichever the content shows it to be.
    ///
    /// A native file is mapped, after its checksum is verified. One of the other precision is
    /// converted in memory. Replacing the file, as [`save`](Self::save) does, leaves the model as
    /// it was. If it is overwritten in place, the model keeps its scores or has none: they become
    /// undefined, and every call that can fail names the file.
    ///
    /// # Errors
    /// If the file cannot be read, is not a model or is damaged, or its tokens are of another type.
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Self::open_checking(input.into(), true)
    }

    /// [`open`](Self::open) without verifying the checksum, so that only the pages that queries
    /// touch are read. A damaged file may then give wrong scores, but nothing worse: it is
    /// verified before the model is saved, converted, pruned or mixed.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_lazy(input: impl Into<Input>) -> Result<Self> {
        Self::open_checking(input.into(), false)
    }

    /// [`open`](Self::open) for the content of a file, owned or static. A native model is queried
    /// where it lies, whatever its alignment, so `include_bytes!` costs no copy of the table.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        AnyModel::open_bytes(bytes.into(), AnyModel::into_precision, Self::open)
    }

    fn open_checking(input: Input, verify: bool) -> Result<Self> {
        match Kind::Model.path_of(&input) {
            Some(path) => AnyModel::open_native(Container::open(&path, Kind::Model)?, verify)?
                .into_precision(),
            None => arpa::read::read(input)?.into_model(),
        }
    }

    fn from_manifest(file: &Arc<Container>, manifest: Manifest) -> Result<Self> {
        let origin = Origin::from(manifest.origin);
        let shape = Shape::from(manifest.shape);
        let vocabulary = manifest.vocabulary.load(file)?;
        let table = Column::mapped(&file.map, manifest.table)
            .and_then(|bytes| Table::new(bytes, shape, vocabulary.len(), origin.seen_contexts_only))
            .ok_or_else(|| file.damaged("its table does not match its manifest"))?;
        let mut model = Self::new(Arc::new(vocabulary), table, origin);
        model.file = Some(file.clone());
        Ok(model)
    }

    /// Writes ARPA if the name ends in `.arpa` (or `.arpa.gz`, ...), and otherwise a native file
    /// in the model's layout.
    ///
    /// # Errors
    /// If the [`Output`] fails or is refused, an MLE model is to be ARPA, or the file that this
    /// comes from is damaged.
    pub fn save<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let output = output.into();
        if output.is_arpa() {
            return self.write_arpa(output);
        }
        write_native::<T, F>(output, &self.vocabulary, &self.origin, |sections| {
            let table = sections.section(&self.table.bytes, &Workspace::unbounded())?;
            self.verify()?;
            Ok((table, self.table.shape.clone()))
        })
    }

    /// Writes ARPA, whatever the output's name.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn write_arpa<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        self.to_estimate::<F>()?.write_arpa(output)
    }
}

impl<T: Spell + ?Sized, F: Float> Estimate<T, F> {
    /// Reads a native or ARPA file for conversion, without packing it for queries.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        let input = input.into();
        if Kind::Model.path_of(&input).is_some() {
            Model::<T, F>::open(input)?.to_estimate()
        } else {
            arpa::read::read(input)
        }
    }

    /// Writes ARPA if the name ends in `.arpa` (or `.arpa.gz`, ...), and otherwise a native file
    /// in the fast layout.
    ///
    /// # Errors
    /// If the [`Output`] fails or is refused, an MLE model is to be ARPA, or the file that this
    /// comes from is damaged.
    pub fn save<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let output = output.into();
        if output.is_arpa() {
            self.write_arpa(output)
        } else {
            self.write_native(output, Layout::Fast)
        }
    }

    /// Writes a native file, packing it on the way.
    ///
    /// # Errors
    /// If the [`Output`] fails or is refused, or its name asks for ARPA or compression.
    pub fn write_native<'a>(&self, output: impl Into<Output<'a>>, layout: Layout) -> Result<()> {
        write_native::<T, F>(output.into(), &self.vocabulary, &self.origin, |sections| {
            let mut table = HEADER_BYTES..HEADER_BYTES;
            let shape = pack(&self.columns(), layout, &mut |bytes| {
                table.end += bytes.len();
                sections.put(bytes)
            })?;
            self.trie.check()?;
            Ok((table, shape))
        })
    }
}

fn write_native<T: Spell + ?Sized, F: Float>(
    output: Output<'_>,
    vocabulary: &Vocabulary<T>,
    origin: &Origin,
    write_table: impl FnOnce(&mut SectionWriter<'_, '_>) -> Result<(Range<usize>, Shape)>,
) -> Result<()> {
    if output.is_arpa() {
        return Err(Error::parameter("output", "a native file cannot have a name ending in .arpa"));
    }
    container::write(output, Kind::Model, vocabulary.version(), |sections| {
        let (table, shape) = write_table(sections)?;
        let precision = 8 * size_of::<F>();
        let vocabulary = vocabulary.store(sections)?;
        Ok(Manifest {
            precision,
            origin: origin.clone().into(),
            vocabulary,
            table,
            shape: shape.into(),
        })
    })
}
