use std::borrow::Cow;

use tallygram::Spell;

/// The derives make it a token. [`Spell`] is needed only for files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weather {
    Sun,
    Rain,
    Fog,
}

impl Spell for Weather {
    const NAME: &'static str = "weather";

    fn spell(&self) -> Cow<'_, str> {
        format!("{self:?}").into()
    }

    fn parse(spelling: &str) -> Option<Self> {
        [Self::Sun, Self::Rain, Self::Fog].into_iter().find(|token| token.spell() == spelling)
    }
}
