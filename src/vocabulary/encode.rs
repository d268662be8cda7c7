//! Text to ids, many tokens at a time so that their cache misses overlap.

use super::Vocabulary;
use super::index::Key;
use super::token::{BOS, EOS, Id, Word};
use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::io::lines::lines;
use crate::io::prose::Purpose;
use crate::runtime::memory::prefetch;
use crate::text::pieces::{Pieces, Span};
use crate::text::tokenizer::{MARKERS, Size, Tokenizer};

/// Lines of text on their way to ids: [`reset`](Self::reset), [`push`](Self::push) each, then
/// [`look_up`](Self::look_up). The buffers are reused.
#[derive(Default)]
pub(crate) struct Encoder {
    pub(crate) pieces: Pieces,
    pub(crate) documents: Vec<Document>,
    /// The documents back to back, each between BOS and EOS.
    pub(crate) ids: Vec<Id>,
    /// The id of each piece.
    found: Vec<Id>,
}

#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) pieces: std::ops::Range<usize>,
    /// Where the document lies in [`Encoder::ids`], markers included.
    pub(crate) ids: std::ops::Range<usize>,
    pub(crate) size: Size,
}

impl Encoder {
    pub(crate) fn reset(&mut self, tokenizer: &Tokenizer) {
        tokenizer.reset(&mut self.pieces);
        self.documents.clear();
    }

    /// Adds each line of `text` that is not blank as a document.
    #[inline]
    pub(crate) fn push_lines(&mut self, tokenizer: &Tokenizer, text: &str) -> Result<()> {
        lines(text).try_for_each(|line| self.push(tokenizer, line))
    }

    /// Adds `text` as one document, unless it is blank.
    #[inline]
    pub(crate) fn push(&mut self, tokenizer: &Tokenizer, text: &str) -> Result<()> {
        let start = self.pieces.spans.len();
        if let Some(size) = tokenizer.cut(text, &mut self.pieces)? {
            self.end_document(start, size);
        }
        Ok(())
    }

    /// Adds `text` as one document, even if it is blank.
    #[inline]
    pub(crate) fn push_always(&mut self, tokenizer: &Tokenizer, text: &str) -> Result<()> {
        let start = self.pieces.spans.len();
        let size = tokenizer.cut(text, &mut self.pieces)?;
        self.end_document(start, size.unwrap_or_default());
        Ok(())
    }

    /// Adds the pieces from `start` on as a document.
    #[inline]
    fn end_document(&mut self, start: usize, size: Size) {
        let (end, markers) = (self.pieces.spans.len(), 2 * self.documents.len());
        self.documents.push(Document {
            pieces: start..end,
            ids: start + markers..end + markers + 2,
            size,
        });
    }

    /// Fills [`Self::ids`], with `missing` for the tokens that `vocabulary` lacks.
    pub(crate) fn look_up<T: Word + ?Sized>(&mut self, vocabulary: &Vocabulary<T>, missing: Id) {
        vocabulary.look_up(&self.pieces.bytes, &self.pieces.spans, missing, &mut self.found);
        self.ids.clear();
        for document in &self.documents {
            self.ids.push(BOS);
            self.ids.extend_from_slice(&self.found[document.pieces.clone()]);
            self.ids.push(EOS);
        }
    }

    /// Gives ids to the tokens that were `missing`. `resolve` is told each one's document.
    pub(crate) fn resolve(
        &mut self,
        missing: Id,
        mut resolve: impl FnMut(usize, &str) -> Result<Id>,
    ) -> Result<()> {
        for (number, document) in self.documents.iter().enumerate() {
            let ids = &mut self.ids[document.ids.start + 1..document.ids.end - 1];
            if ids.contains(&missing) {
                for (id, piece) in ids.iter_mut().zip(document.pieces.clone()) {
                    if *id == missing {
                        *id = resolve(number, self.pieces.text(piece))?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<T: Word + ?Sized> Vocabulary<T> {
    /// An open vocabulary of the words in a list, separated by white space. They are normalised
    /// as `tokenizer` normalises text, and markers among them are passed over. So is a number
    /// after a lone word, as in frequency lists and Kaldi's `words.txt`.
    pub fn from_word_list(list: impl Into<Input>, tokenizer: Tokenizer) -> Result<Self> {
        let (list, mut vocabulary) = (list.into(), Self::default());
        let name = list.name().to_owned();
        list.for_each(|line| {
            let line = tokenizer.normalize(line);
            let mut words: Vec<&str> = line.split_ascii_whitespace().collect();
            if matches!(words[..], [_, number] if number.parse::<u64>().is_ok()) {
                words.pop();
            }
            words.iter().try_for_each(|word| vocabulary.intern_word(word, true).map(drop))
        })?;
        if vocabulary.tokens.is_empty() {
            return Err(Error::file(name, "the word list is empty; list at least one word"));
        }
        Ok(vocabulary.with_tokenizer(tokenizer))
    }

    /// The id of a word, or [`unk`](Self::unk). Here `<s>` and `</s>` name the markers.
    #[inline]
    pub fn word_id(&self, word: &str) -> Id {
        self.get_word(word).unwrap_or_else(|| match word {
            _ if word == MARKERS[BOS as usize] => BOS,
            _ if word == MARKERS[EOS as usize] => EOS,
            _ => self.unk(),
        })
    }

    /// One line of text as ids, between BOS and EOS.
    pub fn encode_text(&self, line: &str) -> Result<Vec<Id>> {
        let mut encoder = Encoder::default();
        self.encode_line(line, &mut encoder)?;
        Ok(encoder.ids)
    }

    /// All documents of an input as ids, back to back, each between BOS and EOS.
    pub fn encode_all(&self, input: impl Into<Input>) -> Result<Vec<Id>> {
        let (mut ids, mut encoder) = (Vec::new(), Encoder::default());
        input.into().open_prose(Purpose::Scoring)?.for_each(|text| {
            encoder.reset(&self.tokenizer);
            encoder.push_lines(&self.tokenizer, text)?;
            encoder.look_up(self, self.unk());
            ids.extend(&encoder.ids);
            Ok(())
        })?;
        Ok(ids)
    }

    /// The start of a line as ids, after BOS. A space at its end counts if spaces are tokens.
    pub fn encode_prefix(&self, prefix: &str) -> Result<Vec<Id>> {
        Ok(self.cut_prefix(prefix)?.1)
    }

    /// The tokens of the start of a line, and [`Self::encode_prefix`].
    pub(crate) fn cut_prefix(&self, prefix: &str) -> Result<(Vec<String>, Vec<Id>)> {
        let mut pieces = Pieces::default();
        self.tokenizer.reset(&mut pieces);
        if self.tokenizer.cut(prefix, &mut pieces)?.is_some() && self.tokenizer.keeps_spaces() {
            self.tokenizer.cut_text(&prefix[prefix.trim_ascii_end().len()..], &mut pieces)?;
        }
        let tokens: Vec<String> =
            (0..pieces.spans.len()).map(|at| pieces.text(at).to_owned()).collect();
        let ids = tokens.iter().map(|token| self.get_word(token).unwrap_or(self.unk()));
        let ids = [BOS].into_iter().chain(ids).collect();
        Ok((tokens, ids))
    }

    /// Ids as a line of text. BOS and EOS are left out.
    pub fn decode_text(&self, ids: &[Id]) -> Result<String> {
        let tokens = ids.iter().filter(|&&id| id > EOS).map(|&id| self.spell(id));
        self.tokenizer.join(&tokens.collect::<Vec<_>>())
    }

    /// Leaves the ids of `line`, as one document even if it is blank, in `encoder`.
    pub(crate) fn encode_line(&self, line: &str, encoder: &mut Encoder) -> Result<()> {
        encoder.reset(&self.tokenizer);
        encoder.push_always(&self.tokenizer, line)?;
        encoder.look_up(self, self.unk());
        Ok(())
    }

    #[inline]
    fn spelled(&self, id: Id) -> &[u8] {
        self.tokens[(id - self.first()) as usize].as_bytes()
    }

    #[inline]
    pub(crate) fn get_word(&self, word: &str) -> Option<Id> {
        self.get_bytes(word.as_bytes())
    }

    #[inline]
    fn get_bytes(&self, word: &[u8]) -> Option<Id> {
        self.index.find(self.index.key_of_bytes(word), |id| self.spelled(id) == word)
    }

    /// The id of a word from text, which is added if it is new. Markers are unknown words.
    pub(crate) fn intern_word(&mut self, word: &str, grow: bool) -> Result<Id> {
        match self.get_word(word) {
            Some(id) => Ok(id),
            None if !grow || MARKERS.contains(&word) => Ok(self.unk()),
            None => self.append(self.index.key_of_bytes(word.as_bytes()), word.to_owned()),
        }
    }

    /// Replaces `ids` by the id of each span of `bytes`.
    pub(crate) fn look_up(&self, bytes: &[u8], spans: &[Span], missing: Id, ids: &mut Vec<Id>) {
        ids.clear();
        // Long words are first taken at their hash, and compared once their text has loaded.
        let mut unsure = Vec::new();
        match spans.len() {
            ..=16 => self.look_up_groups::<16>(bytes, spans, missing, ids, &mut unsure),
            _ => self.look_up_groups::<128>(bytes, spans, missing, ids, &mut unsure),
        }
        for group in unsure.chunks(128) {
            group.iter().for_each(|&at| prefetch(&self.tokens, (ids[at] - self.first()) as usize));
            group.iter().for_each(|&at| prefetch(self.spelled(ids[at]), 0));
            for &at in group {
                let word = &bytes[spans[at].range()];
                if self.spelled(ids[at]) != word {
                    ids[at] = self.get_bytes(word).unwrap_or(missing);
                }
            }
        }
    }

    fn look_up_groups<const N: usize>(
        &self,
        bytes: &[u8],
        spans: &[Span],
        missing: Id,
        ids: &mut Vec<Id>,
        unsure: &mut Vec<usize>,
    ) {
        let (index, mut keys, mut homes) = (&self.index, [Key::default(); N], [0; N]);
        for (group, first) in spans.chunks(N).zip((0..).step_by(N)) {
            for ((span, key), home) in group.iter().zip(&mut keys).zip(&mut homes) {
                *key =
                    index.key_within(bytes, span.start as usize, (span.end - span.start) as usize);
                *home = index.home(*key);
            }
            homes[..group.len()].iter().for_each(|&home| index.prefetch(home));
            ids.extend((0..group.len().min(N)).map(|at| {
                let found = index.find_from(homes[at], keys[at], |_| true);
                if found.is_some() && !keys[at].is_exact() {
                    unsure.push(first + at);
                }
                found.unwrap_or(missing)
            }));
        }
    }
}
