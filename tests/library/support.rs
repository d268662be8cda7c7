//! Short ways to train, write and score.

use std::f64::consts::LOG10_E;
use std::fmt::Debug;
use std::fs;

use tallygram::*;

use crate::common::{assert_mentions, fixture};

/// The built-in smoothers, with their default parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Mle,
    AddAlpha,
    Interpolated,
    WittenBell,
    AbsoluteDiscount,
    KneserNey,
    Katz,
}

impl Method {
    pub const ALL: [Self; 7] = [
        Self::Mle,
        Self::AddAlpha,
        Self::Interpolated,
        Self::WittenBell,
        Self::AbsoluteDiscount,
        Self::KneserNey,
        Self::Katz,
    ];

    pub fn backs_off(self) -> bool {
        !matches!(self, Self::Mle | Self::AddAlpha)
    }

    pub fn smoother<T: Token + ?Sized, F: Float>(self) -> Box<dyn Smoother<T, F>> {
        match self {
            Self::Mle => Box::new(Mle),
            Self::AddAlpha => Box::new(AddAlpha::default()),
            Self::Interpolated => Box::new(Interpolated::default()),
            Self::WittenBell => Box::new(WittenBell),
            Self::AbsoluteDiscount => Box::new(AbsoluteDiscount::new()),
            Self::KneserNey => Box::new(KneserNey::new()),
            Self::Katz => Box::new(Katz::new()),
        }
    }

    pub fn estimate<T: Token + ?Sized, F: Float>(self, counts: &Counts<T>) -> Estimate<T, F> {
        counts.estimator().run(&*self.smoother()).unwrap()
    }

    pub fn model<T: Token + ?Sized, F: Float>(self, counts: &Counts<T>) -> Model<T, F> {
        self.estimate(counts).into_model().unwrap()
    }
}

pub const LAYOUTS: [Layout; 2] = [Layout::Fast, Layout::Compact];

pub fn count_input(input: impl Into<Input>, order: usize) -> Result<Counts> {
    let mut counter = SparseCounter::new(order)?;
    counter.read(input)?;
    counter.finish()
}

pub fn count_with(tokenizer: Tokenizer, text: &str, order: usize) -> Counts {
    let mut counter = SparseCounter::new(order).unwrap().tokenizer(tokenizer);
    counter.add_text(text).unwrap();
    counter.finish().unwrap()
}

pub fn count(text: &str, order: usize) -> Counts {
    count_with(Tokenizer::whitespace(), text, order)
}

pub fn count_documents<T: Token>(mut counter: impl Counter<T>, documents: &[Vec<T>]) -> Counts<T> {
    documents.iter().for_each(|document| counter.add(document).unwrap());
    counter.finish().unwrap()
}

/// A Kneser-Ney model.
pub fn train(text: &str, order: usize) -> Model {
    Method::KneserNey.model(&count(text, order))
}

/// What `write` puts in an output.
pub fn written(write: impl FnOnce(Output<'_>) -> Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(Output::to_writer("memory", &mut bytes)).unwrap();
    bytes
}

pub fn arpa_text<T: Spell + ?Sized, F: Float>(model: &Model<T, F>) -> String {
    String::from_utf8(written(|output| model.write_arpa(output))).unwrap()
}

/// Every n-gram with its count, in an order that does not depend on ids.
pub fn listing(counts: &Counts) -> Vec<String> {
    let text = String::from_utf8(written(|output| counts.write_text(output))).unwrap();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Input {
    Input::from_reader("memory", std::io::Cursor::new(bytes.into()))
}

/// The text of a file under `tests/cases`.
pub fn case(name: &str) -> String {
    fs::read_to_string(fixture("cases").join(name)).unwrap()
}

pub fn head(text: &str, lines: usize) -> String {
    text.split_inclusive('\n').take(lines).collect()
}

/// The documents of `text` as ids, back to back with their markers.
pub fn encode(vocabulary: &Vocabulary, text: &str) -> Vec<Id> {
    vocabulary.encode_all(Input::from_text(text)).unwrap()
}

pub fn scores<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    ids: &[Id],
) -> Vec<Score<F>> {
    let mut scores = Vec::new();
    model.score_batch(ids, &mut scores);
    scores
}

/// The total log10 probability of each line.
pub fn totals<F: Float>(model: &impl LanguageModel<str, F>, text: &str) -> Vec<f64> {
    let totals = Scorer::new().totals(model, &Vec::from_iter(text.lines())).unwrap();
    totals.into_iter().map(|total| total.unwrap() * LOG10_E).collect()
}

pub fn evaluate<F: Float>(model: &(impl LanguageModel<str, F> + Sync), text: &str) -> Metrics {
    Metrics::of_text(model, Input::from_text(text)).unwrap()
}

pub fn perplexity<F: Float>(model: &(impl LanguageModel<str, F> + Sync), text: &str) -> f64 {
    evaluate(model, text).perplexity().unwrap()
}

/// Every possible outcome after `state`, by single steps: likeliest first, and ties in id order.
pub fn ranking<F: Float, M: LanguageModel<str, F>>(
    model: &M,
    state: &M::State,
) -> Option<Vec<Prediction<F>>> {
    let predict = |id| Some(Prediction { id, ln_prob: model.step(state, id).0.ln_prob()? });
    let mut all: Vec<_> = model.vocabulary().outcomes().map(predict).collect::<Option<_>>()?;
    all.retain(|prediction| prediction.ln_prob.is_finite());
    all.sort_by(|a, b| b.ln_prob.partial_cmp(&a.ln_prob).unwrap());
    Some(all)
}

/// Checks the laws for any model on the contexts of `text`.
#[track_caller]
pub fn assert_lawful<F: Float>(model: &impl LanguageModel<str, F>, text: &str) {
    laws::check_model(model, &encode(model.vocabulary(), text)).unwrap();
}

#[track_caller]
pub fn assert_refused(result: Result<impl Debug>, parts: &[&str]) {
    assert_mentions(&result.unwrap_err().to_string(), parts);
}
