use crate::smooth::{Order, Ranking, Rule, Smoother, Unseen};
use crate::{Float, Result, Token};

/// Maximum likelihood: P(w | h) = c(h w) / c(h), with no smoothing.
///
/// An unseen successor has probability zero, and an unseen context has no distribution.
///
/// ```
/// # use tallygram::{Counter, LanguageModel, Mle, Model, SparseCounter};
/// let mut counter = SparseCounter::<str>::new(1)?;
/// counter.add_text("rain rain sun")?;
/// let model: Model<str, f64> = counter.finish()?.estimate(&Mle)?;
/// // Two of the four tokens, with EOS.
/// let expected = 2.0 / 4.0;
/// assert!((model.prob([""; 0], "rain").unwrap() - expected).abs() < 1e-12);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Mle;

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for Mle {
    fn name(&self) -> String {
        "mle".into()
    }

    fn rule(&self, _: &Order<'_, T>) -> Result<Rule<'_, F>> {
        Ok(Rule::interpolated(|_, _| F::zero()))
    }

    fn unseen(&self) -> Unseen {
        Unseen::Undefined
    }

    fn takes_fractions(&self) -> bool {
        true
    }

    fn ranking(&self) -> Ranking {
        Ranking::ByCount { from: 0 }
    }
}
