//! Every smoother gives what its formula gives, on random small corpora.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use tallygram::*;

use crate::common::Dice;
use crate::support::Method;
use crate::textbook::{Symbol, Textbook};

#[derive(Debug)]
struct Trial {
    documents: Vec<Vec<u8>>,
    order: usize,
    closed: bool,
}

impl Trial {
    /// Short documents over 2 to 6 letters. Some are empty.
    fn short(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let letters = 2 + dice.below(5);
        let lines = 1 + dice.below(25);
        let mut documents = vec![vec![0]];
        for _ in 0..lines {
            let len = dice.below(9);
            documents
                .push((0..len).map(|_| dice.below(letters).min(dice.below(7)) as u8).collect());
        }
        Self { documents, order: 1 + dice.below(5), closed: dice.below(3) == 0 }
    }

    /// Variants of one long document, so that long n-grams repeat and branch.
    fn long(order: usize) -> Self {
        let mut dice = Dice::new(order as u64);
        let theme: Vec<u8> = (0..order + 8).map(|_| dice.below(3) as u8).collect();
        let vary = |_| {
            let mut document = theme[dice.below(3)..].to_vec();
            let at = dice.below(document.len());
            document[at] = dice.below(3) as u8;
            document
        };
        Self { documents: (0..4).map(vary).collect(), order, closed: false }
    }

    fn marked(&self) -> Vec<Vec<Symbol>> {
        let mark = |document: &Vec<u8>| {
            let letters = document.iter().map(|&letter| Symbol::Letter(letter));
            [Symbol::Start].into_iter().chain(letters).chain([Symbol::End]).collect()
        };
        self.documents.iter().map(mark).collect()
    }

    /// Seen prefixes, the same as fragments, and the same with one token changed.
    fn contexts(&self, outcomes: &[Symbol]) -> BTreeSet<Vec<Symbol>> {
        let mut dice = Dice::new(0);
        let mut contexts = BTreeSet::new();
        for document in self.marked().iter().take(5) {
            for len in 1..document.len() {
                let mut changed = document[..len].to_vec();
                changed[dice.below(len)] = outcomes[1 + dice.below(outcomes.len() - 1)];
                contexts.extend([document[..len].to_vec(), document[1..len].to_vec(), changed]);
            }
        }
        contexts
    }

    fn check<T: Token + ?Sized, F: Float>(&self, method: Method, token: fn(u8) -> T::Owned) {
        let letters = BTreeSet::from_iter(self.documents.concat());
        let mut counter = match self.closed {
            true => Vocabulary::<T>::closed(letters.iter().copied().map(token))
                .and_then(|vocabulary| SparseCounter::with_vocabulary(self.order, vocabulary)),
            false => SparseCounter::new(self.order),
        }
        .unwrap();
        for document in &self.documents {
            counter.add(document.iter().copied().map(token)).unwrap();
        }
        let model: Model<T, F> = method.model(&counter.finish().unwrap());
        let id = |symbol: &Symbol| match *symbol {
            Symbol::Start => BOS,
            Symbol::End => EOS,
            Symbol::Unknown => model.vocabulary().unk(),
            Symbol::Letter(letter) => model.vocabulary().id(token(letter).borrow()),
        };

        let mut outcomes = vec![Symbol::End];
        outcomes.extend(letters.into_iter().map(Symbol::Letter));
        outcomes.extend((!self.closed).then_some(Symbol::Unknown));
        let book = Textbook::new(method, self.order, self.marked(), outcomes.clone());
        for context in self.contexts(&outcomes) {
            let state = model.state_after(&Vec::from_iter(context.iter().map(id)));
            let expected = book.row(&context);
            for (at, outcome) in outcomes.iter().enumerate() {
                let found = model.step(&state, id(outcome)).0.prob().map(F::as_f64);
                let expected = expected.as_ref().map(|row| row[at]);
                let agree = found.zip(expected).map_or(found == expected, |(found, expected)| {
                    (found - expected).abs() <= 10.0 * laws::tolerance::<F>() * expected
                });
                assert!(
                    agree,
                    "{method:?}: {outcome:?} after {context:?} has {found:?}, not {expected:?}, \
                     in {self:?}"
                );
            }
        }
    }
}

fn check_many(method: Method) {
    for trial in (0..150).map(Trial::short) {
        trial.check::<u8, f64>(method, |letter| letter);
        trial.check::<u8, f32>(method, |letter| letter);
    }
}

#[test]
fn mle_follows_its_formula() {
    check_many(Method::Mle);
}

#[test]
fn add_alpha_follows_its_formula() {
    check_many(Method::AddAlpha);
}

#[test]
fn jelinek_mercer_follows_its_formula() {
    check_many(Method::Interpolated);
}

#[test]
fn witten_bell_follows_its_formula() {
    check_many(Method::WittenBell);
}

#[test]
fn absolute_discounting_follows_its_formula() {
    check_many(Method::AbsoluteDiscount);
}

#[test]
fn kneser_ney_follows_its_formula() {
    check_many(Method::KneserNey);
}

#[test]
fn katz_follows_its_formula() {
    check_many(Method::Katz);
}

#[test]
fn high_orders_follow_the_formulas() {
    for trial in [7, 8, 9, 10, 17, 32, MAX_ORDER].map(Trial::long) {
        Method::ALL.into_iter().for_each(|method| trial.check::<u8, f64>(method, |letter| letter));
    }
}

#[test]
fn every_token_type_follows_the_formulas() {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    enum Move {
        Rest,
        Walk(u8),
    }
    fn word_of(letter: u8) -> String {
        ["a", "", "two words", "é", "a\0", "a word that is rather long"][usize::from(letter)].into()
    }
    for trial in (200..206).map(Trial::short) {
        for method in Method::ALL {
            trial.check::<str, f32>(method, word_of);
            trial.check::<String, f32>(method, word_of);
            trial.check::<char, f32>(method, |letter| {
                ['\0', ' ', 'é', '猫', '🚂', '<'][letter as usize]
            });
            trial.check::<u8, f32>(method, |letter| letter.wrapping_sub(3));
            trial.check::<u32, f32>(method, |letter| u32::from(letter).wrapping_sub(3));
            trial.check::<Move, f32>(method, |n| if n == 0 { Move::Rest } else { Move::Walk(n) });
        }
    }
}
