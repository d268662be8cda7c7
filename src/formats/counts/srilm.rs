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
use crate::text::pieces::Pieces;
use crate::vocabulary::token::{BOS, EOS, Spell, Word};

impl<T: Spell + ?Sized> Counts<T> {
    /// Writes every n-gram and its count as text that SRILM's `ngram-count -read` takes. That
    /// format records no tokenizer and cannot hold a token with white space in it.
    ///
    /// # Errors
    /// If a token has white space or looks like a marker, or the [`Output`] fails or is refused.
    pub fn write_text<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let trie = &self.run.trie;
        let spellings = Spellings::new(&self.vocabulary);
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
    /// Adds counts in the layout of [`Counts::write_text`], in any order. N-grams longer than
    /// this counter's order are passed over, and the rest must be complete: those of whole
    /// lines between `<s>` and `</s>`, with none cut off.
    ///
    /// # Errors
    /// If the input cannot be read, a line is not an n-gram and a whole count, or the counts are
    /// incomplete. The lines before a fault may have been counted.
    pub fn read_text_counts(&mut self, input: impl Into<Input>) -> Result<()> {
        let mut reader = input.into().open()?;
        self.know_subwords()?;
        let source = reader.source.clone();
        let order = self.sorter.order;
        let mut chunk = TextChunk::default();
        let mut pieces = Pieces::default();
        let mut lines = Vec::new();
        let mut ids = Vec::new();
        // For each length, the total count, and that of the n-grams that end in EOS.
        let mut totals = vec![[0u128; 2]; order];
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
                let count: u64 =
                    last.parse().ok().filter(|_| !words.is_empty()).ok_or_else(|| {
                        refuse(format!(
                            "expected an n-gram and a whole count, found '{}'",
                            excerpt(last)
                        ))
                    })?;
                if words.len() > order || count == 0 {
                    continue;
                }
                if words.len() == 1 && ids[words.start] == NEW && !self.grows {
                    self.missed.add(pieces.text(words.start), count);
                }
                for at in words.clone() {
                    if ids[at] == NEW {
                        ids[at] = match self.vocabulary.word_id(pieces.text(at)) {
                            marker @ (BOS | EOS) => marker,
                            _ => admit_word(
                                &mut self.vocabulary,
                                self.grows,
                                pieces.text(at),
                                refuse,
                            )?,
                        };
                    }
                }
                let ngram = &ids[words];
                if ngram[1..].contains(&BOS) {
                    return Err(refuse("<s> can only begin an n-gram".into()));
                }
                let [all, ended] = &mut totals[ngram.len() - 1];
                *all += u128::from(count);
                *ended += u128::from(count) * u128::from(ngram[ngram.len() - 1] == EOS);
                self.sorter.add_ngram(ngram, count, self.vocabulary.len())?;
            }
            charge(&self.vocabulary, &self.sorter)?;
        }
        // Each n-gram that does not end its line begins one that is a token longer.
        let expected = |n: usize| totals[n - 2][0] - totals[n - 2][1];
        let problem = match (2..=order).find(|&n| totals[n - 1][0] != expected(n)) {
            _ if totals[0][0] > 0 && totals[0][1] == 0 => {
                "it has no </s>; count lines between <s> and </s>".into()
            }
            Some(n) if totals[n - 1][0] == 0 => {
                format!("it has no {n}-grams; order {order} needs every length up to it")
            }
            Some(n) => format!(
                "its {n}-grams occur {} times, where the shorter ones imply {}; give complete counts",
                totals[n - 1][0],
                expected(n)
            ),
            None => return Ok(()),
        };
        Err(Error::file(&*source.name, problem))
    }
}
