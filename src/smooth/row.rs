//! What a smoother is told of one context.

use std::cell::OnceCell;
use std::ops::Range;

use crate::engine::trie::ngrams;
use crate::engine::trie::run::Run;
use crate::vocabulary::token::Id;

/// What was seen after one context. What the methods give is worked out only when they are called.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The ids that followed, in order. There is at least one.
    pub successors: &'a [Id],
    /// The count of each, at least 1, of the [kind](super::CountKind) that the smoother asks for.
    pub counts: &'a [u64],
    /// The sum of the counts.
    pub total: u64,
    /// The probability of each successor after the context without its first token. It is 1 / V
    /// for unigrams, and for a smoother that does not back off.
    pub lower: &'a [f64],
    pub(crate) place: Place<'a>,
}

/// Consecutive rows of one level, which one thread smooths.
pub(crate) struct Rows<'a> {
    pub(crate) run: &'a Run,
    level: usize,
    /// The indices of their contexts in the level below.
    parents: Range<usize>,
    /// Whether their counts are raw and whole, and so need not be looked up again.
    is_plain: bool,
    /// All their contexts, once one is asked for. That is far quicker than finding each alone.
    contexts: OnceCell<Vec<Id>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(run: &'a Run, level: usize, parents: Range<usize>, is_plain: bool) -> Self {
        Self { run, level, parents, is_plain, contexts: OnceCell::new() }
    }
}

/// Where a row lies among the counts.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) rows: &'a Rows<'a>,
    pub(crate) parent: usize,
}

impl<'a> Row<'a> {
    /// The ids of the context, oldest first. The first may be BOS. Unigrams have none.
    #[inline]
    pub fn context(&self) -> &'a [Id] {
        let Rows { run, level, parents, contexts, .. } = self.place.rows;
        if *level == 0 {
            return &[];
        }
        let all = contexts.get_or_init(|| ngrams(&run.trie.levels[..*level], parents.clone()));
        &all[(self.place.parent - parents.start) * level..][..*level]
    }

    /// How often each successor followed, also where [`counts`](Self::counts) are continuation
    /// counts.
    #[inline]
    pub fn raw_counts(&self) -> impl ExactSizeIterator<Item = u64> + use<'a> {
        let denominator = self.place.rows.run.denominator;
        self.tallies()
            .map(move |tally| if denominator == 1 { tally } else { tally.div_ceil(denominator) })
    }

    /// The sum of the raw counts, with any fractions.
    #[inline]
    pub fn raw_total(&self) -> f64 {
        if self.place.rows.is_plain {
            return self.total as f64;
        }
        self.tallies().fold(0, u64::saturating_add) as f64 / self.place.rows.run.denominator as f64
    }

    /// How often the context was followed by tokens that a cut-off removed from the counts. The
    /// library adds this to the weight that a rule reserves.
    #[inline]
    pub fn cut_off(&self) -> f64 {
        let Place { rows: &Rows { run, level, .. }, parent } = self.place;
        if !run.is_cut_off || level == 0 {
            return 0.0;
        }
        let missing = self.tallies().fold(run.tallies[level - 1].get(parent), u64::saturating_sub);
        missing as f64 / run.denominator as f64
    }

    #[inline]
    fn tallies(&self) -> impl ExactSizeIterator<Item = u64> + use<'a> {
        let Place { rows: &Rows { run, level, .. }, parent } = self.place;
        let first = run.trie.levels[level].row(parent).start;
        // The level of unigrams also lists the ids that were never seen.
        let index =
            move |(at, &id): (usize, &Id)| if level == 0 { id as usize } else { first + at };
        self.successors.iter().enumerate().map(move |entry| run.tallies[level].get(index(entry)))
    }
}

impl std::fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Row")
            .field("context", &self.context())
            .field("successors", &self.successors)
            .field("counts", &self.counts)
            .field("lower", &self.lower)
            .finish_non_exhaustive()
    }
}
