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

/// Tokens as spans of one buffer. Each is valid UTF-8, unless it is a [field](Self::push_fields).
#[derive(Default)]
pub(crate) struct Pieces {
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<Span>,
    /// The length of `bytes` without its padding.
    used: usize,
    /// The most that the memo of subwords may take, if memory is short.
    pub(crate) memo_bytes: Option<usize>,
    #[cfg(feature = "subword")]
    pub(super) memo: Option<Box<super::subword::Memo>>,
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
        self.store_bytes(text.as_bytes())
    }

    #[inline]
    fn store_bytes(&mut self, text: &[u8]) -> usize {
        let start = self.used;
        self.used += text.len();
        if self.bytes.len() < self.used + PADDING {
            self.bytes.resize(self.used + PADDING, 0);
        }
        self.bytes[start..self.used].copy_from_slice(text);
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
        self.push_runs(text.as_bytes(), |lane| {
            let control = lane - u8x16::splat(b'\t');
            lane.simd_eq(u8x16::splat(b' ')) | control.min(u8x16::splat(4)).simd_eq(control)
        });
    }

    /// [`Self::push_words`] for an ARPA file, where a form feed or a vertical tab is part of a word.
    #[inline]
    pub(crate) fn push_fields(&mut self, bytes: &[u8]) {
        self.push_runs(bytes, |lane| {
            let is = |byte| lane.simd_eq(u8x16::splat(byte));
            is(b' ') | is(b'\t') | is(b'\n') | is(b'\r')
        });
    }

    /// Adds the runs between the bytes that are `white`, of which the space must be one.
    #[inline(always)]
    fn push_runs(&mut self, text: &[u8], white: impl Fn(u8x16) -> u8x16) {
        let first = self.store_bytes(text);
        // A token's start and its end are both edges between white space and the rest.
        let mut in_word = 0;
        let mut start = 0;
        for at in (first..=self.used).step_by(64) {
            let block = self.bytes[at..].first_chunk().expect("the buffer is padded");
            let word = !mask_of(block, &white);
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

/// One bit for each byte that is `white`.
#[inline(always)]
fn mask_of(block: &[u8; 64], white: impl Fn(u8x16) -> u8x16) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().rev();
    lanes.fold(0, |mask, &lane| mask << 16 | u64::from(white(u8x16::from_array(lane)).to_bitmask()))
}
