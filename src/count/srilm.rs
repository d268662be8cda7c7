//! Counts as text, in SRILM's layout: on each line an n-gram, a tab and its count.

use super::counts::Counts;
use super::sparse::{NEW, SparseCounter, admit, charge};
use crate::error::{Error, Result, excerpt};
use crate::io::input::Input;
use crate::io::output::Output;
use crate::io::reader::Chunk;
use crate::runtime::pipeline::each;
use crate::text::pieces::Pieces;
use crate::trie::listing::{Listing, Spellings};
use crate::trie::sorter::List;
use crate::vocabulary::token::{BOS, EOS, Spell, Word};

impl<T: Spell + ?Sized> Counts<T> {
    /// Writes every n-gram and its count as text that SRILM's `ngram-count -read` takes. That
    /// format records no tokenizer and cannot hold a token with white space in it.
    pub fn write_text<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let (trie, spellings) = (&self.run.trie, Spellings::new(&self.vocabulary));
        if spellings.escaped {
            let problem = "text counts cannot hold tokens that have white space or look like \
                           markers; write a count shard";
            return Err(Error::Incompatible(problem.into()));
        }
        output.into().text(|sink| {
            self.run.tallies.iter().enumerate().try_for_each(|(level, tally)| {
                each(
                    "Writing",
                    &trie.chunks(level),
                    |chunk, listing: &mut Listing| {
                        listing.write(trie, level, chunk, &spellings, |index, line| {
                            let count = tally.get(index);
                            if count > 0 {
                                line.ngram();
                                line.short(b"\t");
                                line.short(itoa::Buffer::new().format(count).as_bytes());
                                line.short(b"\n");
                            }
                        });
                        Ok(())
                    },
                    |_, listing| sink.put(listing.text()),
                )
            })
        })
    }
}

impl<T: Word + ?Sized> SparseCounter<T> {
    /// Adds counts in the layout of [`Counts::write_text`], in any order. N-grams longer than
    /// this counter's order are passed over, and those of every shorter length must be there.
    pub fn read_text_counts(&mut self, input: impl Into<Input>) -> Result<()> {
        let mut reader = input.into().open()?;
        let (source, order) = (reader.source.clone(), self.sorter.order);
        let (mut chunk, mut pieces, mut list) =
            (Chunk::default(), Pieces::default(), List::default());
        let (mut lines, mut ids, mut lengths_seen) = (Vec::new(), Vec::new(), vec![false; order]);
        // Whether some n-gram of each length goes on, so that a longer one must exist.
        let mut continued = vec![false; order];
        while reader.fill(&mut chunk)? {
            pieces.clear();
            list.clear();
            chunk.for_each_record(&source, |record| {
                let start = pieces.spans.len();
                pieces.push_words(&record.text);
                lines.push((record.number, start..pieces.spans.len()));
                Ok(())
            })?;
            self.vocabulary.look_up(&pieces.bytes, &pieces.spans, NEW, &mut ids);
            for (number, fields) in lines.drain(..).filter(|(_, fields)| !fields.is_empty()) {
                let refuse = |why| Error::line(&*source.name, number, why);
                let (words, last) = (fields.start..fields.end - 1, pieces.text(fields.end - 1));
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
                for at in words.clone() {
                    if ids[at] == NEW {
                        ids[at] = match self.vocabulary.word_id(pieces.text(at)) {
                            marker @ (BOS | EOS) => marker,
                            _ => admit(&mut self.vocabulary, self.grows, pieces.text(at), refuse)?,
                        };
                    }
                }
                let ngram = &ids[words];
                if ngram[1..].contains(&BOS) {
                    return Err(refuse("<s> can only begin an n-gram".into()));
                }
                lengths_seen[ngram.len() - 1] = true;
                continued[ngram.len() - 1] |= ngram[0] == BOS && ngram[ngram.len() - 1] != EOS;
                list.push(ngram, count);
            }
            let vocabulary_len = charge(&self.vocabulary, &self.sorter)?;
            self.sorter.add_list(&list, vocabulary_len)?;
        }
        let needed = |level: usize| {
            lengths_seen[level..].contains(&true) || level > 0 && continued[level - 1]
        };
        match (0..order).find(|&level| !lengths_seen[level] && needed(level)) {
            Some(level) => Err(Error::file(
                &*source.name,
                format!("it has no {}-grams; order {order} needs every length up to it", level + 1),
            )),
            None => Ok(()),
        }
    }
}
