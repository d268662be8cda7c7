//! Opening a model in whichever format its content shows.

use std::borrow::Cow;
use std::io::Cursor;
use std::path::Path;

use super::arpa;
use super::arpa::repairs::Repairs;
use super::container::{Container, Kind};
use super::kenlm::read::{self as kenlm, Names};
use crate::engine::runtime::mapping::Mapping;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::io::content::Content;
use crate::io::input::Input;
use crate::model::any::AnyModel;
use crate::model::backoff::Model;
use crate::vocabulary::token::Spell;

/// How a file is opened. Each option is for one format, and means nothing to the others.
#[derive(Default)]
pub(crate) struct Options<'a> {
    /// Whether a native file goes unverified.
    pub(crate) lazy: bool,
    /// Where to note what was mended in an ARPA file, if it may be.
    pub(crate) repairs: Option<&'a mut Repairs>,
    /// The words of a KenLM binary.
    pub(crate) names: Option<Names>,
}

/// A model as its file gives it.
pub(crate) enum Opened<T: Spell + ?Sized, F: Float> {
    Native(AnyModel<T>),
    Kenlm(Model<T, F>),
    Arpa(Estimate<T, F>),
}

impl<T: Spell + ?Sized, F: Float> Opened<T, F> {
    pub(crate) fn new(input: Input, options: Options<'_>) -> Result<Self> {
        let binary = input.path().and_then(|path| Some((Content::of_file(&path)?, path)));
        match binary {
            Some((Content::NativeModel, path)) => {
                AnyModel::open_native(Container::open(&path, Kind::Model)?, !options.lazy)
                    .map(Self::Native)
            }
            Some((Content::KenlmModel, path)) => {
                let map = Mapping::open(&path).map_err(|error| Error::io("read", &path, error))?;
                kenlm::open(&path, map, input.word_encoding(), options.names).map(Self::Kenlm)
            }
            _ => arpa::read::read(input, options.repairs).map(Self::Arpa),
        }
    }

    fn of_bytes(bytes: Cow<'static, [u8]>) -> Result<Self> {
        let name = Path::new("the bytes");
        match Content::of_magic(&bytes) {
            Some(Content::NativeModel) => {
                let file = Container::new(name, Mapping::of_bytes(bytes), Kind::Model)?;
                AnyModel::open_native(file, true).map(Self::Native)
            }
            Some(Content::KenlmModel) => {
                kenlm::open(name, Mapping::of_bytes(bytes), None, None).map(Self::Kenlm)
            }
            _ => Self::new(Input::from_reader(name, Cursor::new(bytes)), Options::default()),
        }
    }

    fn into_model(self) -> Result<Model<T, F>> {
        match self {
            Self::Native(model) => model.into_precision(),
            Self::Kenlm(model) => Ok(model),
            Self::Arpa(estimate) => estimate.into_model(),
        }
    }

    pub(crate) fn into_estimate(self) -> Result<Estimate<T, F>> {
        match self {
            Self::Native(AnyModel::Single(model)) => model.to_estimate(),
            Self::Native(AnyModel::Double(model)) => model.to_estimate(),
            Self::Kenlm(model) => model.to_estimate(),
            Self::Arpa(estimate) => Ok(estimate),
        }
    }
}

impl<T: Spell + ?Sized> Opened<T, f32> {
    pub(crate) fn into_any(self) -> Result<AnyModel<T>> {
        match self {
            Self::Native(model) => Ok(model),
            other => other.into_model().map(AnyModel::Single),
        }
    }
}

fn lazily() -> Options<'static> {
    Options { lazy: true, ..Options::default() }
}

impl<T: Spell + ?Sized> AnyModel<T> {
    /// [`Model::open`] in the precision of the file.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Opened::new(input.into(), Options::default())?.into_any()
    }

    /// [`Model::open_lazy`] in the precision of the file.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn open_lazy(input: impl Into<Input>) -> Result<Self> {
        Opened::new(input.into(), lazily())?.into_any()
    }

    /// [`Model::from_bytes`] in the precision of the file.
    ///
    /// # Errors
    /// As for [`Model::open`].
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        Opened::of_bytes(bytes.into())?.into_any()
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
    /// Opens a native file, a KenLM binary or an ARPA file, whichever the content shows it to be.
    /// [`Opening`](crate::tasks::Opening) has more options.
    ///
    /// A native file is mapped, after its checksum is verified. One of the other precision is
    /// converted in memory. A KenLM binary is mapped too. Replacing a mapped file, as
    /// [`save`](Self::save) does, leaves the model as it was. If it is overwritten in place, the
    /// model keeps its scores or has none: they become undefined, and every call that can fail
    /// names the file.
    ///
    /// # Errors
    /// If the file cannot be read, is not a model or is damaged, or its tokens are of another type.
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Opened::new(input.into(), Options::default())?.into_model()
    }

    /// [`open`](Self::open) without verifying the checksum, so that only the pages that queries
    /// touch are read. A damaged file may then give wrong scores, but nothing worse: it is
    /// verified before the model is saved, converted, pruned or mixed.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_lazy(input: impl Into<Input>) -> Result<Self> {
        Opened::new(input.into(), lazily())?.into_model()
    }

    /// [`open`](Self::open) for the content of a file, owned or static. A binary model is queried
    /// where it lies, whatever its alignment, so `include_bytes!` costs no copy of the table.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        Opened::of_bytes(bytes.into())?.into_model()
    }
}

impl<T: Spell + ?Sized, F: Float> Estimate<T, F> {
    /// Reads a model for conversion, without packing it for queries.
    ///
    /// # Errors
    /// As for [`Model::open`] and [`Model::to_estimate`].
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Opened::new(input.into(), Options::default())?.into_estimate()
    }
}
