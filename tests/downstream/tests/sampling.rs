//! A model that is written downstream can have the fast sampler.

use std::cell::Cell;

use tallygram::*;

/// Repeats the last token half the time, and otherwise draws any outcome.
struct Stutter {
    vocabulary: Vocabulary<u32>,
    /// What its rows claim of the last token's probability.
    claimed: f64,
    steps: Cell<usize>,
}

impl Stutter {
    fn new(tokens: u32, claimed: f64) -> Result<Self> {
        Ok(Self { vocabulary: Vocabulary::closed(0..tokens)?, claimed, steps: Cell::new(0) })
    }

    fn uniform(&self) -> f64 {
        1.0 / self.vocabulary.outcomes().len() as f64
    }
}

impl LanguageModel<u32, f64> for Stutter {
    type State = Id;

    fn vocabulary(&self) -> &Vocabulary<u32> {
        &self.vocabulary
    }

    fn start(&self) -> Id {
        EOS
    }

    fn step(&self, &last: &Id, id: Id) -> (Score<f64>, Id) {
        self.steps.set(self.steps.get() + 1);
        if !self.vocabulary.outcomes().contains(&id) {
            return (Score::new(f64::NEG_INFINITY, 0), last);
        }
        (Score::new((0.5 * f64::from(id == last) + 0.5 * self.uniform()).ln(), 1), id)
    }

    fn backoff_rows(&self, &last: &Id) -> Option<Box<dyn BackoffRows<f64> + '_>> {
        Some(Box::new(Rows { model: self, last }))
    }
}

struct Rows<'a> {
    model: &'a Stutter,
    last: Id,
}

impl BackoffRows<f64> for Rows<'_> {
    fn levels(&self) -> usize {
        2
    }

    fn list(&self, level: usize, entries: &mut Vec<Prediction<f64>>) {
        let ids = [self.model.vocabulary.outcomes(), self.last..self.last + 1][level].clone();
        entries.extend(ids.filter_map(|id| Some(Prediction { id, ln_prob: self.get(level, id)? })));
    }

    fn get(&self, level: usize, id: Id) -> Option<f64> {
        match level {
            0 => Some(self.model.uniform().ln()),
            _ => (id == self.last).then(|| (self.model.claimed + 0.5 * self.model.uniform()).ln()),
        }
    }

    fn ln_backoff(&self, _level: usize) -> f64 {
        0.5f64.ln()
    }

    fn key(&self, level: usize) -> Option<u64> {
        (level == 0).then_some(0)
    }
}

#[test]
fn it_is_sampled_without_a_single_step() -> Result<()> {
    let model = Stutter::new(50_000, 0.5)?;
    let mut sampler = Sampler::new(&model, 1).top_p(0.9)?;
    let repeats = (0..10_000).filter(|_| sampler.next(&7).unwrap() == 7).count();
    assert!((repeats as f64 / 10_000.0 - 0.5 / 0.9).abs() < 0.02);
    assert_eq!(model.steps.get(), 0);
    Ok(())
}

#[test]
fn the_laws_catch_rows_that_differ_from_the_steps() -> Result<()> {
    laws::check_model(&Stutter::new(4, 0.5)?, &[BOS, 2, 3, EOS])?;
    let result = laws::check_model(&Stutter::new(4, 0.4)?, &[BOS, 2, 3, EOS]);
    assert!(matches!(result, Err(Error::Law { law: "rows equal steps", .. })));
    Ok(())
}
