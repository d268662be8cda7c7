//! How each probability of a text arises.

use std::f64::consts::LOG10_E;
use std::fmt::{Display, Formatter};

use serde::Serialize;

use super::arithmetic::Arithmetic;
use super::page::{Grid, Page, figure, phrase, visible};
use crate::engine::table::score::Score;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::model::LanguageModel;
use crate::model::rows::BackoffRows;
use crate::model::unknown::has_uniform_unigrams;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::encoder::Encoder;
use crate::vocabulary::token::{BOS, EOS, Id, Word};

/// How a model arrives at the probability of each token of a text.
///
/// ```
/// use tallygram::inspect::Explanation;
/// use tallygram::{KneserNey, Model};
///
/// let model = Model::train("examples/sample.txt", 3, &KneserNey::new())?;
/// let explanation = Explanation::new(&model, "the river is late")?;
/// let late = &explanation.tokens[3];
/// assert_eq!(late.attempts[0].ngram, ["river", "is", "late"]);
/// assert_eq!(late.attempts[2].ngram, ["late"]);
/// println!("{explanation}");
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Each token, and any EOS.
    pub tokens: Vec<Explained>,
    /// The log10 probability of the whole text, unless it is undefined.
    pub log10_prob: Option<f64>,
    /// What the smoother had to report, if the explanation is from counts.
    pub notices: Vec<String>,
}

/// One token of an [`Explanation`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// The token as it was written.
    pub token: String,
    /// The tokens before it that the model can look at.
    pub context: Vec<String>,
    /// Whether it is outside the vocabulary.
    pub is_unknown: bool,
    /// Its probability, unless the context has no distribution.
    pub prob: Option<f64>,
    /// The n-grams that were tried, longest first. The product of their factors is the probability.
    /// From counts, a smoother that does not back off has none.
    pub attempts: Vec<Attempt>,
    /// How the counts give the probability at each order, lowest first. It is empty without counts.
    pub arithmetic: Vec<Arithmetic>,
    /// The ids of the context, and then its own.
    #[serde(skip)]
    pub(super) ids: Vec<Id>,
}

/// One n-gram that a model looked for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Its tokens.
    pub ngram: Vec<String>,
    /// What the model has of it.
    pub found: Found,
    /// The n-gram's probability, its context's back-off weight, or 1.
    pub factor: f64,
}

/// What a model has of an n-gram.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    /// The n-gram, with its probability.
    Ngram,
    /// The unigram, which is as likely as every other, as under MLE and add-α.
    Uniform,
    /// Only its context, with a back-off weight.
    Context,
    /// Not even the context.
    Nothing,
}

impl Explanation {
    /// Explains each line of `text` that is not blank. A model that has no
    /// [`backoff_rows`](LanguageModel::backoff_rows) gives probabilities without attempts.
    ///
    /// # Errors
    /// If the text is blank, or the tokenizer or the model's [`check`](LanguageModel::check) fails.
    pub fn new<T: Word + ?Sized, F: Float>(
        model: &impl LanguageModel<T, F>,
        text: &str,
    ) -> Result<Self> {
        let vocabulary = model.vocabulary();
        vocabulary.check_spelled()?;
        let (ids, written) = encode(vocabulary, text)?;
        let reach = model.max_context().unwrap_or(usize::MAX);
        let is_uniform = has_uniform_unigrams(model);
        let mut tokens = Vec::new();
        let mut scores = Vec::new();
        let mut state = model.start();
        for (at, (&id, token)) in ids.iter().zip(written).enumerate() {
            if id == BOS || id == EOS && !model.scores_eos() {
                state = model.start();
                continue;
            }
            let ngram = ngram_at(&ids, at, reach);
            let rows = model.backoff_rows(&state).filter(|_| vocabulary.outcomes().contains(&id));
            let score;
            (score, state) = model.step(&state, id);
            let show = |ids: &[Id]| show(vocabulary, ids, model.scores_eos());
            tokens.push(Explained {
                token,
                context: show(&ngram[..ngram.len() - 1]),
                is_unknown: id == vocabulary.unk(),
                prob: score.prob().map(F::as_f64),
                attempts: rows
                    .map_or_else(Vec::new, |rows| attempts(&*rows, ngram, is_uniform, show)),
                arithmetic: Vec::new(),
                ids: ngram.to_vec(),
            });
            scores.push(score);
        }
        model.check()?;
        let log10_prob = Score::total(&scores).map(|ln_prob| ln_prob * LOG10_E);
        Ok(Self { tokens, log10_prob, notices: Vec::new() })
    }

    /// The explanation as HTML, for a notebook.
    pub fn html(&self) -> String {
        self.page().html()
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        for token in &self.tokens {
            page.line(token.summary());
            if !token.attempts.is_empty() {
                page.grid(token.grid());
            }
            if !token.arithmetic.is_empty() {
                page.grid(Arithmetic::grid(&token.arithmetic));
            }
        }
        let total = self.log10_prob.map_or("undefined".into(), |total| format!("{total:.6}"));
        page.line(format!("log10 probability of the text: {total}"));
        if self.tokens.iter().flat_map(|token| &token.arithmetic).any(|order| order.is_continuation)
        {
            page.line(
                "* a continuation count: the number of different tokens that precede the n-gram",
            );
        }
        self.notices.iter().for_each(|notice| page.line(format!("note: {notice}")));
        page
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        self.page().fmt(f)
    }
}

impl Explained {
    fn summary(&self) -> String {
        let bar = if self.context.is_empty() { "" } else { " | " };
        let name = format!("P({}{bar}{})", visible(&self.token), phrase(&self.context));
        let remark = if self.is_unknown { ", as a word outside the vocabulary" } else { "" };
        let factors = self.attempts.iter().filter(|attempt| attempt.found != Found::Nothing);
        let factors = Vec::from_iter(factors.map(|attempt| figure(attempt.factor)));
        match self.prob {
            None => format!("{name} is undefined, as the context was never seen"),
            Some(prob) if factors.len() > 1 => {
                format!("{name} = {} = {}{remark}", factors.join(" × "), figure(prob))
            }
            Some(prob) => format!("{name} = {}{remark}", figure(prob)),
        }
    }

    fn grid(&self) -> Grid {
        let mut grid = Grid::new(3, &[0, 1, 2]);
        for Attempt { ngram, found, factor } in &self.attempts {
            let context = phrase(&ngram[..ngram.len() - 1]);
            let (verdict, reason) = match found {
                Found::Ngram => ("matched", format!("its probability is {}", figure(*factor))),
                Found::Uniform => {
                    ("matched", format!("every outcome has 1 / V = {}", figure(*factor)))
                }
                Found::Context => (
                    "not listed",
                    format!("the back-off weight of '{context}' is {}", figure(*factor)),
                ),
                Found::Nothing => ("not listed", format!("nothing is listed after '{context}'")),
            };
            grid.row([phrase(ngram), verdict.to_owned(), reason]);
        }
        grid
    }
}

/// The documents of `text` as ids, back to back with their markers, and each as it was written.
pub(super) fn encode<T: Word + ?Sized>(
    vocabulary: &Vocabulary<T>,
    text: &str,
) -> Result<(Vec<Id>, Vec<String>)> {
    let tokenizer = vocabulary.tokenizer();
    let mut encoder = Encoder::of_lines(tokenizer, text)?;
    vocabulary.look_up_all(&mut encoder, vocabulary.unk());
    if encoder.documents.is_empty() {
        return Err(Error::parameter("text", "it is empty; give at least one token"));
    }
    let mut written = Vec::new();
    for document in &encoder.documents {
        written.push(vocabulary.show(BOS));
        written.extend(
            document.pieces.clone().map(|piece| tokenizer.show(encoder.pieces.text(piece)).into()),
        );
        written.push(vocabulary.show(EOS));
    }
    Ok((encoder.ids, written))
}

/// The id `at`, after up to `reach` of those before it in its document.
pub(super) fn ngram_at(ids: &[Id], at: usize, reach: usize) -> &[Id] {
    let ngram = &ids[at.saturating_sub(reach)..=at];
    &ngram[ngram.iter().rposition(|&id| id == BOS).unwrap_or(0)..]
}

/// Without markers, BOS only stands for the lack of a context, and is not shown.
pub(super) fn show<T: Word + ?Sized>(
    vocabulary: &Vocabulary<T>,
    ids: &[Id],
    has_markers: bool,
) -> Vec<String> {
    ids.iter().filter(|&&id| has_markers || id != BOS).map(|&id| vocabulary.show(id)).collect()
}

/// Tries `ngram` and each of its suffixes, up to the first that `rows` have.
fn attempts<F: Float>(
    rows: &dyn BackoffRows<F>,
    ngram: &[Id],
    is_uniform: bool,
    show: impl Fn(&[Id]) -> Vec<String>,
) -> Vec<Attempt> {
    let id = ngram[ngram.len() - 1];
    let mut attempts = Vec::new();
    for level in (0..ngram.len()).rev() {
        let (found, ln_factor) = match (level < rows.levels()).then(|| rows.get(level, id)) {
            Some(Some(ln_prob)) if level == 0 && is_uniform => (Found::Uniform, ln_prob),
            Some(Some(ln_prob)) => (Found::Ngram, ln_prob),
            Some(None) => (Found::Context, rows.ln_backoff(level)),
            None => (Found::Nothing, F::zero()),
        };
        let shown = show(&ngram[ngram.len() - 1 - level..]);
        if found != Found::Nothing || shown.len() > level {
            attempts.push(Attempt { ngram: shown, found, factor: ln_factor.as_f64().exp() });
        }
        if matches!(found, Found::Ngram | Found::Uniform) {
            break;
        }
    }
    attempts
}
