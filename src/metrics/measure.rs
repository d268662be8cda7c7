//! Adding up scored text, whose documents may come in parts.

use super::{LineSums, Metrics};
use crate::engine::table::score::Score;
use crate::float::Float;
use crate::text::markers::{EOS_MARKER, UNK_MARKER};
use crate::text::pieces::Pieces;
use crate::text::tokenizer::Size;
use crate::vocabulary::encoder::Document;
use crate::vocabulary::token::Id;

/// A document, or as much of it as lies in one passage, with its scores.
pub(crate) struct ScoredDocument<'a, F> {
    pub(super) ids: &'a [Id],
    pub(super) scores: &'a [Score<F>],
    pub(super) pieces: &'a Pieces,
    pub(super) document: &'a Document,
    pub(super) unk: Id,
}

impl<F: Float> ScoredDocument<'_, F> {
    /// Each token as it was written, and any EOS, with its score.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn tokens(&self) -> impl Iterator<Item = (&str, Score<F>)> {
        let words = self.document.pieces.clone().map(|piece| self.pieces.text(piece));
        words.chain([EOS_MARKER]).zip(self.scores.iter().copied())
    }

    /// The words outside the vocabulary. A written `<unk>` is the whole class, and no such word.
    fn unknown_words(&self) -> usize {
        let tokens = self.ids.iter().zip(self.document.pieces.clone());
        let is_word = |piece| self.pieces.get(piece) != UNK_MARKER.as_bytes();
        tokens.filter(|&(&id, piece)| id == self.unk && is_word(piece)).count()
    }
}

/// The metrics of some text, and the perplexity to rank it by.
pub(crate) struct Measure {
    pub(crate) metrics: Metrics,
    /// The document that has not ended yet.
    line: LineSums,
    unknown_penalty: f64,
    unknown_words: usize,
}

impl Measure {
    /// Adds to `metrics`.
    pub(crate) fn new(metrics: Metrics) -> Self {
        Self { metrics, line: LineSums::default(), unknown_penalty: 0.0, unknown_words: 0 }
    }

    /// Starts from nothing, and adds `unknown_penalty` to each unknown word's log probability.
    pub(crate) fn ranking(unknown_penalty: f64) -> Self {
        Self { unknown_penalty, ..Self::new(Metrics::new()) }
    }

    #[inline]
    pub(crate) fn add<F: Float>(&mut self, scored: &ScoredDocument<'_, F>) {
        let metrics = &mut self.metrics;
        let tokens = scored.scores.iter().zip(scored.ids);
        self.line.add(tokens.map(|(&score, &id)| (score, id == scored.unk)), metrics.ln_floor);
        metrics.text_size += scored.document.size;
        if scored.document.has_eos() {
            let line = std::mem::take(&mut self.line);
            metrics.text_lines += u64::from(line.known.count + line.unknown.count > 0);
            metrics.end_line(line);
            let line_ends = (scored.ids.len() - scored.document.pieces.len()) as u64;
            metrics.text_size += Size { words: line_ends, bytes: line_ends };
        }
        if self.unknown_penalty < 0.0 {
            self.unknown_words += scored.unknown_words();
        }
    }

    pub(crate) fn perplexity(&self) -> Option<f64> {
        let nll = self.metrics.total_nll()? - self.unknown_penalty * self.unknown_words as f64;
        Some((nll / self.metrics.tokens() as f64).exp())
    }
}
