//! What a file holds, as its first bytes show.

use super::lines::content;
use crate::weight::Weight;

pub(crate) const MODEL_MAGIC: &[u8; 12] = b"\x89tallygram\0M";
pub(crate) const SHARD_MAGIC: &[u8; 12] = b"\x89tallygram\0C";
const KENLM_MAGIC: &[u8] = b"mmap lm http://kheafield.com";

/// How much of a file is looked at.
pub(super) const HEAD_BYTES: usize = 1 << 16;
pub(super) const HEAD_LINES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Empty,
    NativeModel,
    KenlmModel,
    Arpa,
    Shard,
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
    pub(super) fn of_magic(head: &[u8]) -> Option<Self> {
        match head {
            _ if head.starts_with(MODEL_MAGIC) => Some(Self::NativeModel),
            _ if head.starts_with(SHARD_MAGIC) => Some(Self::Shard),
            _ if head.starts_with(KENLM_MAGIC) => Some(Self::KenlmModel),
            _ => None,
        }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_model(self) -> bool {
        self.name() == Self::Arpa.name()
    }

    /// What to call it in a message. Contents with the same name may replace each other.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Empty => "an empty file",
            Self::NativeModel | Self::KenlmModel | Self::Arpa => "a model",
            Self::Shard | Self::TextCounts => "a file of counts",
            Self::Plot => "a plot",
            Self::Parameters => "a file of parameters",
            Self::Text => "a text",
            Self::Other => "a file of another kind",
        }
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
