//! What a smoother is told of one order.

use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::Token;

/// What a [`Smoother`](super::Smoother) may know about the n-grams of one length.
#[derive(Debug)]
pub struct Order<'a, T: Token + ?Sized> {
    pub(crate) n: usize,
    pub(crate) highest: usize,
    pub(crate) counts_of_counts: &'a [u64],
    pub(crate) vocabulary: &'a Vocabulary<T>,
}

/// The highest count for which [`Order::with_count`] has a figure.
pub const MAX_COUNT_OF_COUNTS: u64 = 32;

impl<'a, T: Token + ?Sized> Order<'a, T> {
    /// The length of these n-grams, from 1.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The order of the model.
    pub fn highest(&self) -> usize {
        self.highest
    }

    /// How many of these n-grams have exactly `count`: the n_r of Good-Turing. Zero unless
    /// `count` is from 1 to [`MAX_COUNT_OF_COUNTS`].
    pub fn with_count(&self, count: u64) -> u64 {
        match count {
            1..=MAX_COUNT_OF_COUNTS => self.counts_of_counts[count as usize],
            _ => 0,
        }
    }

    /// The model's vocabulary.
    pub fn vocabulary(&self) -> &'a Vocabulary<T> {
        self.vocabulary
    }
}
