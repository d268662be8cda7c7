//! Cutting a word by joining its neighbouring parts, the best scoring pair first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::Part;
use super::file::{Piece, Role};
use super::trie::Trie;

pub(super) struct Bpe {
    /// The place of each piece's score among all, from the best.
    ranks: HashMap<Box<str>, u32>,
}

/// What is known of a place in a word.
#[derive(Clone, Copy, Default)]
struct Place {
    /// Of the part that starts here, or 0 if none does.
    len: usize,
    /// Where the part before it starts.
    previous: usize,
    /// Whether the part is a user-defined symbol, which is never joined.
    is_fixed: bool,
}

impl Bpe {
    pub(super) fn new(pieces: &[Piece]) -> Self {
        let mut scores = Vec::from_iter(pieces.iter().map(|piece| piece.score));
        scores.sort_unstable_by(|a, b| b.total_cmp(a));
        let rank = |id: u32| scores.partition_point(|&score| score > pieces[id as usize].score);
        let usable = super::with_roles(pieces, &[Role::Normal, Role::UserDefined]).into_iter();
        Self { ranks: usable.map(|(text, id)| (text.into(), rank(id) as u32)).collect() }
    }

    /// Appends the parts of `word`.
    pub(super) fn cut(&self, word: &str, symbols: &Trie, parts: &mut Vec<Part>) {
        let mut places = vec![Place::default(); word.len()];
        let mut start = 0;
        let mut previous = 0;
        while let Some(c) = word[start..].chars().next() {
            let symbol = symbols.longest(&word[start..]);
            let len = symbol.unwrap_or(c.len_utf8());
            places[start] = Place { len, previous, is_fixed: symbol.is_some() };
            previous = start;
            start += len;
        }
        // The rank, start and end of the piece that a part and the next would make.
        let pair = |places: &[Place], start: usize| {
            let left = places[start];
            let right = places.get(start + left.len)?;
            if left.len == 0 || left.is_fixed || right.is_fixed {
                return None;
            }
            let end = start + left.len + right.len;
            Some(Reverse((*self.ranks.get(&word[start..end])?, start, end)))
        };
        let mut pairs = BinaryHeap::from_iter((0..word.len()).filter_map(|at| pair(&places, at)));
        while let Some(Reverse((_, start, end))) = pairs.pop() {
            let middle = start + places[start].len;
            let is_current = middle > start && middle < end && middle + places[middle].len == end;
            if !is_current {
                continue;
            }
            places[start].len = end - start;
            places[middle].len = 0;
            if let Some(next) = places.get_mut(end) {
                next.previous = start;
            }
            pairs.extend(pair(&places, start));
            if start > 0 {
                pairs.extend(pair(&places, places[start].previous));
            }
        }
        for (start, place) in places.iter().enumerate().filter(|(_, place)| place.len > 0) {
            let is_known = self.ranks.contains_key(&word[start..start + place.len]);
            parts.push(Part { len: place.len as u32, score: 0.0, is_known });
        }
    }
}
