use crate::smooth::{Order, Rule, Smoother};
use crate::{Float, Result, Token};

/// Witten-Bell: P(w | h) = (c(h w) + t(h)·P(w | h′)) / (c(h) + t(h)), where t(h) is the number of
/// distinct successors of h, and h′ is h without its first token.
#[derive(Clone, Copy, Debug, Default)]
pub struct WittenBell;

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for WittenBell {
    fn name(&self) -> String {
        "witten-bell".into()
    }

    fn rule(&self, _: &Order<'_, T>) -> Result<Rule<'_, F>> {
        Ok(Rule::interpolated(|row, _| F::of_count(row.successors.len() as u64)))
    }
}
