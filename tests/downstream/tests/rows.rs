//! What a smoother can learn of a row and of an order.

use std::sync::Mutex;

use downstream::SimpleGoodTuring;
use tallygram::smooth::{CountKind, Order, Rule};
use tallygram::*;

/// What a row showed.
struct Seen {
    context: Vec<Id>,
    successors: Vec<Id>,
    counts: Vec<u64>,
    raw_counts: Vec<u64>,
    lower: Vec<f64>,
}

/// Keeps every count, reserves 1, and takes notes.
#[derive(Default)]
struct Witness(Mutex<Vec<Seen>>);

impl Smoother<str, f64> for Witness {
    fn name(&self) -> String {
        "witness".into()
    }

    fn rule(&self, _: &Order<'_, str>) -> Result<Rule<'_, f64>> {
        Ok(Rule::interpolated(|row, _| {
            self.0.lock().unwrap().push(Seen {
                context: row.context().to_vec(),
                successors: row.successors.to_vec(),
                counts: row.counts.to_vec(),
                raw_counts: row.raw_counts().collect(),
                lower: row.lower.to_vec(),
            });
            1.0
        }))
    }

    fn counts(&self) -> CountKind {
        CountKind::Continuation
    }
}

#[test]
fn a_row_gives_its_context_its_raw_counts_and_the_lower_order() -> Result<()> {
    let mut counter = SparseCounter::new(3)?;
    counter.add_text("in hong kong\nin hong kong\nto hong kong\nred wine\nwhite wine")?;
    let counts = counter.finish()?;
    let witness = Witness::default();
    let model = counts.estimate(&witness)?;

    let rows = witness.0.into_inner().unwrap();
    assert_eq!(rows.iter().map(|row| row.counts.len()).sum::<usize>(), 8 + 11 + 9);
    for row in &rows {
        for (at, &id) in row.successors.iter().enumerate() {
            assert_eq!(row.raw_counts[at], counts.count(&[&row.context[..], &[id]].concat()));
            let lower = match row.context.get(1..) {
                Some(shorter) => model.step(&model.state_after(shorter), id).0.prob().unwrap(),
                None => 1.0 / 9.0,
            };
            assert!((row.lower[at] - lower).abs() < 1e-12);
        }
    }
    // "hong kong" occurs three times, after two different words.
    let hong = rows.iter().find(|row| row.context == [counts.vocabulary().id("hong")]).unwrap();
    assert_eq!((&hong.counts[..], &hong.raw_counts[..]), (&[2][..], &[3][..]));
    Ok(())
}

/// One document in which 2¹² / r² tokens occur r times, for each r up to 16, one more token 70
/// times and one 71 times, and a last one 1000 times. Each token is its count and a number.
fn zipf() -> Result<Counts<(u64, u64)>> {
    let frequent = [(70, 1), (71, 1), (1000, 1)];
    let counts_of_counts = (1..=16).map(|r| (r, 4096 / (r * r))).chain(frequent);
    let tokens = counts_of_counts.flat_map(|(r, tokens)| (0..tokens).map(move |at| (r, at)));
    let mut counter = SparseCounter::new(1)?;
    counter.add(tokens.flat_map(|token| std::iter::repeat_n(token, token.0 as usize)))?;
    counter.finish()
}

#[test]
fn an_order_knows_how_many_ngrams_have_any_count() -> Result<()> {
    struct Asks;
    impl Smoother<(u64, u64)> for Asks {
        fn name(&self) -> String {
            "asks".into()
        }

        fn rule(&self, order: &Order<'_, (u64, u64)>) -> Result<Rule<'_, f32>> {
            // EOS occurs once too.
            let answers = [0, 1, 16, 17, 70, 71, 1000, u64::MAX].map(|r| order.with_count(r));
            assert_eq!(answers, [0, 4097, 16, 0, 1, 1, 1, 0]);
            assert_eq!(order.counts_of_counts()[15..], [(16, 16), (70, 1), (71, 1), (1000, 1)]);
            Ok(Rule::interpolated(|_, _| 1.0))
        }
    }
    zipf()?.estimate(&Asks).map(drop)
}

#[test]
fn simple_good_turing_follows_turing_and_then_the_line() -> Result<()> {
    let counts = zipf()?;
    let model: Model<_, f64> = counts.estimate(&SimpleGoodTuring)?;
    assert!(model.notices().is_empty());
    // What a token keeps is what it has beyond an unseen one.
    let prob = |token| model.prob([(0, 0); 0], token).unwrap();
    let kept = |r| (prob((r, 0)) - prob((0, 0))) * counts.transitions() as f64;

    // On a line of slope b, r* = r·(1 + 1/r)^(b + 1), so one count tells what another keeps.
    let exponent = (kept(70) / 70.0).ln() / (71.0f64 / 70.0).ln();
    assert!((-1.6..-1.0).contains(&exponent), "{exponent}");
    assert!((kept(1000) - 1000.0 * 1.001f64.powf(exponent)).abs() < 1e-6);
    assert!((kept(1) - 2.0 * 1024.0 / 4097.0).abs() < 1e-9);
    laws::sums_to_one(&model, &[])
}
