//! What the counts say of held-out text.

use super::counts::Counts;
use crate::vocabulary::token::{BOS, EOS, Id, Token};

/// What the counts say of one token after one context. Where counts have fractions, both figures
/// are in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// How often the token followed the context.
    pub count: u64,
    /// How often anything did.
    pub total: u64,
}

impl<T: Token + ?Sized> Counts<T> {
    /// Walks `documents`, which are ids back to back with their markers, for tuning a smoother.
    ///
    /// For each id but BOS, `visit` gets the evidence after its contexts of 0, 1, ... tokens, as
    /// far as they were seen and `order` allows, and whether the last of them is the full context.
    pub fn evidence(
        &self,
        documents: &[Id],
        order: usize,
        mut visit: impl FnMut(&[Evidence], bool),
    ) {
        let levels = &self.run.trie.levels;
        let tallies = &self.run.tallies;
        let longest = order.clamp(1, self.order()) - 1;
        let mut contexts = vec![];
        let mut matches = vec![];
        let mut seen = vec![];
        let mut history = 0;
        for &id in documents {
            if id == BOS {
                contexts.clear();
                history = 0;
            }
            seen.clear();
            matches.clear();
            for (level, parent) in [0].into_iter().chain(contexts.iter().copied()).enumerate() {
                let row = levels[level].row(parent);
                let total =
                    if level == 0 { self.transitions } else { tallies[level - 1].get(parent) };
                if row.is_empty() {
                    break;
                }
                let found = match level {
                    0 => Some(id as usize).filter(|id| row.contains(id)),
                    _ if matches.len() < level => None,
                    _ => levels[level].words[row.clone()].binary_search(&id).ok(),
                };
                matches.extend(found.map(|at| row.start + at));
                let count = found.map_or(0, |at| tallies[level].get(row.start + at));
                seen.push(Evidence { count, total: total.max(count).max(1) });
            }
            if id > EOS || id == EOS && self.vocabulary.has_markers() {
                visit(&seen, seen.len() == history + 1);
            }
            history = longest.min(history + 1);
            matches.truncate(longest);
            std::mem::swap(&mut contexts, &mut matches);
        }
    }
}
