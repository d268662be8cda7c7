//! The formats that a model can be written in.

use std::path::Path;

use super::compression::ending;
use super::content::Content;
use crate::error::{Error, Result};

/// The format of a model file. In reading it is known by content, and in writing by name:
///
/// | The name ends in | Format |
/// |---|---|
/// | `.arpa` or `.lm`, and then perhaps `.gz`, `.zst`, `.xz` or `.bz2` | [`Arpa`](Self::Arpa) |
/// | `.klm` or `.binary` | [`Kenlm`](Self::Kenlm) |
/// | anything else | [`Native`](Self::Native) |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The text that every toolkit reads.
    Arpa,
    /// tallygram's own, which is the quickest to query and has a checksum.
    Native,
    /// KenLM's probing binary.
    Kenlm,
    /// KenLM's trie binary, which is half the size and slower.
    KenlmTrie,
}

impl Format {
    const ALL: [Self; 4] = [Self::Arpa, Self::Native, Self::Kenlm, Self::KenlmTrie];

    /// `arpa`, `native`, `kenlm` or `kenlm-trie`, which is also what is parsed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Arpa => "arpa",
            Self::Native => "native",
            Self::Kenlm => "kenlm",
            Self::KenlmTrie => "kenlm-trie",
        }
    }

    pub(super) fn of_name(path: &Path) -> Self {
        match ending(path).as_str() {
            "arpa" | "lm" => Self::Arpa,
            "klm" | "binary" => Self::Kenlm,
            _ => Self::Native,
        }
    }

    pub(crate) fn content(self) -> Content {
        match self {
            Self::Arpa => Content::Arpa,
            Self::Native => Content::NativeModel,
            Self::Kenlm | Self::KenlmTrie => Content::KenlmModel,
        }
    }

    pub(crate) fn is_kenlm(self) -> bool {
        self.content() == Content::KenlmModel
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|format| format.name() == name).ok_or_else(|| {
            Error::parameter("format", format!("'{name}'; use arpa, native, kenlm or kenlm-trie"))
        })
    }
}
