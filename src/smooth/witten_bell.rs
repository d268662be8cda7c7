use crate::smooth::{Order, Ranking, Rule, Smoother};
use crate::{Float, Result, Token};

/// Witten-Bell: P(w | h) = (c(h w) + t(h)·P(w | h′)) / (c(h) + t(h)), where t(h) is the number of
/// distinct successors of h, and h′ is h without its first token.
///
/// ```
/// # use tallygram::{Counter, LanguageModel, Model, SparseCounter, WittenBell};
/// let mut counter = SparseCounter::<str>::new(1)?;
/// counter.add_text("rain rain sun")?;
/// let model: Model<str, f64> = counter.finish()?.estimate(&WittenBell)?;
/// // Four tokens with EOS, of which three differ, and four outcomes with UNK.
/// let expected = (2.0 + 3.0 / 4.0) / (4.0 + 3.0);
/// assert!((model.prob([""; 0], "rain").unwrap() - expected).abs() < 1e-12);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct WittenBell;

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for WittenBell {
    fn name(&self) -> String {
        "witten-bell".into()
    }

    fn rule(&self, _: &Order<'_, T>) -> Result<Rule<'_, F>> {
        Ok(Rule::interpolated(|row, _| F::of_count(row.successors.len() as u64)))
    }

    fn takes_fractions(&self) -> bool {
        true
    }

    fn ranking(&self) -> Ranking {
        Ranking::ByCountAndLowerOrder { from: 0 }
    }
}
