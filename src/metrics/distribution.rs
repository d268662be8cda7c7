//! Measures of whole distributions.

use ndarray::ArrayRef1;

use crate::error::{Error, Result};
use crate::float::Float;

/// The entropy of a distribution in nats: −Σ p·ln p.
pub fn entropy<F: Float>(p: &ArrayRef1<F>) -> f64 {
    p.iter().map(|p| p.as_f64()).filter(|&p| p > 0.0).fold(0.0, |sum, p| sum - p * p.ln())
}

/// The Kullback-Leibler divergence of `q` from `p` in nats: Σ p·ln(p / q). It is infinite if `q`
/// is zero where `p` is not.
///
/// # Errors
/// If the lengths differ.
pub fn kl_divergence<F: Float>(p: &ArrayRef1<F>, q: &ArrayRef1<F>) -> Result<f64> {
    if p.len() != q.len() {
        let problem =
            format!("lengths {} and {}; both must be over one vocabulary", p.len(), q.len());
        return Err(Error::parameter("distributions", problem));
    }
    let pairs = p.iter().zip(q.iter()).map(|(p, q)| (p.as_f64(), q.as_f64()));
    Ok(pairs.filter(|&(p, _)| p > 0.0).fold(0.0, |sum, (p, q)| sum + p * (p / q).ln()))
}
