//! Opening or converting a model that someone else made.

use std::sync::Arc;

use super::corpus::Corpus;
use super::destination::Destination;
use super::tokenizing::Tokenizing;
use crate::error::Result;
use crate::estimate::Estimate;
use crate::float::Float;
use crate::formats::arpa::repairs::Repairs;
use crate::formats::kenlm::read::Names;
use crate::formats::native::FileInfo;
use crate::formats::opening::{Opened, Options};
use crate::io::input::Input;
use crate::model::any::AnyModel;
use crate::model::backoff::Model;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::word_list::WordList;

/// [`Model::open`] with options. What they do to a model is among its
/// [`notices`](Model::notices).
///
/// ```
/// use tallygram::tasks::Opening;
/// use tallygram::{Estimate, Input};
///
/// let miscounted = "\\data\\\nngram 1=7\n\n\\1-grams:\n-0.3\t</s>\n-0.3\train\n\n\\end\\\n";
/// let opening = Opening { repair: true, ..Opening::default() };
/// let estimate: Estimate = opening.estimate(Input::from_text(miscounted))?;
/// assert_eq!(estimate.notices(), ["repaired: 1-grams: header says 7, found 2"]);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Opening {
    /// Leaves a native file unverified, as [`open_lazy`](Model::open_lazy) does.
    pub lazy: bool,
    /// Mends an ARPA file that has wrong counts in its header, a repeated n-gram, no `</s>`, or
    /// HTK's names for the markers.
    pub repair: bool,
    /// A list of the words of a KenLM binary that was built without them. It may have others too.
    pub words: Option<Corpus>,
    /// A list of words to [`restrict`](Estimate::restrict) the model to. It also stands for
    /// [`words`](Self::words), and then need not have them all.
    pub restrict_to: Option<Corpus>,
    /// How the model is to read text, if its file does not say. A normaliser replaces its own.
    pub tokenizing: Tokenizing,
}

impl Opening {
    /// The model, in the precision of its file.
    ///
    /// # Errors
    /// As for [`estimate`](Self::estimate).
    pub fn model(self, input: impl Into<Input>) -> Result<AnyModel> {
        let input = input.into();
        if !self.repair && self.restrict_to.is_none() {
            let names = names(self.words.map(read_list).transpose()?.as_ref(), false)?;
            let options = Options { lazy: self.lazy, repairs: None, names };
            return Ok(match Opened::new(input, options)?.into_any()? {
                AnyModel::Single(model) => AnyModel::Single(tokenized(model, &self.tokenizing)?),
                AnyModel::Double(model) => AnyModel::Double(tokenized(model, &self.tokenizing)?),
            });
        }
        match is_double(&input)? {
            true => self.estimate(input)?.into_model().map(AnyModel::Double),
            false => self.estimate(input)?.into_model().map(AnyModel::Single),
        }
    }

    /// The model, not packed for queries.
    ///
    /// # Errors
    /// As for [`Estimate::open`] and [`Estimate::restrict`], or if a word list is unusable.
    pub fn estimate<F: Float>(self, input: impl Into<Input>) -> Result<Estimate<str, F>> {
        let kept = self.restrict_to.map(read_list).transpose()?;
        let words = self.words.map(read_list).transpose()?;
        let names = names(kept.as_ref().or(words.as_ref()), kept.is_some())?;
        let mut repairs = Repairs::default();
        let options =
            Options { lazy: self.lazy, repairs: self.repair.then_some(&mut repairs), names };
        let mut estimate = Opened::new(input.into(), options)?.into_estimate()?;
        estimate.origin.notices.append(&mut repairs.notes);
        let tokenizer = self.tokenizing.over(estimate.vocabulary.tokenizer())?;
        if self.tokenizing.is_given() {
            Vocabulary::set_tokenizer(&mut estimate.vocabulary, tokenizer.clone());
        }
        match kept {
            Some(list) => {
                let words = Vocabulary::of_listed(&list, tokenizer)?;
                estimate.restrict(&words)
            }
            None if repairs.needs_normalising => estimate.normalised(),
            None => Ok(estimate),
        }
    }

    /// Writes the model to `destination`, and returns what its user should know.
    ///
    /// # Errors
    /// As for [`estimate`](Self::estimate) and [`Destination::write`].
    pub fn convert(
        mut self,
        input: impl Into<Input>,
        destination: Destination<'_>,
    ) -> Result<Vec<String>> {
        let input = input.into();
        let existing = Arc::new(destination.output.existing());
        self.words
            .iter_mut()
            .chain(&mut self.restrict_to)
            .try_for_each(|list| list.protect(&existing))?;
        self.tokenizing.keep_file(&existing)?;
        // A fault in the settings is found before the model is read.
        self.tokenizing.over(&Tokenizer::default())?;
        destination.check()?;
        Ok(match is_double(&input)? {
            true => destination.write(self.estimate::<f64>(input)?)?.origin.notices,
            false => destination.write(self.estimate::<f32>(input)?)?.origin.notices,
        })
    }
}

impl<F: Float> Model<str, F> {
    /// [`Estimate::restrict`] to the words of a [list](Vocabulary::from_word_list).
    ///
    /// # Errors
    /// As for those two and [`to_estimate`](Self::to_estimate).
    pub fn restrict_to(&self, list: impl Into<Corpus>) -> Result<Estimate<str, F>> {
        let tokenizer = self.vocabulary.tokenizer().clone();
        let words = Vocabulary::from_word_list(list.into().joined()?, tokenizer)?;
        self.to_estimate()?.restrict(&words)
    }
}

fn tokenized<F: Float>(model: Model<str, F>, tokenizing: &Tokenizing) -> Result<Model<str, F>> {
    if !tokenizing.is_given() {
        return Ok(model);
    }
    let tokenizer = tokenizing.over(model.vocabulary.tokenizer())?;
    Ok(model.with_tokenizer(tokenizer))
}

fn is_double(input: &Input) -> Result<bool> {
    let info = input.path().map(FileInfo::read).transpose()?.flatten();
    Ok(info.is_some_and(|info| info.precision == 64))
}

fn read_list(list: Corpus) -> Result<WordList> {
    WordList::read(list.joined()?)
}

fn names(list: Option<&WordList>, may_lack_some: bool) -> Result<Option<Names>> {
    let words =
        list.map(|list| Vocabulary::of_listed(list, Tokenizer::whitespace())).transpose()?;
    Ok(words.map(|words| Names { words, may_lack_some }))
}
