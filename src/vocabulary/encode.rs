//! Text to ids, many tokens at a time so that their cache misses overlap.

use super::Vocabulary;
use super::encoder::{Encoder, LineEnds};
use super::index::Key;
use super::token::{BOS, EOS, Id, Word};
use crate::engine::runtime::memory::prefetch;
use crate::error::Result;
use crate::io::input::Input;
use crate::io::lines::{content, is_white_space};
use crate::io::prose::Purpose;
use crate::text::markers::{BOS_MARKER, EOS_MARKER, MARKERS, find_marker};
use crate::text::passage::Passage;
use crate::text::pieces::Span;

impl<T: Word + ?Sized> Vocabulary<T> {
    /// The id of a word as it is written in text, or [`unk`](Self::unk). Unless the word is
    /// itself a token, it is normalised as the tokenizer would, and `<s>` and `</s>` name the
    /// markers.
    #[inline]
    pub fn word_id(&self, word: &str) -> Id {
        self.get_word(word).unwrap_or_else(|| {
            let word = self.tokenizer.normalize(word);
            let marker = [BOS, EOS].into_iter().find(|&id| MARKERS[id as usize] == word);
            marker.or_else(|| self.get_word(&word)).unwrap_or(self.unk())
        })
    }

    /// One line of text as ids, between BOS and EOS.
    ///
    /// # Errors
    /// If a subword tokenizer fails, or the text is longer than 1 GiB.
    pub fn encode_text(&self, line: &str) -> Result<Vec<Id>> {
        let mut encoder = Encoder::default();
        self.encode_line(line, &mut encoder)?;
        Ok(encoder.ids)
    }

    /// All documents of an input as ids, back to back, each between BOS and EOS.
    ///
    /// # Errors
    /// If the input cannot be read or is not text with one document on each line, or a subword
    /// tokenizer fails.
    pub fn encode_all(&self, input: impl Into<Input>) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        let mut encoder = Encoder::default();
        input.into().open_prose(Purpose::Scoring)?.for_each(|text| {
            encoder.reset(&self.tokenizer);
            encoder.push(&self.tokenizer, Passage::whole(text), LineEnds::EndDocuments)?;
            self.look_up_all(&mut encoder, self.unk());
            ids.extend(&encoder.ids);
            Ok(())
        })?;
        Ok(ids)
    }

    /// The start of a line as ids, after BOS. A space at its end counts if spaces are tokens.
    ///
    /// # Errors
    /// If a subword tokenizer fails, or the text is longer than 1 GiB.
    pub fn encode_prefix(&self, prefix: &str) -> Result<Vec<Id>> {
        Ok(self.cut_prefix(prefix)?.1)
    }

    /// Part of a line as ids, with BOS and EOS only where `<s>` and `</s>` are written. White space at
    /// its ends counts if spaces are tokens.
    ///
    /// # Errors
    /// If a subword tokenizer fails, or the text is longer than 1 GiB.
    pub fn encode_fragment(&self, text: &str) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        let mut rest = text;
        loop {
            let marker = find_marker(rest, &[BOS_MARKER, EOS_MARKER], false);
            let words =
                marker.as_ref().map_or(rest, |marker| rest[..marker.start].trim_ascii_end());
            let tokens = self.tokenizer.tokenize_as_is(words)?;
            ids.extend(tokens.iter().map(|token| self.get_word(token).unwrap_or(self.unk())));
            let Some(marker) = marker else { return Ok(ids) };
            ids.push(if rest[marker.clone()] == *BOS_MARKER { BOS } else { EOS });
            rest = rest[marker.end..].trim_ascii_start();
        }
    }

    /// The tokens of the start of a line, and [`Self::encode_prefix`].
    pub(crate) fn cut_prefix(&self, prefix: &str) -> Result<(Vec<String>, Vec<Id>)> {
        // Only the last document of the prefix is context for what follows.
        let document = self.tokenizer.between_markers(prefix).last().unwrap_or_default();
        let mut tokens = self.tokenizer.tokenize(document)?;
        let last_line = document.rsplit('\n').next().unwrap_or_default();
        if self.tokenizer.keeps_spaces() && !content(last_line).is_empty() {
            let spaces = &last_line[last_line.trim_end_matches(is_white_space).len()..];
            tokens.extend(self.tokenizer.tokenize_as_is(spaces)?);
        }
        let ids = tokens.iter().map(|token| self.get_word(token).unwrap_or(self.unk()));
        let ids = [BOS].into_iter().chain(ids).collect();
        Ok((tokens, ids))
    }

    /// Ids as a line of text. BOS and EOS are left out.
    ///
    /// # Errors
    /// If a subword tokenizer cannot decode them, or as for [`check_spelled`](Self::check_spelled).
    pub fn decode_text(&self, ids: &[Id]) -> Result<String> {
        self.check_spelled()?;
        let tokens = ids.iter().filter(|&&id| id > EOS).map(|&id| self.spell(id));
        self.tokenizer.join(&tokens.collect::<Vec<_>>())
    }

    /// Leaves the ids of `line`, as one document even if it is blank, in `encoder`.
    pub(crate) fn encode_line(&self, line: &str, encoder: &mut Encoder) -> Result<()> {
        encoder.reset(&self.tokenizer);
        encoder.push(&self.tokenizer, Passage::whole(line), LineEnds::Ignored)?;
        self.look_up_all(encoder, self.unk());
        Ok(())
    }

    /// Gives `encoder` its ids, with `missing` for the tokens that are not known.
    pub(crate) fn look_up_all(&self, encoder: &mut Encoder, missing: Id) {
        encoder.place_ids(|pieces, ids| self.look_up(&pieces.bytes, &pieces.spans, missing, ids));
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
        match &self.filed {
            None => self.index.find(self.index.key_of_bytes(word), |id| self.spelled(id) == word),
            Some(filed) => filed.words.find(word),
        }
    }

    /// The id of a word from text, which is added if it is new. Markers are unknown words.
    pub(crate) fn intern_word(&mut self, word: &str, grow: bool) -> Result<Id> {
        match self.get_word(word) {
            Some(id) => Ok(id),
            None if !grow || self.tokenizer.is_reserved(word) => Ok(self.unk()),
            None if self.filed.is_some() => {
                self.unfile().and_then(|()| self.intern_word(word, grow))
            }
            None => self.append(self.index.key_of_bytes(word.as_bytes()), word.to_owned()),
        }
    }

    /// Replaces `ids` by the id of each span of `bytes`.
    pub(crate) fn look_up(&self, bytes: &[u8], spans: &[Span], missing: Id, ids: &mut Vec<Id>) {
        ids.clear();
        if let Some(filed) = &self.filed {
            return filed.words.look_up(bytes, spans, missing, ids);
        }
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
        let index = &self.index;
        let mut keys = [Key::default(); N];
        let mut homes = [0; N];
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
