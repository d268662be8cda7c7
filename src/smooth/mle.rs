use crate::smooth::{Order, Rule, Smoother, Unseen};
use crate::{Float, Result, Token};

/// Maximum likelihood: P(w | h) = c(h w) / c(h), with no smoothing.
///
/// An unseen successor has probability zero, and an unseen context has no distribution.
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
}
