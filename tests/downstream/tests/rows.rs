//! What a smoother can learn of a row and of an order.

use std::sync::Mutex;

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
                context: row.context(),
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
