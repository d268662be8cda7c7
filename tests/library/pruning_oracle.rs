//! Entropy pruning beside a version that enumerates every history and every word.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tallygram::*;

use crate::support::*;

const ORDER: usize = 3;

/// Pruning finds frequencies in five rounds, which leaves a loss off by several per cent. With as
/// many rounds as the oracle takes, the two agree to six digits.
const SLACK: f64 = 1.1;

type Exact = Model<str, f64>;

/// A probability for each of some n-grams.
type Table = BTreeMap<Vec<Id>, f64>;

/// Lines of five letters, each of which depends on the two before it.
fn corpus(seed: u64) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut text = String::new();
    for _ in 0..40 {
        let mut letters = vec![0, 0];
        for _ in 0..1 + rng.next_u32() % 9 {
            let usual = letters[letters.len() - 1] + 2 * letters[letters.len() - 2];
            letters.push((usual + rng.next_u32().trailing_zeros()) % 5);
        }
        text.extend(
            letters[2..].iter().map(|&letter| ["a ", "b ", "c ", "d ", "e "][letter as usize]),
        );
        text.push('\n');
    }
    text
}

/// The n-grams that `model` lists.
fn listed(model: &Exact) -> BTreeSet<Vec<Id>> {
    let ids = |words: &str| words.split(' ').map(|word| model.vocabulary().word_id(word)).collect();
    arpa_text(model).lines().filter_map(|line| line.split('\t').nth(1)).map(ids).collect()
}

fn prob(model: &Exact, history: &[Id], word: Id) -> f64 {
    model.step(&model.state_after(history), word).0.prob().unwrap()
}

/// How often each history comes in the text that `model` generates, line after line.
fn histories(model: &Exact) -> Table {
    let mut shares = Table::from([(vec![BOS], 1.0)]);
    for _ in 0..300 {
        let mut next = Table::new();
        for (history, share) in &shares {
            for word in model.vocabulary().outcomes() {
                let longer =
                    [&history[history.len().saturating_sub(ORDER - 2)..], &[word]].concat();
                let after = if word == EOS { vec![BOS] } else { longer };
                *next.entry(after).or_default() += share * prob(model, history, word);
            }
        }
        shares = next;
    }
    shares
}

/// P(`word` | `context`) in the back-off model that lists `table` and sums to one.
fn backed_off(table: &Table, outcomes: &[Id], context: &[Id], word: Id) -> f64 {
    let own = |word| table.get(&[context, &[word]].concat()).copied();
    own(word).unwrap_or_else(|| {
        let lower = |word| backed_off(table, outcomes, &context[1..], word);
        let left = 1.0 - outcomes.iter().filter_map(|&word| own(word)).sum::<f64>();
        let unlisted = outcomes.iter().filter(|&&word| own(word).is_none());
        left * lower(word) / unlisted.map(|&word| lower(word)).sum::<f64>()
    })
}

struct Oracle {
    model: Exact,
    outcomes: Vec<Id>,
    histories: Table,
}

impl Oracle {
    fn all() -> impl Iterator<Item = Self> {
        [Method::KneserNey, Method::WittenBell].into_iter().flat_map(|method| {
            (0..3).map(move |seed| {
                let model: Exact = method.model(&count(&corpus(seed), ORDER));
                let outcomes = model.vocabulary().outcomes().collect();
                Self { outcomes, histories: histories(&model), model }
            })
        })
    }

    /// The sum of `value` over the histories that end in `context`, each by its share.
    fn sum_after(&self, context: &[Id], value: impl Fn(&[Id]) -> f64) -> f64 {
        let matching = self.histories.iter().filter(|(history, _)| history.ends_with(context));
        matching.map(|(history, share)| share * value(history)).sum()
    }

    /// `ngrams`, each with `value` of its context and word.
    fn table(ngrams: BTreeSet<Vec<Id>>, value: impl Fn(&[Id], Id) -> f64) -> Table {
        let entry = |ngram: Vec<Id>| {
            let (&word, context) = ngram.split_last().unwrap();
            (ngram.clone(), value(context, word))
        };
        ngrams.into_iter().filter(|ngram| ngram != &[BOS]).map(entry).collect()
    }

    /// What removing each n-gram costs, or removing a longer one that needs it.
    fn losses(&self) -> Table {
        let whole = Self::table(listed(&self.model), |context, word| {
            let joint = self.sum_after(context, |history| prob(&self.model, history, word));
            joint / self.sum_after(context, |_| 1.0)
        });
        let own_loss = |ngram: &Vec<Id>| {
            let mut without = whole.clone();
            without.remove(ngram);
            let context = &ngram[..ngram.len() - 1];
            let term = |&word: &Id| {
                let before = backed_off(&whole, &self.outcomes, context, word);
                before * (before / backed_off(&without, &self.outcomes, context, word)).ln()
            };
            self.sum_after(context, |_| 1.0) * self.outcomes.iter().map(term).sum::<f64>()
        };
        let removable = || whole.keys().filter(|ngram| ngram.len() > 1);
        let loss = |ngram: &Vec<Id>| {
            let needing =
                removable().filter(|other| other.starts_with(ngram) || other.ends_with(ngram));
            (ngram.clone(), needing.map(own_loss).fold(0.0, f64::max))
        };
        removable().map(loss).collect()
    }

    /// The relative entropy for each token of the back-off model that lists `table`.
    fn divergence(&self, table: &Table) -> f64 {
        self.sum_after(&[], |history| {
            let term = |&word: &Id| {
                let whole = prob(&self.model, history, word);
                whole * (whole / backed_off(table, &self.outcomes, history, word)).ln()
            };
            self.outcomes.iter().map(term).sum()
        })
    }

    fn pruned(&self, target: Prune) -> Exact {
        self.model.prune(target).unwrap().into_model().unwrap()
    }
}

#[test]
fn the_ngrams_that_stay_are_those_whose_loss_would_cost_most() {
    for oracle in Oracle::all() {
        let losses = oracle.losses();
        for threshold in [1e-3, 3e-3, 1e-2] {
            let kept = listed(&oracle.pruned(Prune::Threshold(threshold)));
            assert!(losses.keys().any(|ngram| !kept.contains(ngram)));
            for (ngram, &loss) in &losses {
                let ratio = loss / f64::ln_1p(threshold);
                let margin = if kept.contains(ngram) { ratio } else { 1.0 / ratio };
                assert!(margin * SLACK >= 1.0, "{ngram:?} loses {loss} at {threshold}");
            }
        }
        for keep in [15, 30, 60] {
            let kept = &listed(&oracle.pruned(Prune::Keep(keep)));
            let of = |stays| losses.iter().filter(move |(ngram, _)| kept.contains(*ngram) == stays);
            let least_kept = of(true).map(|(_, &loss)| loss).fold(f64::INFINITY, f64::min);
            let most_dropped = of(false).map(|(_, &loss)| loss).fold(0.0, f64::max);
            assert!(least_kept * SLACK >= most_dropped, "{keep}: {least_kept} < {most_dropped}");
        }
    }
}

#[test]
fn refitting_beats_the_old_probabilities_and_any_small_change() {
    for oracle in Oracle::all() {
        let pruned = oracle.pruned(Prune::Keep(30));
        let old =
            Oracle::table(listed(&pruned), |context, word| prob(&oracle.model, context, word));
        let new = Oracle::table(listed(&pruned), |context, word| prob(&pruned, context, word));
        let divergence = oracle.divergence(&new);
        assert!(divergence < oracle.divergence(&old));
        for ngram in new.keys().filter(|ngram| ngram.len() > 1) {
            for factor in [0.95, 1.05] {
                let mut changed = new.clone();
                changed.insert(ngram.clone(), new[ngram] * factor);
                // A row that now sums to more than one has no divergence, and is no better.
                let is_better = oracle.divergence(&changed) * 1.01 < divergence;
                assert!(!is_better, "{ngram:?} times {factor}");
            }
        }
    }
}
