//! N-grams that come with their counts, in any order.

use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::MAX_ORDER;
use crate::engine::trie::complete::{Shortfall, complete};
use crate::engine::trie::run::Run;
use crate::engine::trie::sorter::Sorter;
use crate::error::{Error, Result};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, EOS, Id, Token};
use crate::weight::Weight;

/// See [`SparseCounter::add_ngram`](crate::SparseCounter::add_ngram).
pub(crate) struct Listed {
    /// The order that is wanted. That of the sorter is higher while longer n-grams may be needed.
    order: usize,
    sorter: Sorter,
    /// For each level, whether it has an n-gram that does not start with BOS. A list of the top
    /// order alone has shorter ones too, for the documents that are shorter.
    is_listed: [bool; MAX_ORDER],
    /// The length of the longest n-gram, and whether one of those could go on.
    longest: (usize, bool),
}

impl Listed {
    pub(super) fn new(order: usize, workspace: Workspace) -> Self {
        let sorter = Sorter::new(order, workspace);
        Self { order, sorter, is_listed: [false; MAX_ORDER], longest: (0, false) }
    }

    /// Whether n-grams of this length are of any use.
    #[inline]
    pub(crate) fn wants(&self, len: usize) -> bool {
        len <= self.order || !self.is_listed[self.order - 1]
    }

    /// Adds an n-gram that has passed [`Vocabulary::check_ngram`].
    #[inline]
    pub(crate) fn add(&mut self, ngram: &[Id], count: Weight, vocabulary_len: usize) -> Result<()> {
        let len = ngram.len();
        if count == Weight::ZERO || !self.wants(len) {
            return Ok(());
        }
        self.sorter.order = self.sorter.order.max(len);
        self.sorter.add_ngram(ngram, count, vocabulary_len)?;
        self.is_listed[len - 1] |= ngram[0] != BOS;
        self.longest = self.longest.max((len, ngram[len - 1] != EOS));
        Ok(())
    }

    /// The counts of every length, which may go beyond the order.
    pub(super) fn finish<T: Token + ?Sized>(self, vocabulary: &Vocabulary<T>) -> Result<Run> {
        let Self { order, sorter, is_listed, longest: (longest, could_go_on) } = self;
        if longest < order && could_go_on {
            let problem =
                format!("there are no {}-grams; use an order of at most {longest}", longest + 1);
            return Err(Error::parameter("counts", problem));
        }
        let mut run = sorter.finish(vocabulary.len())?;
        if is_listed[order - 1] && run.trie.order() > order {
            run = run.cut_to(order)?;
        }
        complete(run, &is_listed, |Shortfall { ngram, listed, implied }| {
            let fault = match listed {
                Weight::ZERO => {
                    "is not listed, though longer n-grams have it as their context or end"
                        .to_owned()
                }
                _ => format!("has the count {listed}, though longer n-grams imply {implied}"),
            };
            let problem = format!(
                "{} {fault}; list each length in full or not at all, with cut-offs that never fall",
                vocabulary.quote(&ngram)
            );
            Error::parameter("counts", problem)
        })
    }
}
