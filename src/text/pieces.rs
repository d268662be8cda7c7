//! A buffer of tokens, and the fast split on white space.

use std::ops::Range;

use wide::u8x16;

/// Bytes after the last token, so that fixed-width loads never leave the buffer.
const PADDING: usize = 64;

/// Where a token lies in [`Pieces::bytes`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Tokens as spans of one buffer. Each is valid UTF-8.
#[derive(Default)]
pub(crate) struct Pieces {
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<Span>,
    /// The length of `bytes` without its padding.
    used: usize,
    /// The most that the memo of subwords may take, if memory is short.
    pub(crate) memo_bytes: Option<usize>,
    #[cfg(feature = "subword")]
    pub(super) memo: Memo,
}

/// The subwords of the words that one tokenizer has cut.
#[cfg(feature = "subword")]
#[derive(Default)]
pub(super) struct Memo {
    /// The tokenizer's JSON.
    pub(super) owner: Option<std::sync::Arc<str>>,
    pub(super) words: foldhash::HashMap<Box<str>, Box<str>>,
}

impl Pieces {
    pub(crate) fn clear(&mut self) {
        self.spans.clear();
        self.used = 0;
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.spans[index].range()]
    }

    pub(crate) fn text(&self, index: usize) -> &str {
        str::from_utf8(self.get(index)).expect("tokens are cut at character boundaries")
    }

    pub(crate) fn to_strings(&self) -> Vec<String> {
        (0..self.spans.len()).map(|index| self.text(index).to_owned()).collect()
    }

    /// Copies `text` in, followed by spaces, and returns where it starts.
    #[inline]
    pub(crate) fn store(&mut self, text: &str) -> usize {
        let start = self.used;
        self.used += text.len();
        if self.bytes.len() < self.used + PADDING {
            self.bytes.resize(self.used + PADDING, 0);
        }
        self.bytes[start..self.used].copy_from_slice(text.as_bytes());
        self.bytes[self.used..self.used + PADDING].fill(b' ');
        start
    }

    #[inline]
    pub(crate) fn mark(&mut self, start: usize, len: usize) {
        self.spans.push(Span { start: start as u32, end: (start + len) as u32 });
    }

    pub(crate) fn push(&mut self, token: &str) {
        let start = self.store(token);
        self.mark(start, token.len());
    }

    /// Adds the runs of `text` that are not ASCII white space.
    #[inline]
    pub(crate) fn push_words(&mut self, text: &str) {
        let first = self.store(text);
        // A token's start and its end are both edges between white space and the rest.
        let mut in_word = 0;
        let mut start = 0;
        for at in (first..=self.used).step_by(64) {
            let block = self.bytes[at..].first_chunk().expect("the buffer is padded");
            let word = !white_space(block);
            let before = word << 1 | in_word;
            let mut starts = word & !before;
            let mut ends = before & !word;
            let take = |edges: &mut u64| {
                let edge = at as u32 + edges.trailing_zeros();
                *edges &= edges.wrapping_sub(1);
                edge
            };
            if in_word == 1 && ends != 0 {
                self.spans.push(Span { start, end: take(&mut ends) });
            }
            let whole = 0..ends.count_ones();
            self.spans
                .extend(whole.map(|_| Span { start: take(&mut starts), end: take(&mut ends) }));
            if starts != 0 {
                start = take(&mut starts);
            }
            in_word = word >> 63;
        }
    }
}

/// One bit for each byte that [`is_white_space`](crate::io::lines::is_white_space).
#[inline]
fn white_space(block: &[u8; 64]) -> u64 {
    block.as_chunks::<16>().0.iter().rev().fold(0, |mask, &lane| {
        let lane = u8x16::from_array(lane);
        let control = lane - u8x16::splat(b'\t');
        let white =
            lane.simd_eq(u8x16::splat(b' ')) | control.min(u8x16::splat(4)).simd_eq(control);
        mask << 16 | u64::from(white.to_bitmask())
    })
}
