//! N-grams as lines of text, for ARPA files and text counts.

use std::borrow::Cow;

use super::word_bytes::original;
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::engine::trie::{Chunk, Trie};
use crate::text::markers::UNK_MARKER;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::escapes::{escape, is_unsafe, needs_escapes};
use crate::vocabulary::token::{Id, Spell};

/// Texts up to this long are copied at a fixed width, which is quicker than at their own.
const WIDE: usize = 48;
const LONG: u8 = u8::MAX;

/// Every id as one field of a line.
pub(crate) struct Spellings {
    /// Up to 15 bytes and their number, or an index into `long` and [`LONG`].
    slots: Vec<[u8; 16]>,
    long: Vec<Box<[u8]>>,
    /// Whether some token would break a line, so that all are percent-encoded.
    pub(crate) escaped: bool,
}

impl Spellings {
    pub(crate) fn of_counts<T: Spell + ?Sized>(vocabulary: &Vocabulary<T>) -> Self {
        let escaped =
            vocabulary.tokens().any(|token| is_unsafe(&token.spell(), b" \t\n\x0b\x0c\r\0"));
        Self::new(vocabulary, escaped, |text| text.as_bytes().into(), UNK_MARKER)
    }

    pub(crate) fn of_model<T: Spell + ?Sized>(vocabulary: &Vocabulary<T>) -> Self {
        Self::new(vocabulary, needs_escapes(vocabulary), original, vocabulary.unk_spelling())
    }

    fn new<T: Spell + ?Sized>(
        vocabulary: &Vocabulary<T>,
        escaped: bool,
        bytes_of: fn(&str) -> Cow<'_, [u8]>,
        unk: &str,
    ) -> Self {
        let mut slots = memory::with_capacity(vocabulary.len());
        let mut long = Vec::new();
        slots.extend((0..vocabulary.len() as Id).map(|id| {
            let text = if id == vocabulary.unk() { unk.into() } else { vocabulary.spell(id) };
            let text =
                if escaped && id >= vocabulary.first() { Cow::Owned(escape(&text)) } else { text };
            let bytes = bytes_of(&text);
            let mut slot = [0; 16];
            if bytes.len() < 16 {
                slot[..bytes.len()].copy_from_slice(&bytes);
                slot[15] = bytes.len() as u8;
            } else {
                slot[..4].copy_from_slice(&(long.len() as u32).to_le_bytes());
                slot[15] = LONG;
                long.push(bytes.into());
            }
            slot
        }));
        Self { slots, long, escaped }
    }

    #[inline]
    pub(super) fn get(&self, id: Id) -> &[u8] {
        match &self.slots[id as usize] {
            &[a, b, c, d, .., LONG] => &self.long[u32::from_le_bytes([a, b, c, d]) as usize],
            slot => &slot[..slot[15].into()],
        }
    }
}

/// A buffer of text that can be overwritten a little past its end.
#[derive(Default)]
struct TextBuffer {
    bytes: Vec<u8>,
    len: usize,
}

impl TextBuffer {
    #[inline(always)]
    fn space(&mut self, len: usize) -> &mut [u8] {
        if self.bytes.len() < self.len + len {
            self.bytes = grown(std::mem::take(&mut self.bytes), self.len + len);
        }
        &mut self.bytes[self.len..self.len + len]
    }

    #[inline(always)]
    fn put(&mut self, text: &[u8]) {
        self.space(text.len()).copy_from_slice(text);
        self.len += text.len();
    }

    /// Appends the first `len` of `text`.
    #[inline(always)]
    fn put_start<const N: usize>(&mut self, text: &[u8; N], len: usize) {
        self.space(N).copy_from_slice(text);
        self.len += len;
    }
}

/// By value, so that a buffer's address is never taken and its fields can stay in registers.
#[cold]
fn grown(mut bytes: Vec<u8>, len: usize) -> Vec<u8> {
    bytes.resize(len + (1 << 12), 0);
    bytes
}

/// The text of a range of n-grams of one level, each followed by a space.
#[derive(Default)]
struct Prefixes {
    buffer: TextBuffer,
    ends: Vec<usize>,
}

/// One line being written.
pub(crate) struct Line<'a> {
    out: &'a mut TextBuffer,
    spellings: &'a Spellings,
    prefix: &'a [u8],
    prefix_len: usize,
    word: Id,
}

impl Line<'_> {
    #[inline(always)]
    pub(crate) fn put(&mut self, text: &[u8]) {
        self.out.put(text);
    }

    /// Appends the first `len` bytes of `text`.
    #[inline(always)]
    pub(crate) fn put_start<const N: usize>(&mut self, text: &[u8; N], len: usize) {
        self.out.put_start(text, len);
    }

    /// Appends the words of the n-gram, with spaces between.
    #[inline(always)]
    pub(crate) fn ngram(&mut self) {
        match self.prefix.first_chunk::<WIDE>() {
            Some(wide) if self.prefix_len <= WIDE => self.out.put_start(wide, self.prefix_len),
            _ => self.out.put(&self.prefix[..self.prefix_len]),
        }
        match &self.spellings.slots[self.word as usize] {
            [.., LONG] => self.out.put(self.spellings.get(self.word)),
            slot => self.out.put_start(slot, slot[15].into()),
        }
    }
}

/// Buffers for listing one chunk after another.
#[derive(Default)]
pub(crate) struct Listing {
    output: Prefixes,
    prefixes: Prefixes,
    parents: Vec<u32>,
}

impl Listing {
    pub(crate) fn text(&self) -> &[u8] {
        &self.output.buffer.bytes[..self.output.buffer.len]
    }

    /// Replaces the text by what `write` makes of each n-gram of `chunk`, given its index.
    #[inline]
    pub(crate) fn write(
        &mut self,
        trie: &Trie,
        level: usize,
        chunk: &Chunk,
        spellings: &Spellings,
        write: impl FnMut(usize, &mut Line<'_>),
    ) {
        self.spell_parents(trie, level, chunk.rows.clone(), spellings);
        self.extend(trie, level, chunk, spellings, write);
    }

    /// Leaves in `self.output` the text of `rows`, the parents of some n-grams of `level`.
    fn spell_parents(
        &mut self,
        trie: &Trie,
        level: usize,
        rows: std::ops::Range<usize>,
        spellings: &Spellings,
    ) {
        let Some(below) = level.checked_sub(1) else {
            self.output.ends = vec![0, 0];
            return;
        };
        let parent = |entry| trie.levels[below].parent(entry);
        let chunk =
            Chunk { number: 0, rows: parent(rows.start)..parent(rows.end - 1) + 1, entries: rows };
        self.spell_parents(trie, below, chunk.rows.clone(), spellings);
        let mut ends = std::mem::take(&mut self.prefixes.ends);
        ends.clear();
        ends.push(0);
        self.extend(
            trie,
            below,
            &chunk,
            spellings,
            #[inline(always)]
            |_, line| {
                line.ngram();
                line.put(b" ");
                ends.push(line.out.len);
            },
        );
        self.output.ends = ends;
    }

    /// Writes the entries of `chunk`, whose rows have their text in `self.output`.
    #[inline]
    fn extend(
        &mut self,
        trie: &Trie,
        level: usize,
        chunk: &Chunk,
        spellings: &Spellings,
        mut write: impl FnMut(usize, &mut Line<'_>),
    ) {
        // What was written last is now what each line begins with.
        std::mem::swap(&mut self.output, &mut self.prefixes);
        let level = &trie.levels[level];
        level.parents(chunk.rows.clone(), chunk.entries.clone(), &mut self.parents);
        let words = &level.words[chunk.entries.clone()];
        let prefixes = &self.prefixes.buffer.bytes[..];
        let ends = &self.prefixes.ends[..];
        let mut out = TextBuffer { len: 0, ..std::mem::take(&mut self.output.buffer) };
        for (at, (&word, &parent)) in words.iter().zip(&self.parents).enumerate() {
            if at % PREFETCH_GROUP == 0 {
                words[at..]
                    .iter()
                    .take(PREFETCH_GROUP)
                    .for_each(|&word| prefetch(&spellings.slots, word as usize));
            }
            let start = ends[parent as usize];
            let end = ends[parent as usize + 1];
            let prefix = &prefixes[start..];
            let prefix_len = end - start;
            write(
                chunk.entries.start + at,
                &mut Line { out: &mut out, spellings, prefix, prefix_len, word },
            );
        }
        self.output.buffer = out;
    }
}
