//! The counter for any vocabulary and any amount of text.

use std::sync::Arc;

use super::counts::Counts;
use super::listed::Listed;
use super::missed::Missed;
use super::sample::Sampling;
use super::{Counter, admit_and_add};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::check_order;
use crate::engine::trie::sorter::Sorter;
use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{AsToken, BOS, EOS, Id, Token, Word};
use crate::weight::{IntoWeight, Weight};

/// A [`Counter`] that stores only the n-grams it sees, and spills to disk past a memory budget.
///
/// ```
/// use tallygram::{Counter, SparseCounter};
///
/// let mut counter = SparseCounter::<char>::new(2)?;
/// counter.add("banana".chars())?;
/// assert_eq!(counter.finish()?.count_of(['a', 'n']), 2);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct SparseCounter<T: Token + ?Sized = str> {
    pub(crate) vocabulary: Vocabulary<T>,
    /// Whether new tokens join the vocabulary.
    pub(crate) grows: bool,
    /// Whether the tokenizer's subwords have joined it.
    pub(crate) has_subwords: bool,
    /// Some of the words that a fixed vocabulary lacked, with their counts.
    pub(crate) missed: Missed,
    pub(crate) sorter: Sorter,
    /// The n-grams that came with their counts, if any did.
    pub(super) listed: Option<Listed>,
    /// Whether the result is to be without markers.
    strips_markers: bool,
    /// Whether some counts that were added are without them.
    has_bare_counts: bool,
    pub(super) sampling: Option<Sampling>,
    document: Vec<Id>,
}

impl<T: Token + ?Sized> SparseCounter<T> {
    /// A counter whose vocabulary is open and takes in every token it meets.
    ///
    /// # Errors
    /// Unless `order` is from 1 to [`MAX_ORDER`](crate::MAX_ORDER).
    pub fn new(order: usize) -> Result<Self> {
        Ok(Self { grows: true, ..Self::with_vocabulary(order, Vocabulary::default())? })
    }

    /// A counter whose vocabulary takes in every token it meets, and has no UNK.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn closed(order: usize) -> Result<Self> {
        Ok(Self {
            grows: true,
            ..Self::with_vocabulary(order, Vocabulary::with_capacity(0, false))?
        })
    }

    /// A counter with a fixed vocabulary. Other tokens are UNK, or errors if it is closed.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_vocabulary(order: usize, vocabulary: Vocabulary<T>) -> Result<Self> {
        check_order(order)?;
        let sorter = Sorter::new(order, Workspace::default());
        Ok(Self {
            vocabulary,
            grows: false,
            has_subwords: false,
            missed: Missed::default(),
            sorter,
            listed: None,
            strips_markers: false,
            has_bare_counts: false,
            sampling: None,
            document: Vec::new(),
        })
    }

    /// Sets the tokenizer for text, which the counts and their models keep.
    #[must_use]
    pub fn tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { vocabulary: self.vocabulary.with_tokenizer(tokenizer), ..self }
    }

    /// Sets the memory budget for counting and for estimating from the counts.
    #[must_use]
    pub fn workspace(mut self, workspace: Workspace) -> Self {
        self.sorter.workspace = workspace;
        self
    }

    /// Has the counts come [without markers](Counts::without_markers).
    #[must_use]
    pub fn without_markers(self) -> Self {
        Self { strips_markers: true, ..self }
    }

    /// Keeps a sample of the documents beside their counts, for [`Counts::folds`]. A shard of such
    /// counts holds that sample too, up to 300,000 tokens of the text as it stands.
    #[must_use]
    pub fn holding_out(self) -> Self {
        Self { sampling: Some(Sampling::default()), ..self }
    }

    /// Adds counts made earlier, whatever their vocabulary. The order and tokenizer must match.
    ///
    /// # Errors
    /// If the order or tokenizer differs, a closed vocabulary lacks one of their tokens, or the
    /// vocabulary outgrows the memory budget.
    pub fn add_counts(&mut self, counts: &Counts<T>) -> Result<()> {
        self.add_weighted_counts(counts, Weight::ONE)
    }

    pub(crate) fn add_weighted_counts(&mut self, counts: &Counts<T>, weight: Weight) -> Result<()> {
        let ours = (self.sorter.order, self.vocabulary.tokenizer());
        check_joinable(ours, (counts.order(), counts.vocabulary().tokenizer()))?;
        if weight == Weight::ZERO {
            return Ok(());
        }
        self.has_bare_counts |= !counts.vocabulary().has_markers();
        let mut ids = self.vocabulary.absorb(counts.vocabulary(), self.grows)?;
        for (old, id) in (0..).zip(&mut ids).filter(|(_, id)| **id == Id::MAX) {
            // A token that never occurs adds nothing to whichever id it is given.
            if counts.weight(&[old]) == Weight::ZERO {
                *id = EOS;
            }
        }
        if ids.contains(&Id::MAX) {
            let problem = "the counts have tokens that the closed vocabulary lacks";
            return Err(Error::Incompatible(problem.into()));
        }
        let vocabulary_len = charge(&self.vocabulary, &self.sorter)?;
        self.sorter.add_run(counts.run.clone(), ids.clone(), weight, vocabulary_len)?;
        if let Some((ours, theirs)) = self.sampling.as_mut().zip(counts.sample.as_ref()) {
            ours.sample.merge(theirs, &ids, weight);
            ours.is_used = true;
        }
        Ok(())
    }

    /// Counts `self.document`, which has its BOS but not yet its EOS.
    fn add_document(&mut self, weight: Weight) -> Result<()> {
        self.vocabulary.check_document(&self.document[1..])?;
        if weight == Weight::ZERO {
            return Ok(());
        }
        self.document.push(EOS);
        add_text(&self.vocabulary, &mut self.sorter, &mut self.sampling, &self.document, weight)
    }
}

/// Fails unless counts with the order and tokenizer `theirs` can be added to ones with `ours`.
pub(crate) fn check_joinable(ours: (usize, &Tokenizer), theirs: (usize, &Tokenizer)) -> Result<()> {
    let problem = match (ours, theirs) {
        ((ours, _), (theirs, _)) if ours != theirs => format!(
            "counts of order {theirs} cannot join counts of order {ours}; count with one order, \
             and choose any lower one when training"
        ),
        ((_, ours), (_, theirs)) if ours != theirs => format!(
            "counts made with one tokenizer ({theirs}) cannot join counts made with another \
             ({ours}); use one tokenizer for all"
        ),
        _ => return Ok(()),
    };
    Err(Error::Incompatible(problem))
}

/// Counts documents, each between BOS and EOS. The last may go on in the next call.
pub(super) fn add_text<T: Token + ?Sized>(
    vocabulary: &Vocabulary<T>,
    sorter: &mut Sorter,
    sampling: &mut Option<Sampling>,
    documents: &[Id],
    weight: Weight,
) -> Result<()> {
    sorter.add_text(documents, weight, charge(vocabulary, sorter)?)?;
    sampling.iter_mut().for_each(|sampling| sampling.add(vocabulary, documents, weight));
    Ok(())
}

/// Charges the vocabulary to the budget, and gives its length.
pub(crate) fn charge<T: Token + ?Sized>(
    vocabulary: &Vocabulary<T>,
    sorter: &Sorter,
) -> Result<usize> {
    sorter.workspace.hold_vocabulary(vocabulary.len(), vocabulary.bytes())?;
    Ok(vocabulary.len())
}

impl<T: Token + ?Sized> Counter<T> for SparseCounter<T> {
    fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    fn add_ids(&mut self, document: &[Id]) -> Result<()> {
        self.add_weighted_ids(document, Weight::ONE)
    }

    #[inline]
    fn admit(&mut self, token: &T) -> Result<Id> {
        if self.grows { self.vocabulary.insert(token) } else { Ok(self.vocabulary.id(token)) }
    }

    fn add_weighted_ids(&mut self, document: &[Id], weight: Weight) -> Result<()> {
        self.document.clear();
        self.document.push(BOS);
        self.document.extend(document);
        self.add_document(weight)
    }

    /// The default would allocate for each document, which makes this a quarter slower.
    fn add<Via>(&mut self, document: impl IntoIterator<Item: AsToken<T, Via>>) -> Result<()> {
        self.document.clear();
        self.document.push(BOS);
        for token in document {
            let id = self.admit(token.as_token())?;
            self.document.push(id);
        }
        self.add_document(Weight::ONE)
    }

    fn add_weighted<Via>(
        &mut self,
        document: impl IntoIterator<Item: AsToken<T, Via>>,
        weight: impl IntoWeight,
    ) -> Result<()> {
        // A document that is too heavy must be refused before its tokens join the vocabulary.
        let tokens = Vec::from_iter(document);
        let weight = weight.into_weight()?;
        self.sorter.total.plus(tokens.len() + 2, weight)?;
        admit_and_add(self, tokens, weight)
    }

    fn add_text(&mut self, text: &str) -> Result<()>
    where
        T: Word,
    {
        self.count_lines(text)
    }

    fn read(&mut self, input: impl Into<Input>) -> Result<()>
    where
        T: Word,
    {
        self.read_text(input.into())
    }

    fn finish(mut self) -> Result<Counts<T>> {
        let vocabulary_len = charge(&self.vocabulary, &self.sorter)?;
        if let Some(listed) = self.listed {
            let ids = Vec::from_iter(0..vocabulary_len as Id);
            self.sorter.add_run(
                listed.finish(&self.vocabulary)?,
                ids,
                Weight::ONE,
                vocabulary_len,
            )?;
        }
        let mut counts = Counts::new(self.vocabulary, self.sorter.finish(vocabulary_len)?)?;
        counts.sample = self
            .sampling
            .filter(|sampling| sampling.is_used)
            .map(|sampling| Arc::new(sampling.sample));
        if let Some(list) = &counts.vocabulary.word_list
            && let Some(problem) = self.missed.misfit(&counts)
        {
            return Err(Error::file(&**list, problem));
        }
        match (counts.vocabulary().has_markers(), self.strips_markers) {
            (true, true) => counts.without_markers(),
            (true, false) if self.has_bare_counts => Err(Error::Incompatible(
                "counts without markers cannot join counts that have them; use --no-markers for all".into(),
            )),
            _ => Ok(counts),
        }
    }
}

impl<T: Token + ?Sized> std::fmt::Debug for SparseCounter<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SparseCounter").field("order", &self.sorter.order).finish_non_exhaustive()
    }
}
