//! The inputs of a job.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use crate::count::counts::Counts;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::formats::container::Kind;
use crate::formats::vocabulary::Settings;
use crate::io::folder::files;
use crate::io::input::Input;
use crate::io::lines::content;
use crate::io::output::Existing;
use crate::io::prose::Purpose;
use crate::metrics::Metrics;
use crate::model::LanguageModel;
use crate::weight::Weight;

/// Any number of inputs, which are read in turn. A folder stands for its files.
///
/// One input converts into it, and an iterator of inputs collects into it.
#[derive(Default)]
pub struct Corpus {
    /// The inputs that are known and not yet read.
    known: VecDeque<Input>,
    later: Option<Box<dyn Iterator<Item = Result<Input>> + Send>>,
    /// The file that the job will replace.
    output: Arc<Existing>,
    /// Whether the output may be one of the shards, as when counts are added to it.
    may_replace_shard: bool,
    has_opened_folders: bool,
    /// The names of the inputs that have been read.
    names: Vec<String>,
}

impl<I: Into<Input>> From<I> for Corpus {
    fn from(input: I) -> Self {
        Self::from_iter([input])
    }
}

impl<I: Into<Input>> FromIterator<I> for Corpus {
    fn from_iter<A: IntoIterator<Item = I>>(inputs: A) -> Self {
        Self { known: inputs.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

impl std::fmt::Debug for Corpus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Corpus").field("known", &self.known).finish_non_exhaustive()
    }
}

impl Corpus {
    /// Inputs that are asked for one at a time, each once the one before has been read.
    pub fn lazy(inputs: impl Iterator<Item = Result<Input>> + Send + 'static) -> Self {
        Self { later: Some(Box::new(inputs.fuse())), ..Self::default() }
    }

    /// Scores every document with `model`, and adds it to `metrics`.
    ///
    /// # Errors
    /// As for [`Metrics::read`], or if there is no document.
    pub fn evaluate<F: Float>(
        mut self,
        model: &(impl LanguageModel<str, F> + Sync),
        mut metrics: Metrics,
    ) -> Result<Metrics> {
        while let Some(input) = self.next()? {
            metrics.read(model, input)?;
        }
        if metrics.lines() == 0 {
            return Err(self.fault("the text is empty; give at least one line"));
        }
        Ok(metrics)
    }

    /// Refuses any input that is missing or is the `output`: now, or as soon as it is known.
    pub(crate) fn protect(&mut self, output: &Arc<Existing>) -> Result<()> {
        self.output = Arc::clone(output);
        self.open_folders()?;
        self.known.iter().try_for_each(|input| self.admit(input))
    }

    /// Puts its files in the place of each folder.
    fn open_folders(&mut self) -> Result<()> {
        self.has_opened_folders = true;
        for input in std::mem::take(&mut self.known) {
            match input.is_folder() {
                true => self
                    .known
                    .extend(files(input.name(), &[])?.iter().map(|name| input.within(name))),
                false => self.known.push_back(input),
            }
        }
        Ok(())
    }

    /// If the first input is token ids, their separator.
    pub(super) fn ids(&mut self) -> Result<Option<Option<u32>>> {
        self.fetch()?;
        Ok(self.known.front().and_then(|input| input.ids))
    }

    /// Lets the output be one of the shards.
    pub(super) fn allow_replacing_shard(&mut self) {
        self.may_replace_shard = true;
    }

    fn admit(&self, input: &Input) -> Result<()> {
        if let Some(path) = input.path() {
            path.metadata().map_err(|error| Error::io("read", path, error))?;
        }
        if self.may_replace_shard && Kind::Counts.path_of(input).is_some() {
            return Ok(());
        }
        self.output.keep(input)
    }

    /// Makes the next input known, if there is one.
    fn fetch(&mut self) -> Result<()> {
        if self.known.is_empty()
            && let Some(input) = self.later.as_mut().and_then(Iterator::next).transpose()?
        {
            self.known.push_back(input);
            self.has_opened_folders = false;
        }
        if !self.has_opened_folders {
            self.protect(&Arc::clone(&self.output))?;
        }
        Ok(())
    }

    pub(crate) fn next(&mut self) -> Result<Option<Input>> {
        self.fetch()?;
        let input = self.known.pop_front();
        self.names.extend(input.iter().map(|input| input.name().display().to_string()));
        Ok(input)
    }

    /// The path, order and settings of each shard among the next input and those known after it.
    pub(super) fn shards(&mut self) -> Result<Vec<(PathBuf, usize, Settings)>> {
        self.fetch()?;
        let mut shards = Vec::new();
        for path in self.known.iter().filter_map(|input| Kind::Counts.path_of(input)) {
            shards.extend(
                Counts::peek_settings(&path)?.map(|(order, settings)| (path, order, settings)),
            );
        }
        Ok(shards)
    }

    /// Every line that is not blank. There must be one.
    pub(crate) fn documents(&mut self, purpose: Purpose) -> Result<Vec<String>> {
        let mut documents = Vec::new();
        while let Some(input) = self.next()? {
            documents.append(&mut input.open_prose(purpose)?.documents()?);
        }
        if documents.is_empty() {
            return Err(self.fault(Error::EmptyCorpus.to_string()));
        }
        Ok(documents)
    }

    /// [`Self::documents`], and the weight of each.
    pub(super) fn weighted_documents(
        &mut self,
        purpose: Purpose,
    ) -> Result<(Vec<String>, Vec<Weight>)> {
        let mut documents = Vec::new();
        let mut weights = Vec::new();
        while let Some(input) = self.next()? {
            input.for_each_weighted(purpose, |text, weight| {
                let lines = text.lines().map(content).filter(|line| !line.is_empty());
                documents.extend(lines.map(str::to_owned));
                weights.resize(documents.len(), weight);
                Ok(())
            })?;
        }
        if documents.is_empty() {
            return Err(self.fault(Error::EmptyCorpus.to_string()));
        }
        Ok((documents, weights))
    }

    /// Whether an input that is known by now has a weight that is not whole.
    pub(super) fn has_fractions(&self) -> bool {
        self.known.iter().any(Input::has_fraction)
    }

    /// Held-out documents as one input.
    pub(super) fn held_out(mut self) -> Result<Input> {
        Ok(Input::from_text(self.documents(Purpose::Scoring)?.join("\n")))
    }

    /// Every line as it stands, as one input with the names of them all.
    pub(super) fn joined(mut self) -> Result<Input> {
        let mut lines = Vec::new();
        while let Some(input) = self.next()? {
            input.for_each(|line| {
                lines.push(Ok([line, "\n"].concat()));
                Ok(())
            })?;
        }
        Ok(Input::from_pieces(self.name(), lines.into_iter()))
    }

    fn name(&self) -> String {
        match &self.names[..] {
            [] => "the source".to_owned(),
            [first, _, _, _, ..] => format!("{first} and {} more", self.names.len() - 1),
            names => names.join(", "),
        }
    }

    /// An error about all that has been read.
    pub(crate) fn fault(&self, problem: impl Into<String>) -> Error {
        Error::file(self.name(), problem)
    }
}
