//! A model whose precision is known only when its file is opened.

use castaway::cast;

use super::backoff::Model;
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::token::Token;

/// A [`Model`] in the precision of its file, for programs that take any. ARPA is read as `f32`.
#[derive(Debug)]
pub enum AnyModel<T: Token + ?Sized = str> {
    /// With `f32` weights.
    Single(Model<T, f32>),
    /// With `f64` weights.
    Double(Model<T, f64>),
}

impl<T: Token + ?Sized> AnyModel<T> {
    /// Bits in each weight: 32 or 64.
    pub fn precision(&self) -> usize {
        if matches!(self, Self::Single(_)) { 32 } else { 64 }
    }

    /// The model in precision `F`, converted in memory if it has the other.
    ///
    /// # Errors
    /// If it must be converted and its file is damaged.
    pub fn into_precision<F: Float>(self) -> Result<Model<T, F>> {
        fn convert<T: Token + ?Sized, F: Float>(
            model: Model<T, impl Float>,
        ) -> Result<Model<T, F>> {
            cast!(model, Model<T, F>).or_else(|other| other.to_estimate()?.into_model())
        }
        match self {
            Self::Single(model) => convert(model),
            Self::Double(model) => convert(model),
        }
    }
}

impl<T: Token + ?Sized> Clone for AnyModel<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Single(model) => Self::Single(model.clone()),
            Self::Double(model) => Self::Double(model.clone()),
        }
    }
}
