//! One Python class for models of both precisions.

use std::cell::RefCell;
use std::thread::LocalKey;

use tallygram::{Float, LanguageModel, Model, Scorer, Vocabulary};

#[derive(Clone)]
pub(crate) enum AnyModel {
    Single(Model<str, f32>),
    Double(Model<str, f64>),
}

/// Evaluates `$body` with the model inside an [`AnyModel`].
macro_rules! with_model {
    ($any:expr, |$model:ident| $body:expr) => {
        match $any {
            $crate::precision::AnyModel::Single($model) => $body,
            $crate::precision::AnyModel::Double($model) => $body,
        }
    };
}
pub(crate) use with_model;

impl AnyModel {
    #[inline]
    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        with_model!(self, |model| model.vocabulary())
    }

    pub(crate) fn bits(&self) -> usize {
        if matches!(self, Self::Single(_)) { 32 } else { 64 }
    }
}

pub(crate) trait Precision: Float {
    /// This thread's scorer, whose buffers are reused from call to call.
    const SCORER: &'static LocalKey<RefCell<Scorer<Self>>>;

    fn erase(model: Model<str, Self>) -> AnyModel;

    /// The model in this precision, converted if it has the other.
    fn convert(model: &AnyModel) -> tallygram::Result<Model<str, Self>>;
}

macro_rules! precision {
    ($float:ty, $same:ident, $other:ident) => {
        impl Precision for $float {
            const SCORER: &'static LocalKey<RefCell<Scorer<Self>>> = {
                thread_local!(static SCORER: RefCell<Scorer<$float>> = RefCell::default());
                &SCORER
            };

            fn erase(model: Model<str, Self>) -> AnyModel {
                AnyModel::$same(model)
            }

            fn convert(model: &AnyModel) -> tallygram::Result<Model<str, Self>> {
                match model {
                    AnyModel::$same(model) => Ok(model.clone()),
                    AnyModel::$other(model) => model.to_estimate()?.into_model(),
                }
            }
        }
    };
}

precision!(f32, Single, Double);
precision!(f64, Double, Single);
