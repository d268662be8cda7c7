//! What the fit needs of held-out text: for each token, the rows of its contexts.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::formula::{Summary, rarities};
use crate::smooth::{CountKind, Order, Row, Rule};
use crate::{BOS, Counts, Id, KneserNey, Result, Shares, Smoother, Token};

/// The row of a context that the counts have seen, and the held-out text has too.
pub(super) struct HeldRow {
    pub(super) summary: Summary,
    pub(super) cut_off: f32,
}

/// One held-out token in one such row.
pub(super) struct Case {
    /// The token's number in [`Cases::unigrams`].
    token: u32,
    /// The row's number in [`Cases::rows`], where shorter contexts come first.
    row: u32,
    /// Its count, raw count and lower probability in the row. The count is zero if it is not there.
    pub(super) count: u32,
    pub(super) raw_count: u32,
    pub(super) lower: f32,
}

/// Held-out tokens, in the order of their text.
#[derive(Default)]
pub(super) struct Cases {
    /// Each token's probability among Kneser-Ney's unigrams.
    unigrams: Vec<f32>,
    /// Those of its document.
    pub(super) shares: Vec<Shares>,
    /// Whether the counts have seen it at all.
    pub(super) is_seen: Vec<bool>,
    /// Where its cases end in `cases`.
    ends: Vec<u32>,
    cases: Vec<Case>,
    rows: Vec<HeldRow>,
    /// Kneser-Ney's at each order from 2, in the first counts that were added.
    pub(super) discounts: Vec<[f32; 3]>,
}

impl Cases {
    pub(super) fn tokens(&self) -> usize {
        self.unigrams.len()
    }

    /// A token's unigram probability, and its rows and cases from the shortest context on.
    #[inline]
    pub(super) fn token(&self, token: usize) -> (f32, impl Iterator<Item = (&HeldRow, &Case)>) {
        let start = token.checked_sub(1).map_or(0, |before| self.ends[before]);
        let cases = self.cases[start as usize..self.ends[token] as usize].iter();
        (self.unigrams[token], cases.map(|case| (&self.rows[case.row as usize], case)))
    }

    /// Adds `held_out`, as a Kneser-Ney model of `counts` sees it, with the `shares` of its documents.
    pub(super) fn add<T: Token + ?Sized>(
        &mut self,
        counts: &Counts<T>,
        order: usize,
        held_out: &[Id],
        mut shares: impl Iterator<Item = Shares>,
    ) -> Result<()> {
        let mut positions = Vec::new();
        let mut document = Shares::SINGLE;
        for (at, &id) in held_out.iter().enumerate() {
            if id == BOS {
                document = shares.next().unwrap_or(Shares::SINGLE);
            } else if counts.vocabulary().outcomes().contains(&id) {
                positions.push(at);
                self.shares.push(document);
                self.is_seen.push(counts.count(&[id]) > 0);
            }
        }
        let earlier_cases = self.cases.len();
        let earlier_tokens = self.tokens();
        self.cases.reserve_exact(positions.len() * (order - 1));
        self.unigrams.resize(earlier_tokens + positions.len(), 0.0);

        let kneser_ney = KneserNey::new();
        let witness =
            Witness { kneser_ney, held_out, positions, earlier_tokens, found: Mutex::new(self) };
        counts.estimator().order(order).run(&witness)?;

        let new = &mut self.cases[earlier_cases..];
        new.sort_unstable_by_key(|case| (case.token, case.row));
        let mut end = earlier_cases;
        for token in earlier_tokens..self.tokens() {
            end += self.cases[end..].iter().take_while(|case| case.token as usize == token).count();
            self.ends.push(end as u32);
        }
        Ok(())
    }
}

/// Smooths as Kneser-Ney does, and notes each row that a held-out token needs.
struct Witness<'a> {
    kneser_ney: KneserNey,
    held_out: &'a [Id],
    /// Where each token is in `held_out`.
    positions: Vec<usize>,
    earlier_tokens: usize,
    found: Mutex<&'a mut Cases>,
}

fn fingerprint(context: &[Id]) -> u32 {
    FixedState::default().hash_one(context) as u32
}

impl Witness<'_> {
    /// The `len` ids before a token, if its document has so many.
    fn context(&self, token: u32, len: usize) -> Option<&[Id]> {
        let end = self.positions[token as usize];
        Some(&self.held_out[end.checked_sub(len)?..end])
            .filter(|context| !context[1..].contains(&BOS))
    }

    /// The token's place among the successors of `row`, if it has one.
    fn place(&self, token: usize, row: &Row<'_>) -> Option<usize> {
        row.successors.binary_search(&self.held_out[self.positions[token]]).ok()
    }

    fn note_unigrams(&self, row: &Row<'_>, kept: &[f32], reserved: f32) {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        for (token, unigram) in found.unigrams[self.earlier_tokens..].iter_mut().enumerate() {
            let kept = self.place(token, row).map_or(0.0, |at| kept[at]);
            *unigram = (kept + reserved * row.lower[0] as f32) / row.total as f32;
        }
    }

    fn note(&self, row: &Row<'_>, tokens: &[u32], rarities: &[f32]) {
        let held = HeldRow { summary: Summary::of(row, rarities), cut_off: row.cut_off() as f32 };
        let raw_counts = Vec::from_iter(row.raw_counts());
        let narrow = |count: u64| count.try_into().unwrap_or(u32::MAX);
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let number = found.rows.len() as u32;
        found.rows.push(held);
        let case = |&token: &u32| {
            let place = self.place(token as usize, row);
            Case {
                token: self.earlier_tokens as u32 + token,
                row: number,
                count: place.map_or(0, |at| narrow(row.counts[at])),
                raw_count: place.map_or(0, |at| narrow(raw_counts[at])),
                lower: place.map_or(0.0, |at| row.lower[at] as f32),
            }
        };
        found.cases.extend(tokens.iter().map(case));
    }
}

impl<T: Token + ?Sized> Smoother<T> for Witness<'_> {
    fn name(&self) -> String {
        "fitted".into()
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, f32>> {
        let rule: Rule<'_, f32> = self.kneser_ney.rule(order)?;
        let len = order.n() - 1;
        if len == 0 {
            return Ok(Rule::interpolated(move |row, kept| {
                let reserved = rule.apply(row, kept);
                self.note_unigrams(row, kept, reserved);
                reserved
            }));
        }
        let discounts = &mut self.found.lock().unwrap_or_else(PoisonError::into_inner).discounts;
        if discounts.len() < len {
            discounts.push(self.kneser_ney.discounts(order).map(|discount| discount as f32));
        }
        let rarities = rarities(order);
        let context = move |token: &u32| self.context(*token, len);
        let mut tokens = Vec::from_iter(
            (0..self.positions.len() as u32).filter(|token| context(token).is_some()),
        );
        tokens.sort_unstable_by_key(context);
        // Most rows are not wanted, which this small set tells at once.
        let wanted = HashSet::from_iter(tokens.iter().filter_map(context).map(fingerprint));
        Ok(Rule::interpolated(move |row, kept| {
            if wanted.contains(&fingerprint(row.context())) {
                let later =
                    &tokens[tokens.partition_point(|token| context(token) < Some(row.context()))..];
                let count =
                    later.iter().take_while(|token| context(token) == Some(row.context())).count();
                self.note(row, &later[..count], &rarities);
            }
            rule.apply(row, kept)
        }))
    }

    fn counts(&self) -> CountKind {
        CountKind::Continuation
    }
}
