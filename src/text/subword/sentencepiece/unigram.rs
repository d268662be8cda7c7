//! The likeliest way to cut a word, by Viterbi's algorithm.
//!
//! Google's encoder sums scores from the start of the text in 32 bits, so rounding settles ties
//! such as `0`+`00` against `00`+`0`. The sums here are made in the same way.

use super::Part;
use super::file::{Piece, Role};
use super::trie::Trie;

/// How much less than the rarest piece an unknown character scores.
const UNKNOWN_PENALTY: f32 = 10.0;

/// A sum that passes this starts again from zero.
pub(super) const LARGEST_SUM: f32 = 100_000.0;

pub(super) struct Unigram {
    trie: Trie,
    scores: Vec<f32>,
    unknown_score: f32,
}

/// The best way found to reach a place in a word.
#[derive(Clone, Copy)]
pub(super) struct Path {
    total: f32,
    runner_up: f32,
    last: Part,
}

impl Unigram {
    pub(super) fn new(pieces: &[Piece]) -> Option<Self> {
        let normal = || pieces.iter().filter(|piece| piece.role() == Role::Normal);
        let lowest = normal().map(|piece| piece.score).fold(f32::MAX, f32::min);
        let score = |piece: &Piece| match piece.role() {
            Role::UserDefined => (0.1 * (piece.text.len() - 1) as f64) as f32,
            _ => piece.score,
        };
        Some(Self {
            trie: Trie::new(super::with_roles(pieces, &[Role::Normal, Role::UserDefined]))?,
            scores: pieces.iter().map(score).collect(),
            unknown_score: lowest - UNKNOWN_PENALTY,
        })
    }

    /// Appends the parts of `word`, and adds their scores to `total`. Returns by how
    /// much they beat the next best way to cut it.
    pub(super) fn cut(
        &self,
        word: &str,
        total: &mut f32,
        paths: &mut Vec<Path>,
        parts: &mut Vec<Part>,
    ) -> f32 {
        let unreached = Path { total: f32::MIN, runner_up: f32::MIN, last: Part::default() };
        paths.clear();
        paths.resize(word.len() + 1, unreached);
        paths[0].total = *total;
        for (start, c) in word.char_indices() {
            let reached = paths[start].total;
            if reached.abs() > LARGEST_SUM {
                paths[start..].iter_mut().for_each(|path| path.total -= reached);
            }
            let so_far = paths[start].total;
            let mut is_known = false;
            self.trie.for_each_prefix(&word[start..], |id, len| {
                is_known |= len == c.len_utf8();
                let part =
                    Part { len: len as u32, score: self.scores[id as usize], is_known: true };
                paths[start + len].consider(so_far + part.score, part);
            });
            if !is_known {
                let part = Part { len: c.len_utf8() as u32, score: self.unknown_score, is_known };
                paths[start + c.len_utf8()].consider(so_far + part.score, part);
            }
        }
        *total = paths[word.len()].total;
        let first = parts.len();
        let mut lead = f32::MAX;
        let mut end = word.len();
        while end > 0 {
            let path = paths[end];
            lead = lead.min(path.total - path.runner_up);
            parts.push(path.last);
            end -= path.last.len as usize;
        }
        parts[first..].reverse();
        lead
    }
}

impl Path {
    #[inline]
    fn consider(&mut self, total: f32, last: Part) {
        if self.last.len == 0 || total > self.total {
            *self = Self { total, runner_up: self.total, last };
        } else {
            self.runner_up = self.runner_up.max(total);
        }
    }
}
