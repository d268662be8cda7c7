//! What can be a token.

use std::borrow::Cow;
use std::hash::Hash;

use castaway::cast;

pub use crate::engine::id::{BOS, EOS, Id};
use crate::text::tokenizer::{parse_bytes, spell_byte};

/// Anything that can be counted: `str`, `String`, `char`, `u8`, `[u8]`, `u32`, your own enum.
/// It is implemented for every type that qualifies.
pub trait Token: Eq + Hash + ToOwned<Owned: Send + Sync> + Sync + 'static {}

impl<T: Eq + Hash + ToOwned<Owned: Send + Sync> + Sync + ?Sized + 'static> Token for T {}

/// A token that can be written to a file. Implement it to save models of your own token type.
pub trait Spell: Token {
    /// The name that files record for this type.
    const NAME: &'static str;

    /// The token as text. Different tokens must have different spellings.
    fn spell(&self) -> Cow<'_, str>;

    /// The token with this spelling, if there is one.
    fn parse(spelling: &str) -> Option<Self::Owned>;
}

/// A token that a [`Tokenizer`](crate::Tokenizer) can produce: `str` or `String`.
pub trait Word: Spell + AsRef<str> + ToOwned<Owned = String> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! spell {
    ($($type:ty),+ => $name:expr, |$token:ident| $spell:expr, |$text:ident| $parse:expr) => {$(
        impl Spell for $type {
            const NAME: &'static str = $name;

            fn spell(&self) -> Cow<'_, str> {
                let $token = self;
                $spell
            }

            fn parse($text: &str) -> Option<Self::Owned> {
                $parse
            }
        }
    )+};
}

macro_rules! spell_by_display {
    ($($type:ty),+) => {$(
        spell!($type => stringify!($type), |token| token.to_string().into(), |text| text.parse().ok());
    )+};
}

spell!(str, String => "str", |token| Cow::Borrowed(token), |text| Some(text.to_owned()));
spell!(u8 => "u8", |byte| spell_byte(*byte).into(), |text| match parse_bytes(text)?[..] {
    [byte] => Some(byte),
    _ => None,
});
spell!([u8], Vec<u8> => "[u8]", |bytes| bytes.iter().copied().map(spell_byte).collect(), |text| parse_bytes(text));
spell_by_display!(char, u16, u32, u64, usize, i32, i64);

impl sealed::Sealed for str {}
impl sealed::Sealed for String {}
impl Word for str {}
impl Word for String {}

/// `token` as a string, if it is one. The casts are resolved at compile time.
#[inline]
pub(crate) fn as_word<T: Token + ?Sized>(token: &T) -> Option<&str> {
    cast!(token, &str).ok().or_else(|| cast!(token, &String).ok().map(String::as_str))
}
