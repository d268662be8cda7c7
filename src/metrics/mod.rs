//! How well a model predicts: negative log-likelihood (NLL), perplexity, entropy and divergence.
//! Logs are natural unless a name says otherwise.

mod distribution;
pub(crate) mod measure;
pub(crate) mod scorer;
pub(crate) mod text;

use std::f64::consts::LOG2_E;

use serde::ser::{Serialize, SerializeMap, Serializer};

pub use self::distribution::{entropy, kl_divergence};
use crate::engine::table::score::Score;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::model::{LanguageModel, scored_ids};
use crate::text::tokenizer::Size;
use crate::vocabulary::token::{AsToken, BOS, Id, Token};

/// Running totals over scored documents, which are also called lines. Metrics from separate
/// threads can be [merged](Self::merge).
///
/// EOS is a token and BOS is not. A figure is infinite if a token it covers has probability zero.
/// Otherwise it is `None` if one is undefined, or if it covers none. A
/// [floor](Self::with_floor) prevents both.
///
/// ```
/// use tallygram::{Metrics, Score};
///
/// let mut metrics = Metrics::new();
/// metrics.add_line([(Score::new(-1.0, 1), false); 2]);
/// metrics.add_line([(Score::new(-3.0, 1), false); 8]);
/// assert_eq!(metrics.nll(), Some(2.6));
/// assert_eq!(format!("{:.2?}", metrics.perplexity()), "Some(13.46)");
/// assert_eq!(format!("{:.2?}", metrics.mean_line_perplexity()), "Some(11.40)");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Metrics {
    ln_floor: Option<f64>,
    known: Sum,
    unknown: Sum,
    /// Over lines, of their NLL per token and of their perplexity.
    line_nll: Sum,
    line_perplexity: f64,
    /// The lines that were read as text, and their size with each line end that was scored.
    text_lines: u64,
    text_size: Size,
}

/// The sums of one line.
#[derive(Default)]
struct LineSums {
    known: Sum,
    unknown: Sum,
}

impl LineSums {
    /// Adds the score of each token, given whether the token is unknown.
    #[inline]
    fn add<F: Float>(
        &mut self,
        tokens: impl IntoIterator<Item = (Score<F>, bool)>,
        ln_floor: Option<f64>,
    ) {
        let Self { mut known, mut unknown } = *self;
        for (score, is_unknown) in tokens {
            let ln_prob = score.ln_prob().map(F::as_f64);
            if is_unknown { unknown.add(ln_prob, ln_floor) } else { known.add(ln_prob, ln_floor) }
        }
        *self = Self { known, unknown };
    }
}

/// A sum of NLLs that keeps the ones that are not numbers apart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sum {
    nll: f64,
    count: u64,
    zero: u64,
    undefined: u64,
}

impl Sum {
    #[inline]
    fn add(&mut self, ln_prob: Option<f64>, ln_floor: Option<f64>) {
        self.count += 1;
        match ln_prob {
            Some(ln_prob) if ln_prob > f64::NEG_INFINITY => {
                return self.nll -= ln_floor.map_or(ln_prob, |floor| ln_prob.max(floor));
            }
            Some(_) => self.zero += 1,
            None => self.undefined += 1,
        }
        self.nll -= ln_floor.unwrap_or(if ln_prob.is_some() { f64::NEG_INFINITY } else { 0.0 });
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self {
            nll: self.nll + other.nll,
            count: self.count + other.count,
            zero: self.zero + other.zero,
            undefined: self.undefined + other.undefined,
        }
    }
}

impl Metrics {
    /// Empty totals, with no floor.
    pub fn new() -> Self {
        Self::default()
    }

    /// Empty totals in which a lower, zero or undefined probability counts as `floor`. It is
    /// applied in log space, so 1e-50 works with `f32` models.
    ///
    /// # Errors
    /// Unless `floor` is above 0 and below 1.
    pub fn with_floor(floor: f64) -> Result<Self> {
        if !(floor > 0.0 && floor < 1.0) {
            return Err(Error::parameter(
                "floor",
                format!("{floor}; use a probability between 0 and 1"),
            ));
        }
        Ok(Self { ln_floor: Some(floor.ln()), ..Self::default() })
    }

    /// Empty totals with the same floor.
    pub(crate) fn emptied(&self) -> Self {
        Self { ln_floor: self.ln_floor, ..Self::default() }
    }

    /// Adds one line: the score of each token, and whether the token is unknown.
    #[inline]
    pub fn add_line<F: Float>(&mut self, tokens: impl IntoIterator<Item = (Score<F>, bool)>) {
        let mut line = LineSums::default();
        line.add(tokens, self.ln_floor);
        self.end_line(line);
    }

    #[inline]
    fn end_line(&mut self, LineSums { known, unknown }: LineSums) {
        let line = known.plus(unknown);
        if line.count > 0 {
            let nll = self.mean(line);
            self.line_nll.add(nll.map(|nll| -nll), None);
            self.line_perplexity += nll.map_or(0.0, f64::exp);
            self.known = self.known.plus(known);
            self.unknown = self.unknown.plus(unknown);
        }
    }

    /// Scores one document and adds it.
    pub fn add<T: Token + ?Sized, F: Float, Via>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        document: impl IntoIterator<Item: AsToken<T, Via>>,
    ) {
        self.add_batch(model, &model.vocabulary().query_document(document));
    }

    /// Scores documents of ids, back to back with their markers, and adds them.
    pub fn add_batch<T: Token + ?Sized, F: Float>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        ids: &[Id],
    ) {
        let mut scores = Vec::new();
        let mut start = 0;
        let ids = &scored_ids(model, ids.to_vec());
        model.score_batch(ids, &mut scores);
        for document in ids.split(|&id| id == BOS) {
            self.add_scored(document, &scores[start..], model.vocabulary().unk());
            start = scores.len().min(start + document.len() + 1);
        }
    }

    #[inline]
    fn add_scored<F: Float>(&mut self, ids: &[Id], scores: &[Score<F>], unk: Id) {
        self.add_line(scores.iter().zip(ids).map(|(&score, &id)| (score, id == unk)));
    }

    /// Adds the totals of `other`, which should have the same floor.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.known = self.known.plus(other.known);
        self.unknown = self.unknown.plus(other.unknown);
        self.line_nll = self.line_nll.plus(other.line_nll);
        self.line_perplexity += other.line_perplexity;
        self.text_lines += other.text_lines;
        self.text_size += other.text_size;
    }

    #[inline]
    fn total(&self, sum: Sum) -> Option<f64> {
        let defined = sum.undefined == 0 || self.ln_floor.is_some() || sum.nll.is_infinite();
        (sum.count > 0 && defined).then_some(sum.nll)
    }

    #[inline]
    fn mean(&self, sum: Sum) -> Option<f64> {
        Some(self.total(sum)? / sum.count as f64)
    }

    /// The number of lines.
    pub fn lines(&self) -> u64 {
        self.line_nll.count
    }

    /// The number of tokens, EOS and unknown ones included.
    pub fn tokens(&self) -> u64 {
        self.known.count + self.unknown.count
    }

    /// The number of unknown (out-of-vocabulary) tokens.
    pub fn oov(&self) -> u64 {
        self.unknown.count
    }

    /// The number of tokens that had probability zero, before any floor.
    pub fn zero_probability(&self) -> u64 {
        self.known.zero + self.unknown.zero
    }

    /// The number of tokens whose context had no distribution.
    pub fn undefined(&self) -> u64 {
        self.known.undefined + self.unknown.undefined
    }

    /// The NLL of everything.
    pub fn total_nll(&self) -> Option<f64> {
        self.total(self.known.plus(self.unknown))
    }

    /// The NLL per token.
    pub fn nll(&self) -> Option<f64> {
        self.mean(self.known.plus(self.unknown))
    }

    /// The NLL per token, over known tokens only.
    pub fn nll_excluding_oov(&self) -> Option<f64> {
        self.mean(self.known)
    }

    /// The total NLL divided by the number of lines.
    pub fn nll_per_line(&self) -> Option<f64> {
        Some(self.total_nll()? / self.lines() as f64)
    }

    /// The mean over lines of each line's NLL per token.
    pub fn mean_line_nll(&self) -> Option<f64> {
        self.mean(self.line_nll)
    }

    /// Corpus perplexity: e to the NLL per token. This is the usual figure.
    pub fn perplexity(&self) -> Option<f64> {
        self.nll().map(f64::exp)
    }

    /// Corpus perplexity over known tokens only.
    pub fn perplexity_excluding_oov(&self) -> Option<f64> {
        self.nll_excluding_oov().map(f64::exp)
    }

    /// The mean over lines of each line's perplexity. Short, odd lines dominate it.
    pub fn mean_line_perplexity(&self) -> Option<f64> {
        self.mean_line_nll().map(|_| self.line_perplexity / self.lines() as f64)
    }

    /// Perplexity per white-space word and line end, which any tokenizer can be compared on.
    /// `None` unless all lines were read as text.
    pub fn perplexity_per_word(&self) -> Option<f64> {
        self.nll_per(self.text_size.words).map(f64::exp)
    }

    /// Bits per byte of UTF-8, with one byte for each line end. `None` unless all lines were read
    /// as text.
    pub fn bits_per_byte(&self) -> Option<f64> {
        self.nll_per(self.text_size.bytes).map(|nll| nll * LOG2_E)
    }

    /// The NLL for each of `units` of text, if those cover every line.
    fn nll_per(&self, units: u64) -> Option<f64> {
        let nll = self.total_nll().filter(|_| self.text_lines == self.lines())?;
        Some(nll / units as f64)
    }

    /// Every count, under the name of its method.
    pub fn counts(&self) -> [(&'static str, u64); 5] {
        [
            ("lines", self.lines()),
            ("tokens", self.tokens()),
            ("oov", self.oov()),
            ("zero_probability", self.zero_probability()),
            ("undefined", self.undefined()),
        ]
    }

    /// Every figure, under the name of its method.
    pub fn figures(&self) -> [(&'static str, Option<f64>); 10] {
        [
            ("perplexity", self.perplexity()),
            ("perplexity_excluding_oov", self.perplexity_excluding_oov()),
            ("mean_line_perplexity", self.mean_line_perplexity()),
            ("perplexity_per_word", self.perplexity_per_word()),
            ("bits_per_byte", self.bits_per_byte()),
            ("nll", self.nll()),
            ("nll_excluding_oov", self.nll_excluding_oov()),
            ("nll_per_line", self.nll_per_line()),
            ("mean_line_nll", self.mean_line_nll()),
            ("total_nll", self.total_nll()),
        ]
    }
}

/// A map of [`figures`](Metrics::figures) and [`counts`](Metrics::counts).
impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.figures().iter().try_for_each(|(name, figure)| map.serialize_entry(name, figure))?;
        self.counts().iter().try_for_each(|(name, count)| map.serialize_entry(name, count))?;
        map.end()
    }
}
