//! Breaking a long line into passages, so that its tokens need not all be in memory at once.

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, is_nfc_quick};

use super::tokenizer::{Tokenizer, Unit};
use crate::io::lines::is_white_space;
use crate::io::reader::CHUNK_BYTES;

/// How far back from the end of some text a break is looked for.
const SEARCHED_BYTES: usize = 1 << 12;

/// More than the bytes of any marker or character.
const MARGIN: usize = 8;

/// Some lines of text, of which the first and the last may be parts of longer ones.
#[derive(Clone, Copy)]
pub(crate) struct Passage<'a> {
    pub(crate) text: &'a str,
    pub(crate) starts_mid_line: bool,
    pub(crate) ends_mid_line: bool,
}

impl<'a> Passage<'a> {
    pub(crate) fn whole(text: &'a str) -> Self {
        Self { text, starts_mid_line: false, ends_mid_line: false }
    }
}

impl Tokenizer {
    /// `text` in passages of about the size of a chunk, as far as it can be broken.
    pub(crate) fn passages<'a>(&self, text: &'a str) -> impl Iterator<Item = Passage<'a>> {
        let mut rest = Some(Passage::whole(text));
        std::iter::from_fn(move || {
            let passage = rest.take()?;
            let mut ends = (CHUNK_BYTES..passage.text.len()).step_by(SEARCHED_BYTES);
            let place = ends.find_map(|end| self.find_break(&passage.text.as_bytes()[..end]));
            let Some((first, second)) = place.map(|place| passage.text.split_at(place)) else {
                return Some(passage);
            };
            rest = Some(Passage { text: second, starts_mid_line: true, ..passage });
            Some(Passage { text: first, ends_mid_line: true, ..passage })
        })
    }

    /// A place near the end of `bytes` where the two sides, each cut alone, give the tokens of
    /// the whole. It is always within a document.
    pub(crate) fn find_break(&self, bytes: &[u8]) -> Option<usize> {
        let first = bytes.len().saturating_sub(SEARCHED_BYTES).max(MARGIN);
        let places = (first..bytes.len().saturating_sub(MARGIN)).rev();
        let around = |place: usize| (&bytes[place - MARGIN..place], &bytes[place..place + MARGIN]);
        let find = |is_break: fn(&Self, &[u8], &[u8]) -> bool| {
            places.clone().find(|&place| {
                let (before, after) = around(place);
                is_break(self, before, after)
            })
        };
        find(Self::ends_word).or_else(|| find(Self::parts_characters))
    }

    /// Whether a word that is not a marker ends between `before` and `after`.
    fn ends_word(&self, before: &[u8], after: &[u8]) -> bool {
        let is_gap = match self.unit {
            // A normaliser deletes other white space.
            _ if self.normalizer.is_some() => after[0] == b' ',
            Unit::Subword(_) => matches!(after[0], b' ' | b'\n'),
            _ => is_white_space(after[0].into()),
        };
        is_gap && {
            let word = String::from_utf8_lossy(before).to_ascii_lowercase();
            !word.ends_with("s>") && !word.ends_with(|c: char| c.is_whitespace() || c == '\u{feff}')
        }
    }

    /// Whether text without spaces can be broken between `before` and `after`.
    fn parts_characters(&self, before: &[u8], after: &[u8]) -> bool {
        let next = after.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        let Some(next) = next else { return false };
        let starts_token = match self.unit {
            _ if self.normalizer.is_some() => false,
            Unit::Characters | Unit::Bytes => true,
            Unit::Words => ('\u{4e00}'..='\u{9fff}').contains(&next),
            Unit::Whitespace | Unit::Ids { .. } | Unit::Subword(_) => false,
        };
        // Markers depend on what is beside them, and so does the lower case of sigma.
        let depends_on_neighbours = |c: char| is_white_space(c) || "<>Σ".contains(c);
        starts_token
            && canonical_combining_class(next) == 0
            && is_nfc_quick([next].into_iter()) == IsNormalized::Yes
            && !String::from_utf8_lossy(&[before, after].concat()).contains(depends_on_neighbours)
    }
}
