//! From a corpus to counts.

use std::sync::Arc;

use super::corpus::Corpus;
use super::tokenizing::{Plan, Tokenizing};
use crate::count::Counter;
use crate::count::counts::Counts;
use crate::count::sparse::{SparseCounter, check_joinable};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::check_order;
use crate::error::{Error, Result};
use crate::formats::container::Kind;
use crate::io::content::Content;
use crate::io::format::Format;
use crate::io::input::Input;
use crate::io::output::{Existing, Output};
use crate::io::weighting::LineWeights;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::weight::Weight;

const DEFAULT_ORDER: usize = 3;

/// Counting texts and merging count shards. See the [module](super) for an example.
#[derive(Debug, Default)]
pub struct Counting {
    /// The length of the longest n-grams; by default that of the shards, or 3.
    pub order: Option<usize>,
    /// How text is cut into tokens.
    pub tokenizing: Tokenizing,
    /// Knows only the words in this list; see [`Vocabulary::from_word_list`].
    pub word_list: Option<Corpus>,
    /// Knows only the tokens that are seen at least this often.
    pub min_count: Option<u64>,
    /// Knows only this many of the most frequent tokens.
    pub max_vocabulary: Option<usize>,
    /// Has no UNK. A token outside the word list is then an error.
    pub closed: bool,
    /// Makes BOS an outcome, as in textbook tables that are square.
    pub bos_as_outcome: bool,
    /// Counts no BOS and no EOS; see [`Counts::without_markers`].
    pub no_markers: bool,
    /// Keeps a sample of the documents; see [`SparseCounter::holding_out`].
    pub hold_out: bool,
    /// Reads the inputs that are not shards as text counts.
    pub from_text_counts: bool,
    /// The memory budget and the temporary folder.
    pub workspace: Workspace,
}

/// How counts are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountFormat {
    /// A count shard; see [`Counts::save`].
    Shard,
    /// Text counts; see [`Counts::write_text`].
    Text,
}

/// A job whose settings are checked, and whose corpus is still unread.
pub(super) struct ReadyToCount {
    /// The order asked for.
    pub(super) order: usize,
    /// The order of the counts. Shards keep their own, which may be higher.
    counted_order: usize,
    plan: Plan,
    corpus: Corpus,
    settings: Counting,
}

impl Counting {
    /// Counts `corpus`.
    ///
    /// # Errors
    /// If a setting is invalid, an input cannot be read or does not fit the others, or the corpus
    /// is empty.
    pub fn run(self, corpus: impl Into<Corpus>) -> Result<Counts> {
        self.prepare(corpus.into(), &Arc::default())?.count_exactly()
    }

    /// Counts `corpus` into `output`, which may be one of its shards.
    ///
    /// # Errors
    /// As for [`run`](Self::run), or if the output cannot or must not be written.
    pub fn write<'a>(
        self,
        corpus: impl Into<Corpus>,
        output: impl Into<Output<'a>>,
        format: CountFormat,
    ) -> Result<()> {
        let output = output.into();
        if output.model_format() != Format::Native && !output.is_stdout() {
            let problem = "counts are not an ARPA or KenLM model; use train, or another name";
            return Err(Error::file(output.name(), problem));
        }
        let existing = Arc::new(output.existing());
        let mut corpus = corpus.into();
        if format == CountFormat::Shard {
            corpus.allow_replacing_shard();
        }
        corpus.protect(&existing)?;
        let content =
            if format == CountFormat::Text { Content::TextCounts } else { Content::Shard };
        output.check_for(content)?;
        let counts = self.prepare(corpus, &existing)?.count_exactly()?;
        if format == CountFormat::Text { counts.write_text(output) } else { counts.save(output) }
    }

    pub(super) fn prepare(
        mut self,
        mut corpus: Corpus,
        output: &Arc<Existing>,
    ) -> Result<ReadyToCount> {
        self.order.map(check_order).transpose()?;
        if self.max_vocabulary == Some(0) {
            return Err(Error::parameter("vocabulary cut", "a size of 0 leaves no token"));
        }
        let cuts_vocabulary = self.min_count.is_some() || self.max_vocabulary.is_some();
        if self.closed && cuts_vocabulary {
            return Err(Error::parameter("--closed", "it leaves no <unk> to cut rare tokens to"));
        }
        if self.bos_as_outcome && self.no_markers {
            return Err(Error::parameter("--bos-as-outcome", "without markers there is no <s>"));
        }
        corpus.protect(output)?;
        self.word_list.as_mut().map(|list| list.protect(output)).transpose()?;
        let mut plan = self.tokenizing.plan(output)?;

        let shards = corpus.shards()?;
        if plan.bpe_size.is_some() && (self.from_text_counts || !shards.is_empty()) {
            let problem = "a BPE is learned from text alone, not from counts; leave it out, and \
                           shards keep their own";
            return Err(Error::parameter("--tokenizer", problem));
        }
        if let Some(separator) = corpus.ids()? {
            if self.tokenizing.is_given() {
                return Err(Error::parameter(
                    "--tokenizer",
                    "token ids are cut already; leave it out",
                ));
            }
            plan.tokenizer = Tokenizer::ids(separator);
        }
        let mut counted_order = self.order.unwrap_or(DEFAULT_ORDER);
        if let Some((_, order, settings)) = shards.first() {
            counted_order = *order;
            if !self.tokenizing.is_given() {
                plan.tokenizer = settings.tokenizer.clone();
            }
            let are_closed = shards.iter().all(|(.., settings)| !settings.open);
            self.closed |= are_closed && !cuts_vocabulary && self.word_list.is_none();
            self.bos_as_outcome |= shards.iter().all(|(.., settings)| settings.bos_is_outcome);
        }
        let order = self.order.unwrap_or(counted_order);
        for (path, shard_order, settings) in &shards {
            if order > *shard_order {
                let problem =
                    format!("its counts are of order {shard_order}, too low for order {order}");
                return Err(Error::file(path, problem));
            }
            check_joinable((counted_order, &plan.tokenizer), (*shard_order, &settings.tokenizer))
                .map_err(|error| Error::file(path, error.to_string()))?;
        }
        Ok(ReadyToCount { order, counted_order, plan, corpus, settings: self })
    }
}

impl ReadyToCount {
    /// Counts at the order asked for, even if that refuses the shards.
    fn count_exactly(self) -> Result<Counts> {
        Self { counted_order: self.order, ..self }.count()
    }

    pub(super) fn count(self) -> Result<Counts> {
        let Self { counted_order, plan, mut corpus, settings, .. } = self;
        let word_list = settings.word_list.map(Corpus::joined).transpose()?;
        // A BPE reads the text before it is counted, and a pipe can be read only once.
        let documents =
            plan.bpe_size.map(|_| corpus.weighted_documents(plan.purpose())).transpose()?;
        let (documents, weights) = documents.unwrap_or_default();
        let tokenizer = plan.build(&documents)?;
        let counter = match word_list {
            Some(list) => {
                let vocabulary = Vocabulary::from_word_list(list, tokenizer)?;
                let vocabulary =
                    if settings.closed { vocabulary.into_closed() } else { vocabulary };
                SparseCounter::with_vocabulary(counted_order, vocabulary)?
            }
            None if settings.closed => SparseCounter::closed(counted_order)?.tokenizer(tokenizer),
            None => SparseCounter::new(counted_order)?.tokenizer(tokenizer),
        };
        let counter = if settings.no_markers { counter.without_markers() } else { counter };
        let counter = if settings.hold_out { counter.holding_out() } else { counter };
        let mut counter = counter.workspace(settings.workspace);
        counter.vocabulary.bos_is_outcome = settings.bos_as_outcome;
        if !documents.is_empty() {
            counter.read(as_input(documents, weights))?;
        }
        while let Some(input) = corpus.next()? {
            if settings.from_text_counts && Kind::Counts.path_of(&input).is_none() {
                counter.read_text_counts(input)?;
            } else {
                counter.read(input)?;
            }
        }
        let counts = counter.finish().map_err(|error| match error {
            Error::EmptyCorpus => corpus.fault(error.to_string()),
            Error::Parameter { name: "counts", problem } => corpus.fault(problem),
            other => other,
        })?;
        match (settings.min_count, settings.max_vocabulary) {
            (None, None) => Ok(counts),
            (min_count, max_size) => counts.cut_vocabulary(min_count.unwrap_or(0), max_size),
        }
    }
}

/// Documents that were read ahead, as an input again.
fn as_input(documents: Vec<String>, weights: Vec<Weight>) -> Input {
    if weights.iter().all(|&weight| weight == Weight::ONE) {
        return Input::from_text(documents.join("\n"));
    }
    let lines =
        documents.into_iter().zip(weights).map(|(text, weight)| format!("{text}\t{weight}\n"));
    Input::from_text(String::from_iter(lines)).line_weights(LineWeights::Last)
}
