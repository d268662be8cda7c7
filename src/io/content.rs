//! What a file holds, as its first bytes show.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::lines::content;
use crate::weight::Weight;

pub(crate) const MODEL_MAGIC: &[u8; 12] = b"\x89tallygram\0M";
pub(crate) const SHARD_MAGIC: &[u8; 12] = b"\x89tallygram\0C";
const KENLM_MAGIC: &[u8] = b"mmap lm http://kheafield.com";

/// No magic string ends further in.
const MAGIC_BYTES: u64 = 32;

/// How much of a file is looked at.
pub(super) const HEAD_BYTES: usize = 1 << 16;
pub(super) const HEAD_LINES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Empty,
    NativeModel,
    KenlmModel,
    /// A model that must be converted by its own toolkit, with what to tell its user.
    ForeignModel(&'static str),
    Arpa,
    Shard,
    Parquet,
    TextCounts,
    Plot,
    Parameters,
    Text,
    /// Anything else, or what cannot be read.
    Other,
}

impl Content {
    /// The content of a file that starts with `head`, once it is decompressed and decoded.
    pub(super) fn of(head: &[u8]) -> Self {
        if let Some(binary) = Self::of_magic(head) {
            return binary;
        }
        let text = String::from_utf8_lossy(&head[..head.len().min(HEAD_BYTES)]);
        let lines = text.lines().take(HEAD_LINES).map(content).filter(|line| !line.is_empty());
        let lines: Vec<&str> = lines.collect();
        match lines.first() {
            _ if head.is_empty() => Self::Empty,
            _ if text.contains('\0') => Self::Other,
            _ if is_arpa(&lines) => Self::Arpa,
            _ if is_text_counts(&lines) => Self::TextCounts,
            Some(first) if first.starts_with("<svg") => Self::Plot,
            _ if lines.iter().take(2).any(|line| line.contains("\"smoother\": \"fitted\",")) => {
                Self::Parameters
            }
            _ => Self::Text,
        }
    }

    /// The content of a binary file that says what it is.
    pub(crate) fn of_magic(head: &[u8]) -> Option<Self> {
        match head {
            _ if head.starts_with(MODEL_MAGIC) => Some(Self::NativeModel),
            _ if head.starts_with(SHARD_MAGIC) => Some(Self::Shard),
            _ if head.starts_with(KENLM_MAGIC) => Some(Self::KenlmModel),
            [b'P', b'A', b'R', b'1', ..0x20, ..] if !head[4].is_ascii_whitespace() => {
                Some(Self::Parquet)
            }
            _ => foreign_model(head).map(Self::ForeignModel),
        }
    }

    /// [`Self::of_magic`] for a regular file. Anything else is left unread, as reading would
    /// consume it.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let mut head = Vec::new();
        file.take(MAGIC_BYTES).read_to_end(&mut head).ok()?;
        Self::of_magic(&head)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_model(self) -> bool {
        self.name() == Self::Arpa.name()
    }

    /// What to call it in a message. Contents with the same name may replace each other.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Empty => "an empty file",
            Self::NativeModel | Self::KenlmModel | Self::ForeignModel(_) | Self::Arpa => "a model",
            Self::Shard | Self::TextCounts => "a file of counts",
            Self::Parquet => "a Parquet file",
            Self::Plot => "a plot",
            Self::Parameters => "a file of parameters",
            Self::Text => "a text",
            Self::Other => "a file of another kind",
        }
    }
}

/// What to say of a model in another toolkit's own format.
fn foreign_model(head: &[u8]) -> Option<&'static str> {
    const OPENFST: [u8; 4] = 2_125_659_606u32.to_le_bytes();
    let after_length = head.get(4..).unwrap_or_default();
    let is_sphinx = after_length.starts_with(b"Darpa Trigram LM\0")
        // Its order follows, as a byte.
        || matches!(head.strip_prefix(b"Trie Language Model"), Some([1..=8, ..]));
    let irstlm = head.strip_prefix(b"Q").unwrap_or(head).strip_prefix(b"blmt");
    if is_sphinx {
        Some("it is a Sphinx binary model; 'sphinx_lm_convert -ofmt arpa' turns it into ARPA")
    } else if head.starts_with(b"SRILM_BINARY_NGRAM_") {
        Some(
            "it is an SRILM binary model; 'ngram -order N -lm FILE -write-lm OUT' turns it into ARPA",
        )
    } else if matches!(irstlm, Some([b' ', b'1'..=b'9', ..] | [b'I', b' ', b'1'..=b'9', ..])) {
        Some("it is an IRSTLM binary model; 'compile-lm --text=yes' turns it into ARPA")
    } else if head.starts_with(&OPENFST) {
        Some(
            "it is an OpenFst binary; use the ARPA file that it was built from, or for an OpenGrm \
             model 'ngramprint --ARPA'",
        )
    } else if head.starts_with(b"\0B<ConstArpaLm>") {
        Some("it is Kaldi's binary ConstArpaLm; use the ARPA file that it was built from")
    } else {
        None
    }
}

fn is_arpa(lines: &[&str]) -> bool {
    let header = |pair: &[&str]| {
        pair[0] == "\\data\\" && pair[1].starts_with("ngram") && pair[1].contains('=')
    };
    lines.first().is_some_and(|first| first.starts_with("# tallygram: {"))
        || lines.windows(2).any(header)
}

/// Lines that end in counts are n-gram counts if a marker is among them. The last line is not
/// asked for a count, as the head may end within it.
fn is_text_counts(lines: &[&str]) -> bool {
    let ends_in_count = |line: &&str| {
        line.rsplit_once(['\t', ' ']).is_some_and(|(_, count)| count.parse::<Weight>().is_ok())
    };
    let has_marker = |line: &&str| line.starts_with("<s>") || line.contains("</s>");
    let whole = lines.split_last().map_or(lines, |(_, whole)| whole);
    whole.iter().all(ends_in_count) && whole.iter().any(has_marker)
}
