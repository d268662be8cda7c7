//! A pointer to a smoother is a smoother.

use std::rc::Rc;
use std::sync::Arc;

use super::{CountKind, Order, Ranking, Rule, Smoother, Unseen};
use crate::{Float, Result, Token};

macro_rules! smoother_behind {
    ($($pointer:ty),+) => {$(
        impl<T: Token + ?Sized, F: Float, S: Smoother<T, F> + ?Sized> Smoother<T, F> for $pointer {
            fn name(&self) -> String {
                (**self).name()
            }

            fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
                (**self).rule(order)
            }

            fn notice(&self) -> Option<String> {
                (**self).notice()
            }

            fn counts(&self) -> CountKind {
                (**self).counts()
            }

            fn unseen(&self) -> Unseen {
                (**self).unseen()
            }

            fn takes_fractions(&self) -> bool {
                (**self).takes_fractions()
            }

            fn ranking(&self) -> Ranking {
                (**self).ranking()
            }
        }
    )+};
}

smoother_behind!(&S, Box<S>, Rc<S>, Arc<S>);
