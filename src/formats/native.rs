//! Native model files.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::manifest::Manifest;
use crate::engine::runtime::column::Column;
use crate::engine::runtime::memory;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::Table;
use crate::engine::table::pack::pack;
use crate::engine::table::shape::{Layout, Shape};
use crate::error::{Error, Result};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::formats::container::{self, Container, HEADER_BYTES, Kind, SectionWriter};
use crate::io::format::Format;
use crate::io::output::Output;
use crate::model::any::AnyModel;
use crate::model::backoff::{Model, ModelFile};
use crate::model::stored::Stored;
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
    pub(super) fn open_native(file: Container, verify: bool) -> Result<Self> {
        let file = Arc::new(file);
        let load = || {
            let manifest: Manifest = file.manifest()?;
            match manifest.precision {
                32 => Model::from_manifest(&file, manifest, !verify).map(Self::Single),
                64 => Model::from_manifest(&file, manifest, !verify).map(Self::Double),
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

impl<T: Spell + ?Sized, F: Float> Model<T, F> {
    fn from_manifest(file: &Arc<Container>, manifest: Manifest, is_lazy: bool) -> Result<Self> {
        let origin = Origin::from(manifest.origin);
        let shape = Shape::from(manifest.shape);
        let stored = manifest.vocabulary;
        let vocabulary = if is_lazy { stored.load_lazily(file) } else { stored.load(file) }?;
        let table = Column::mapped(&file.map, manifest.table)
            .and_then(|bytes| Table::new(bytes, shape, vocabulary.len(), origin.seen_contexts_only))
            .ok_or_else(|| file.damaged("its table does not match its manifest"))?;
        let mut model = Self::new(Arc::new(vocabulary), Stored::Native(table), origin);
        model.file = Some(file.clone());
        Ok(model)
    }

    /// Writes `table`, which is the model's own, as it is.
    pub(super) fn write_table(&self, table: &Table<F>, output: Output<'_>) -> Result<()> {
        write_native::<T, F>(output, &self.vocabulary, &self.origin, |sections| {
            let bytes = sections.section(&table.bytes, &Workspace::unbounded())?;
            self.verify()?;
            Ok((bytes, table.shape.clone()))
        })
    }
}

impl<T: Spell + ?Sized, F: Float> Estimate<T, F> {
    /// Writes a native file, packing it on the way.
    ///
    /// # Errors
    /// If the [`Output`] fails or is refused, or it asks for another format or compression.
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
    if output.model_format() != Format::Native {
        let problem = "a native file cannot have a name ending in .arpa, .lm, .klm or .binary";
        return Err(Error::parameter("output", problem));
    }
    container::write(output, Kind::Model, vocabulary.version(), |sections| {
        let (table, shape) = write_table(sections)?;
        let precision = 8 * size_of::<F>();
        let vocabulary = vocabulary.store_indexed(sections)?;
        Ok(Manifest {
            precision,
            origin: origin.clone().into(),
            vocabulary,
            table,
            shape: shape.into(),
        })
    })
}
