//! Counts as text, in SRILM's layout: on each line an n-gram, a tab and its count.

use crate::count::counts::Counts;
use crate::count::sparse::{SparseCounter, charge};
use crate::count::text::{NEW, admit_word};
use crate::error::{Error, Result, excerpt};
use crate::formats::listing::{Listing, Spellings};
use crate::io::content::Content;
use crate::io::input::Input;
use crate::io::lines::without_mark;
use crate::io::output::Output;
use crate::io::reader::TextChunk;
use crate::text::markers::MARKERS;
use crate::text::pieces::Pieces;
use crate::vocabulary::check::check_form;
use crate::vocabulary::token::{BOS, EOS, Spell, Word};
use crate::weight::Weight;

impl<T: Spell + ?Sized> Counts<T> {
    /// Writes every n-gram and its count as text that SRILM's `ngram-count -read` takes. That
    /// format records no tokenizer and cannot hold a token with white space in it.
    ///
    /// # Errors
    /// If a token has white space or looks like a marker, or the [`Output`] fails or is refused.
    pub fn write_text<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let trie = &self.run.trie;
        let spellings = Spellings::of_counts(&self.vocabulary);
        if spellings.escaped {
            let problem = "text counts cannot hold tokens that have white space or look like \
                           markers; write a count shard";
            return Err(Error::Incompatible(problem.into()));
        }
        output.into().write(Content::TextCounts, |sink| {
            self.run.tallies.iter().enumerate().try_for_each(|(level, tally)| {
                trie.workspace.each(
                    "Writing",
                    &trie.even_chunks(level)?,
                    |chunk, listing: &mut Listing| {
                        listing.write(trie, level, chunk, &spellings, |index, line| {
                            let count = tally.get(index);
                            if count > 0 {
                                line.ngram();
                                line.put(b"\t");
                                match self.has_fractions() {
                                    true => line
                                        .put(self.run.weight(level, index).to_string().as_bytes()),
                                    false => line.put(itoa::Buffer::new().format(count).as_bytes()),
                                }
                                line.put(b"\n");
                            }
                        });
                        Ok(())
                    },
                    |_, listing| sink.put(listing.text()),
                )
            })?;
            trie.check()
        })
    }
}

impl<T: Word + ?Sized> SparseCounter<T> {
    /// Adds counts in the layout of [`Counts::write_text`], in any order and from any number of
    /// inputs, as [`add_ngram`](Self::add_ngram) does. Markers may be in upper case.
    ///
    /// # Errors
    /// If the input cannot be read, or a line is not an n-gram and a count. The lines before a
    /// fault may have been counted.
    pub fn read_text_counts(&mut self, input: impl Into<Input>) -> Result<()> {
        let mut input = input.into();
        let weight = input.take_weight();
        let mut reader = input.open()?;
        self.know_subwords()?;
        let source = reader.source.clone();
        let mut chunk = TextChunk::default();
        let mut pieces = Pieces::default();
        let mut lines = Vec::new();
        let mut ids = Vec::new();
        let mut markers = MarkerCase::default();
        while reader.fill(&mut chunk)? {
            pieces.clear();
            chunk.for_each_record(&source, |record| {
                let start = pieces.spans.len();
                pieces
                    .push_words(&self.vocabulary.tokenizer().normalize(without_mark(&record.text)));
                lines.push((record.number, start..pieces.spans.len()));
                Ok(())
            })?;
            self.vocabulary.look_up(&pieces.bytes, &pieces.spans, NEW, &mut ids);
            for (number, fields) in lines.drain(..).filter(|(_, fields)| !fields.is_empty()) {
                let refuse = |why| Error::line(&*source.name, number, why);
                let words = fields.start..fields.end - 1;
                let last = pieces.text(fields.end - 1);
                let count =
                    last.parse::<Weight>().ok().filter(|_| !words.is_empty()).ok_or_else(|| {
                        refuse(format!(
                            "expected an n-gram and its count, found '{}'",
                            excerpt(last)
                        ))
                    })?;
                let count = count.times(weight).map_err(|error| refuse(error.to_string()))?;
                if count == Weight::ZERO || !self.listed().wants(words.len()) {
                    continue;
                }
                for at in words.clone() {
                    if ids[at] == NEW {
                        let word = markers.lower(pieces.text(at));
                        if words.len() == 1 && !self.grows {
                            self.missed.add(word, count.split().0);
                        }
                        ids[at] = match self.vocabulary.word_id(word) {
                            marker @ (BOS | EOS) => marker,
                            _ => admit_word(&mut self.vocabulary, self.grows, word, refuse)?,
                        };
                    }
                }
                let ngram = &ids[words];
                check_form(ngram).map_err(|error| refuse(error.to_string()))?;
                let vocabulary_len = self.vocabulary.len();
                self.listed().add(ngram, count, vocabulary_len)?;
            }
            charge(&self.vocabulary, &self.sorter)?;
        }
        Ok(())
    }
}

/// Whether a file spells its markers `<S>`, `</S>` and `<UNK>`, as Google's do. The first marker
/// decides, so in other files those are words.
#[derive(Default)]
struct MarkerCase(Option<bool>);

impl MarkerCase {
    /// `word`, or the marker that it stands for.
    fn lower<'a>(&mut self, word: &'a str) -> &'a str {
        let is_upper = !word.contains(|c: char| c.is_ascii_lowercase());
        match MARKERS.into_iter().find(|marker| marker.eq_ignore_ascii_case(word)) {
            Some(marker) if *self.0.get_or_insert(is_upper) => marker,
            _ => word,
        }
    }
}
