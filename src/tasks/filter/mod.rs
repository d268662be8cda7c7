//! Keeping or annotating records by their perplexity.

mod batch;
mod folder;
mod journal;
mod outputs;
#[cfg(feature = "parquet")]
mod parquet;
mod ranking;
mod shard;
mod verdict;

use std::marker::PhantomData;

use self::folder::Folder;
use self::journal::digest;
pub use self::outputs::{Filtered, Outputs};
use self::ranking::Models;
use self::shard::Job;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::formats::kenlm::hash::hash;
use crate::io::input::Input;
use crate::model::LanguageModel;
use crate::model::any::AnyModel;
use crate::model::backoff::Model;
use crate::vocabulary::token::Word;

/// Copies the records of an input whose perplexity is within bounds, in parallel and in order.
///
/// A record is a line of text or of JSON Lines, or a row of a table. Those kept are written as they
/// came, in the input's encoding. A blank one has no perplexity, so any bound drops it. The
/// perplexity is that of [`Scorer::perplexity`](crate::Scorer::perplexity), which unknown words
/// never win.
///
/// ```
/// use tallygram::{Counter, Filter, Input, KneserNey, Model, Output, SparseCounter};
///
/// let mut counter = SparseCounter::new(3)?;
/// counter.read("examples/sample.txt")?;
/// let model: Model = counter.finish()?.estimate(&KneserNey::new())?;
/// let lines = Input::from_text("the train is late .\nlate the . is qzx\n");
/// let mut kept = Vec::new();
/// Filter::new(None, Some(100.0))?.run(&model, lines, Output::to_writer("kept", &mut kept))?;
/// assert_eq!(kept, b"the train is late .\n");
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Filter {
    min: Option<f64>,
    max: Option<f64>,
    fraction: Option<f64>,
    general: Option<AnyModel>,
    max_difference: Option<f64>,
    annotate: bool,
    key: Option<String>,
    buckets: Option<Buckets>,
    skips_bad: bool,
}

/// Where CCNet's `head`, `middle` and `tail` part.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Buckets {
    /// The best 30% of the corpus are the head, and the next 30% the middle.
    OfCorpus,
    /// The head is below the first figure, and the middle below the second.
    At(f64, f64),
}

impl Filter {
    /// Keeps the records from `min` to `max` perplexity, both included and both optional.
    ///
    /// # Errors
    /// Unless 0 ≤ `min` ≤ `max`.
    pub fn new(min: Option<f64>, max: Option<f64>) -> Result<Self> {
        let low = min.unwrap_or(0.0);
        let high = max.unwrap_or(f64::INFINITY);
        if !(0.0 <= low && low <= high) {
            return Err(Error::parameter(
                "perplexity bounds",
                format!("{low} to {high}; use 0 <= min <= max"),
            ));
        }
        Ok(Self { min, max, ..Self::default() })
    }

    /// Adds each record's perplexity: before a line of text, with a tab, or as the member or last
    /// column `perplexity`, which is `null` unless finite.
    #[must_use]
    pub fn annotate(self, annotate: bool) -> Self {
        Self { annotate, ..self }
    }

    /// Names the member or column that [`annotate`](Self::annotate) adds. A record that has such a
    /// member already is an error, so that nothing of it is lost.
    #[must_use]
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self }
    }

    /// Keeps only the best `fraction` of the records that are not blank. The input is then read
    /// twice, and each record takes 32 bytes of disk meanwhile.
    ///
    /// # Errors
    /// Unless `fraction` is from 0 to 1.
    pub fn keep_fraction(self, fraction: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::parameter(
                "--keep-fraction",
                format!("{fraction}; use 0 to 1, such as 0.3"),
            ));
        }
        Ok(Self { fraction: Some(fraction), ..self })
    }

    /// Ranks and annotates each record by its cross-entropy less that under a `general` model, in
    /// nats for each token (Moore and Lewis 2010). Lower is closer to the domain of the first model.
    #[must_use]
    pub fn against(self, general: AnyModel) -> Self {
        Self { general: Some(general), ..self }
    }

    /// Drops the records whose difference [`against`](Self::against) a general model is above `max`.
    ///
    /// # Errors
    /// If `max` is NaN.
    pub fn max_difference(self, max: f64) -> Result<Self> {
        if max.is_nan() {
            return Err(Error::parameter("--max-difference", "NaN; use a number"));
        }
        Ok(Self { max_difference: Some(max), ..self })
    }

    /// Has [`annotate`](Self::annotate) add each record's `bucket` too.
    ///
    /// # Errors
    /// If the middle would end before the head does.
    pub fn buckets(self, buckets: Buckets) -> Result<Self> {
        if let Buckets::At(head, middle) = buckets
            && head.partial_cmp(&middle).is_none_or(std::cmp::Ordering::is_gt)
        {
            return Err(Error::parameter(
                "--buckets",
                format!("{head} and {middle}; give the lower first"),
            ));
        }
        Ok(Self { buckets: Some(buckets), ..self })
    }

    /// Sets a record that cannot be read aside, in [`Outputs::bad`], instead of stopping at it.
    #[must_use]
    pub fn skip_bad(self, skip: bool) -> Self {
        Self { skips_bad: skip, ..self }
    }

    /// Filters `input` into `outputs`, which get its format.
    ///
    /// # Errors
    /// If the input cannot be read or is an output, or if an output would replace a file of
    /// another kind.
    pub fn run<'a, T: Word + ?Sized, F: Float>(
        &self,
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
        outputs: impl Into<Outputs<'a>>,
    ) -> Result<Filtered> {
        let input = input.into();
        let outputs = outputs.into().settled(self)?;
        outputs.check_against(&input)?;
        let ranker = &self.ranker(model)?;
        Job { filter: self, ranker, is_whole_corpus: true }.run(input, outputs)
    }

    /// [`run`](Self::run) for an `input` that may be a folder. The outputs are then folders too,
    /// whose files have the same names and compression.
    ///
    /// Each file appears whole or not at all. One that an earlier run finished is not done again,
    /// unless the models, the settings, its input or the file itself have changed since.
    ///
    /// # Errors
    /// As for [`run`](Self::run), or if a file would be replaced in a folder that no filter wrote.
    pub fn run_corpus<'a, F: Float>(
        &self,
        model: &Model<str, F>,
        input: impl Into<Input>,
        outputs: impl Into<Outputs<'a>>,
    ) -> Result<Filtered> {
        let input = input.into();
        if !input.is_folder() {
            return self.run(model, input, outputs);
        }
        let general = self.general.as_ref().map(|general| match general {
            AnyModel::Single(model) => fingerprint(model),
            AnyModel::Double(model) => fingerprint(model),
        });
        let job = Job { filter: self, ranker: &self.ranker(model)?, is_whole_corpus: false };
        let models = digest(&(fingerprint(model), general));
        Folder::new(job, models, input, &outputs.into().settled(self)?)?.run()
    }

    /// The models, once the settings are seen to fit together.
    fn ranker<'a, T: Word + ?Sized, F: Float, M: LanguageModel<T, F>>(
        &'a self,
        model: &'a M,
    ) -> Result<Models<'a, M, T, F>> {
        if self.buckets.is_some() && !self.annotate {
            return Err(Error::parameter("--buckets", "it needs --annotate"));
        }
        if self.buckets.is_some() && self.key.as_deref() == Some("bucket") {
            return Err(Error::parameter("--key", "the bucket has that name; choose another"));
        }
        let own = model.vocabulary().tokenizer();
        let other = match &self.general {
            Some(AnyModel::Single(general)) => general.vocabulary.tokenizer(),
            Some(AnyModel::Double(general)) => general.vocabulary.tokenizer(),
            None if self.max_difference.is_some() => {
                return Err(Error::parameter("--max-difference", "it needs --against"));
            }
            None => own,
        };
        if (&own.unit, own.normalizer) != (&other.unit, other.normalizer) {
            return Err(Error::Incompatible(format!(
                "the models have different tokenizers ({own}; {other}), so their cross-entropies cannot be compared"
            )));
        }
        Ok(Models { model, general: self.general.as_ref(), types: PhantomData })
    }

    /// All that decides what becomes of a record whose figures are known.
    fn settings(&self) -> String {
        let Self {
            min,
            max,
            fraction,
            general: _,
            max_difference,
            annotate,
            key,
            buckets,
            skips_bad,
        } = self;
        format!("{:?}", (min, max, fraction, max_difference, annotate, key, buckets, skips_bad))
    }
}

/// A digest of all that a model's scores depend on.
fn fingerprint<F: Float>(model: &Model<str, F>) -> u64 {
    // A KenLM binary has its words among its bytes.
    let words = model.table.native().map(|_| Vec::from_iter(model.vocabulary.tokens()));
    digest(&(hash(model.table.bytes()), words, model.vocabulary.settings()))
}
