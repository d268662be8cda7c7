//! Counting text, in parallel.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use super::Counter;
use super::sparse::{SparseCounter, add_text};
use crate::engine::runtime::pipeline;
use crate::error::{Error, Result, excerpt};
use crate::io::input::Input;
use crate::io::reader::{CHUNK_BYTES, Reader, TextChunk};
use crate::io::weighting::Weighting;
use crate::text::normalizer::Normalizer;
use crate::text::passage::Passage;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::encoder::{Encoder, LineEnds};
use crate::vocabulary::token::{Id, Word};
use crate::weight::Weight;

/// An id that no vocabulary uses.
pub(crate) const NEW: Id = Id::MAX - 1;

/// The most bytes of buffers that a byte of text needs, which is when it is a token of its own.
const BUFFERS_PER_BYTE: usize = 24;

#[derive(Default)]
struct TextBuffers {
    chunk: TextChunk,
    encoder: Encoder,
    /// The line of each document.
    lines: Vec<u64>,
    /// The weight of each document, if they can differ.
    weights: Vec<Weight>,
}

/// Counts the documents of `text` one by one, with any counter.
pub(super) fn add_each_document<T: Word + ?Sized>(
    counter: &mut (impl Counter<T> + ?Sized),
    text: &str,
    weight: Weight,
) -> Result<()> {
    let tokenizer = counter.vocabulary().tokenizer().clone();
    let mut encoder = Encoder::of_lines(&tokenizer, text)?;
    counter.vocabulary().look_up_all(&mut encoder, NEW);
    encoder.resolve(NEW, |_, word| {
        match T::parse(word).filter(|_| !tokenizer.is_reserved(word)) {
            Some(token) => counter.admit(&Cow::Owned(token)),
            None => Ok(counter.vocabulary().unk()),
        }
    })?;
    encoder.documents.iter().try_for_each(|document| {
        counter
            .add_weighted_ids(&encoder.ids[document.ids.start..][..document.pieces.len()], weight)
    })
}

impl SparseCounter {
    /// [`Counter::add_text`], which also settles that the tokens are `str`. For much text,
    /// [`read`](Self::read) is faster.
    ///
    /// # Errors
    /// If a closed vocabulary lacks a word, or the vocabulary outgrows the memory budget.
    pub fn add_text(&mut self, text: &str) -> Result<()> {
        self.count_lines(text)
    }
}

impl<T: Word + ?Sized> SparseCounter<T> {
    pub(super) fn count_lines(&mut self, text: &str) -> Result<()> {
        self.know_subwords()?;
        let mut encoder = Encoder::of_lines(self.vocabulary.tokenizer(), text)?;
        self.vocabulary.look_up_all(&mut encoder, NEW);
        encoder.resolve(NEW, |_, word| {
            admit_word(&mut self.vocabulary, self.grows, word, |why| {
                Error::parameter("document", why)
            })
        })?;
        add_text(&self.vocabulary, &mut self.sorter, &mut self.sampling, &encoder.ids, Weight::ONE)
    }

    /// Counts an input that is text.
    pub(crate) fn read_text(&mut self, mut input: Input) -> Result<()> {
        let weighting = input.take_weighting()?;
        let tokenizer = self.vocabulary.tokenizer().clone();
        let mut reader = input.open_prose(tokenizer.learning())?;
        if weighting.lines.is_none() {
            reader.break_long_lines(Box::new(move |bytes| tokenizer.find_break(bytes)));
        }
        self.know_subwords()?;
        self.sorter.reserve_text(reader.size().unwrap_or(0) / 2);
        while let Some(long) = self.read_until_long_record(&mut reader, &weighting)? {
            long.for_each_record(&reader.source, |record| {
                let (text, weight) = weighting.split(&record, &reader.source)?;
                let text = match self.vocabulary.tokenizer().normalizer {
                    Some(_) => Normalizer::one_line(text),
                    None => text.to_owned(),
                };
                self.read_text(Input::from_text(text).weight(weight))
            })?;
        }
        Ok(())
    }

    /// Counts chunks up to the end, or up to one with a JSON record or a weighted line whose tokens
    /// might not fit the budget, which it returns. The reader cannot break those, as it does text.
    fn read_until_long_record(
        &mut self,
        reader: &mut Reader,
        weighting: &Weighting,
    ) -> Result<Option<TextChunk>> {
        let source = reader.source.clone();
        let tokenizer = self.vocabulary.tokenizer().clone();
        let workspace = self.sorter.workspace.clone();
        let jobs = workspace.jobs();
        let job_bytes = workspace.job_room() / jobs;
        let longest = (job_bytes / BUFFERS_PER_BYTE).max(2 * CHUNK_BYTES);
        let mut long = None;
        // Of the lines' weights. A spreadsheet adds a row that has it.
        let mut sum = Weight::ZERO;
        // Workers look up known words. New ones get their ids in the order of the text.
        let shared = RwLock::new(&mut self.vocabulary);
        pipeline::stream_at_most(
            jobs,
            |TextBuffers { chunk, .. }| {
                let filled = reader.fill(chunk)?;
                if (source.field.is_some() || weighting.lines.is_some())
                    && chunk.bytes().len() > longest
                {
                    long = Some(std::mem::take(chunk));
                }
                Ok(filled && long.is_none())
            },
            |TextBuffers { chunk, encoder, lines, weights }| {
                encoder.reset(&tokenizer);
                encoder.pieces.memo_bytes = Some(job_bytes / 2);
                lines.clear();
                weights.clear();
                chunk.for_each_record(&source, |record| {
                    let (text, weight) = weighting.split(&record, &source)?;
                    if weight == Weight::ZERO {
                        return Ok(());
                    }
                    let passage = Passage {
                        text,
                        starts_mid_line: chunk.starts_mid_line && record.number == chunk.first_line,
                        ends_mid_line: chunk.ends_mid_line,
                    };
                    encoder.push(&tokenizer, passage, LineEnds::EndDocuments)?;
                    lines.resize(encoder.documents.len(), record.number);
                    if weighting.lines.is_some() {
                        weights.resize(lines.len(), weight);
                    }
                    Ok(())
                })?;
                shared.read().unwrap_or_else(PoisonError::into_inner).look_up_all(encoder, NEW);
                Ok(())
            },
            |TextBuffers { encoder, lines, weights, .. }| {
                let mut vocabulary = shared.write().unwrap_or_else(PoisonError::into_inner);
                encoder.resolve(NEW, |document, word| {
                    if !self.grows {
                        self.missed.add(word, 1);
                    }
                    let refuse = |why| Error::line(&*source.name, lines[document], why);
                    admit_word(&mut vocabulary, self.grows, word, refuse)
                })?;
                let vocabulary = RwLockWriteGuard::downgrade(vocabulary);
                let mut add = |ids, weight| {
                    add_text(&vocabulary, &mut self.sorter, &mut self.sampling, ids, weight)
                };
                if weights.is_empty() {
                    return add(&encoder.ids, weighting.all);
                }
                let mut documents = encoder.documents.iter().zip(&*weights).zip(&*lines);
                documents.try_for_each(|((document, &weight), &line)| {
                    let last_word = || encoder.pieces.get(document.pieces.end - 1);
                    let is_short = (1..=2).contains(&document.pieces.len());
                    if weight == sum
                        && line > 2
                        && is_short
                        && last_word().eq_ignore_ascii_case(b"total")
                    {
                        let problem = "it is the total of the lines above, not a text; delete it";
                        return Err(Error::line(&*source.name, line, problem));
                    }
                    sum = sum.saturating_add(weight);
                    let with_bos = document.ids.start - 1..document.ids.end;
                    add(&encoder.ids[with_bos], weight)
                })
            },
        )?;
        Ok(long)
    }

    /// Has a growing vocabulary take in every subword, so that one which training never meets is
    /// still no unknown word.
    pub(crate) fn know_subwords(&mut self) -> Result<()> {
        if self.grows && !std::mem::replace(&mut self.has_subwords, true) {
            for subword in self.vocabulary.tokenizer().subwords() {
                self.vocabulary.intern_word(&subword, true)?;
            }
        }
        Ok(())
    }
}

/// The id to count `word` under.
pub(crate) fn admit_word<T: Word + ?Sized>(
    vocabulary: &mut Vocabulary<T>,
    grows: bool,
    word: &str,
    refuse: impl Fn(String) -> Error,
) -> Result<Id> {
    match vocabulary.intern_word(word, grows)? {
        Id::MAX => Err(refuse(format!("'{}' is not in the closed vocabulary", excerpt(word)))),
        id => Ok(id),
    }
}
