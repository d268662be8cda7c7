//! Scoring many tokens at once, to the same bits as [`super::step`]. A block of tokens goes through
//! the levels together, so that its cache misses overlap.

use super::state::Score;
use super::{Entry, Level, Table, View, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::trie::search::Probe;
use crate::float::Float;
use std::hint::select_unpredictable;

impl<F: Float> Table<F> {
    pub(crate) fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        // Setting up a full block would take longer than scoring a short line.
        match ids.len() {
            ..=32 => self.score_blocks::<32>(ids, scores),
            _ => self.score_blocks::<256>(ids, scores),
        }
    }

    fn score_blocks<const BLOCK: usize>(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        scores.clear();
        scores.reserve(ids.len());
        let mut block = Block {
            probes: [Probe::default(); BLOCK],
            scores: [[Score::default(); BLOCK]; 3],
            full: [[false; BLOCK]; 3],
        };
        while scores.len() < ids.len() {
            // Each block repeats the end of the one before, for context.
            let overlap = scores.len().min(self.order() - 1);
            let ids = &ids[scores.len() - overlap..];
            let ids = &ids[..ids.len().min(BLOCK)];
            match self.usual() {
                Some(view) => view.score_block(ids, &mut block),
                None => with_view!(self, |view| view.score_block(ids, &mut block)),
            }
            let fresh = block.scores[0].iter().zip(ids).skip(overlap);
            scores.extend(
                fresh.map(|(&score, &id)| select_unpredictable(id == BOS, Score::default(), score)),
            );
        }
    }
}

/// Tokens that go through the levels together: enough for their cache misses to overlap, and few
/// enough for what they load to stay in cache. Only the first array of three is read.
struct Block<F, const BLOCK: usize> {
    probes: [Probe; BLOCK],
    scores: [[Score<F>; BLOCK]; 3],
    /// Whether each token follows a full context that was seen.
    full: [[bool; BLOCK]; 3],
}

impl<L> View<'_, L> {
    /// Scores `ids` level by level.
    #[inline(always)]
    fn score_block<F: Float, const BLOCK: usize>(&self, ids: &[Id], block: &mut Block<F, BLOCK>)
    where
        L: Level<F>,
    {
        let image = self.image;
        let first = self.levels[0];
        for ((position, &id), probe) in ids.iter().enumerate().rev().zip(&mut block.probes) {
            *probe = Probe { start: id, len: 1, word: id, position: position as u32 };
        }
        ids.iter().for_each(|&id| first.prefetch_slot(image, id));
        block.scores[0][..ids.len()].fill(Score::new(F::neg_infinity(), 0));
        if self.partial {
            block.full[0].fill(false);
        }
        let mut probes = self.pass(0, ids.len(), block, |probe| {
            (probe.word < first.slots(), first.entry(image, probe.word))
        });
        for (level, &this) in self.levels.iter().enumerate().skip(1) {
            block.probes[..probes].iter().for_each(|probe| this.prefetch(image, probe));
            this.narrow_all(image, &mut block.probes[..probes]);
            probes = self.pass(
                level,
                probes,
                block,
                #[inline(always)]
                |probe| this.finish(image, probe),
            );
        }
        if self.partial {
            let lacking = block.scores[0].iter_mut().zip(block.full[0]).filter(|(_, full)| !full);
            lacking.for_each(|(score, _)| *score = Score::undefined());
        }
    }

    /// Ends the first `count` searches, which are in `level`, and replaces them by those of the
    /// next level, whose number it returns. No branch depends on the text: a search that fails
    /// writes where nothing is read. Tokens come last first, so that a context's back-off weight
    /// is added after the next token's match.
    #[inline(always)]
    fn pass<F: Float, const BLOCK: usize>(
        &self,
        level: usize,
        count: usize,
        block: &mut Block<F, BLOCK>,
        finish: impl Fn(&Probe) -> (bool, Entry<F>),
    ) -> usize
    where
        L: Level<F>,
    {
        let Block { probes, scores, full } = block;
        let scores = scores.as_flattened_mut();
        let full = full.as_flattened_mut();
        let place = |probe: &Probe, found: bool| {
            (probe.position as usize + usize::from(!found) * BLOCK) % (2 * BLOCK)
        };
        let Some(&next) = self.levels.get(level + 1) else {
            for probe in &probes[..count] {
                let (found, entry) = finish(probe);
                scores[place(probe, found)] = Score::new(entry.ln_prob, level + 1);
            }
            return 0;
        };
        // The search before this one, which is for a later token, and where its score went.
        let mut later = Probe::default();
        let mut later_place = 0;
        let mut searches = 0;
        for at in 0..count {
            let probe = probes[at % BLOCK];
            let (found, entry) = finish(&probe);
            let place = place(&probe, found);
            let context = entry.context;
            scores[place] = Score::new(entry.ln_prob, level + 1);
            scores[place + 1].ln_prob = scores[place + 1].ln_prob + context.ln_backoff;
            if self.partial {
                full[place + 1] |= self.is_full(level, entry.slot, context.row);
            }
            let search = (place + 1 == later_place) & (context.row.len > 0);
            probes[searches % BLOCK] =
                Probe { position: later.position, ..next.begin(context.row, later.word) };
            searches += usize::from(search);
            later = probe;
            later_place = select_unpredictable(found & (probe.word != BOS), place, 0);
        }
        searches
    }
}
