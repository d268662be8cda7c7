//! Between our ids and those of a KenLM file, where UNK is 0 and the markers are anywhere.

use std::hint::select_unpredictable;

use crate::engine::id::Id;
use crate::engine::trie::ABSENT;

/// The words keep their order, after the markers.
#[derive(Clone, Copy)]
pub(crate) struct Numbering {
    /// The stored ids of BOS, EOS and UNK. A marker that the file lacks is UNK, as in KenLM.
    markers: [u32; 3],
    /// The stored ids above zero that are no word, rising, and then `ABSENT`.
    skipped: [u32; 3],
    len: u32,
}

impl Numbering {
    /// For a file with `stored_len` ids. `spare` is that of a second `</s>`, which nothing finds.
    /// `None` if the ids are not distinct ones of the file.
    pub(crate) fn new(stored_len: u32, [bos, eos, spare]: [Option<u32>; 3]) -> Option<Self> {
        let mut skipped = [bos, eos, spare].map(|id| id.unwrap_or(ABSENT));
        skipped.sort_unstable();
        let present = &skipped[..[bos, eos, spare].iter().flatten().count()];
        let is_sound = present.iter().all(|id| (1..stored_len).contains(id))
            && present.is_sorted_by(|a, b| a < b)
            && (1..1 << 31).contains(&stored_len);
        let markers = [bos.unwrap_or(0), eos.unwrap_or(0), 0];
        is_sound.then(|| Self { markers, skipped, len: stored_len + 2 - present.len() as u32 })
    }

    /// The number of our ids.
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    pub(crate) fn has_markers(&self) -> bool {
        !self.markers[..2].contains(&0)
    }

    /// `ABSENT` for an id outside the vocabulary.
    #[inline(always)]
    pub(crate) fn stored(&self, id: Id) -> u32 {
        let past = |stored: u32, skipped: &u32| stored.wrapping_add(u32::from(stored >= *skipped));
        let word = self.skipped.iter().fold(id.wrapping_sub(2), past);
        let stored = select_unpredictable(id < 3, self.markers[id.min(2) as usize], word);
        select_unpredictable(id < self.len, stored, ABSENT)
    }

    /// Our id for one that is stored, unless that is a marker's or beyond the vocabulary.
    #[inline]
    pub(crate) fn word(&self, stored: u32) -> Option<Id> {
        let below = self.skipped.iter().filter(|&&skipped| skipped < stored).count() as u32;
        let id = stored.saturating_add(2) - below;
        (stored > 0 && id < self.len && !self.skipped.contains(&stored)).then_some(id)
    }
}
