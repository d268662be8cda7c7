//! A smoother that is not built in, checked and then measured beside Kneser-Ney.
//! `docs/smoothers.md` explains the trait.

use tallygram::smooth::{CountKind, Order, Rule};
use tallygram::{Counter, Input, KneserNey, Metrics, Result, Smoother, SparseCounter, Split, laws};

/// Power-law discounting: a count c gives up d·c^d, so that larger counts give up more.
struct PowerLaw(f32);

impl Smoother for PowerLaw {
    fn name(&self) -> String {
        format!("power-law (d {})", self.0)
    }

    fn rule(&self, _: &Order<'_, str>) -> Result<Rule<'_, f32>> {
        Ok(Rule::interpolated(|_row, counts: &mut [f32]| {
            let mut reserved = 0.0;
            for count in counts {
                let discount = self.0 * count.powf(self.0);
                *count -= discount;
                reserved += discount;
            }
            reserved
        }))
    }

    fn counts(&self) -> CountKind {
        CountKind::Continuation
    }
}

fn main() -> Result<()> {
    laws::check_smoother(&PowerLaw(0.7), &[vec!["a", "b", "a", "b"], vec!["b", "b"]], 3)?;

    let parts = Split::new().apply(include_str!("sample.txt").lines())?;
    let mut counter = SparseCounter::new(3)?;
    counter.add_text(&parts.train.join("\n"))?;
    let counts = counter.finish()?;
    for smoother in [&PowerLaw(0.5) as &dyn Smoother, &PowerLaw(0.7), &KneserNey::new()] {
        let model = counts.estimate(smoother)?;
        let metrics = Metrics::of_text(&model, Input::from_text(parts.test.join("\n")))?;
        println!("{:20}{:.1}", model.method(), metrics.perplexity().unwrap_or(f64::NAN));
    }
    Ok(())
}
