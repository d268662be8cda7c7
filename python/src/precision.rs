//! One Python class for models of both precisions.

use std::cell::RefCell;
use std::thread::LocalKey;

use tallygram::{AnyModel, Float, Model, Scorer};

/// Evaluates `$body` with the model inside an [`AnyModel`].
macro_rules! with_model {
    ($any:expr, |$model:ident| $body:expr) => {
        match $any {
            tallygram::AnyModel::Single($model) => $body,
            tallygram::AnyModel::Double($model) => $body,
        }
    };
}
pub(crate) use with_model;

pub(crate) trait Precision: Float {
    /// This thread's scorer, whose buffers are reused from call to call.
    const SCORER: &'static LocalKey<RefCell<Scorer<Self>>>;

    fn erase(model: Model<str, Self>) -> AnyModel;
}

macro_rules! precision {
    ($float:ty, $variant:ident) => {
        impl Precision for $float {
            const SCORER: &'static LocalKey<RefCell<Scorer<Self>>> = {
                thread_local!(static SCORER: RefCell<Scorer<$float>> = RefCell::default());
                &SCORER
            };

            fn erase(model: Model<str, Self>) -> AnyModel {
                AnyModel::$variant(model)
            }
        }
    };
}

precision!(f32, Single);
precision!(f64, Double);
