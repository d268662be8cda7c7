use tallygram::smooth::{Order, Rule};
use tallygram::{Error, Float, Result, Smoother, Token};

/// P(w | h) = (c(h w) + μ·P(w | h′)) / (c(h) + μ), where h′ is h without its first token.
pub struct Dirichlet {
    pub mu: f64,
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for Dirichlet {
    fn name(&self) -> String {
        format!("dirichlet (mu {})", self.mu)
    }

    fn rule(&self, _: &Order<'_, T>) -> Result<Rule<'_, F>> {
        if !(self.mu > 0.0 && self.mu.is_finite()) {
            return Err(Error::parameter("mu", "use a finite number above 0"));
        }
        Ok(Rule::interpolated(|_row, _kept| F::of(self.mu)))
    }
}
