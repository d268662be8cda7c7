//! What can be a token.

use std::borrow::{Borrow, Cow};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use castaway::cast;

pub use crate::engine::id::{BOS, EOS, Id};
use crate::text::tokenizer::{parse_bytes, spell_byte};

/// Anything that can be counted: `str`, `String`, `char`, `u8`, `[u8]`, `u32`, your own enum.
/// It is implemented for every type that qualifies.
pub trait Token: Eq + Hash + ToOwned<Owned: Send + Sync> + Sync + 'static {}

impl<T: Eq + Hash + ToOwned<Owned: Send + Sync> + Sync + ?Sized + 'static> Token for T {}

/// Whatever can be given where a token `T` is wanted, so that any collection is a document.
///
/// That is anything that borrows as `T`, and a reference to a string or to bytes however they are
/// held. `Via` only keeps those two groups apart, and is always inferred.
///
/// ```
/// use tallygram::Vocabulary;
///
/// let slice: &[&str] = &["rain", "sun"];
/// let strings = vec![String::from("rain"), String::from("sun")];
/// let vocabulary: Vocabulary = Vocabulary::open(slice)?;
/// assert_eq!(vocabulary.encode(&strings), vocabulary.encode("rain sun".split(' ')));
/// # Ok::<(), tallygram::Error>(())
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` cannot stand for a token of type `{T}`")]
pub trait AsToken<T: ?Sized, Via> {
    /// The token.
    fn as_token(&self) -> &T;
}

mod via {
    /// The value borrows as the token.
    #[derive(Debug)]
    pub enum Itself {}

    /// The value refers to one that does.
    #[derive(Debug)]
    pub enum Reference {}
}

impl<T: ?Sized, B: Borrow<T>> AsToken<T, via::Itself> for B {
    #[inline]
    fn as_token(&self) -> &T {
        self.borrow()
    }
}

macro_rules! as_token_by_reference {
    ($token:ty: $($holder:ty),+) => {$(
        impl AsToken<$token, via::Reference> for &$holder {
            #[inline]
            fn as_token(&self) -> &$token {
                self
            }
        }
    )+};
}

as_token_by_reference!(str: &str, String, &String, Box<str>, Cow<'_, str>, Rc<str>, Arc<str>);
as_token_by_reference!([u8]: &[u8], Vec<u8>, Box<[u8]>, Cow<'_, [u8]>, Rc<[u8]>, Arc<[u8]>);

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

/// The number that is spelled just as `spelling`.
pub(crate) fn as_id(spelling: &str) -> Option<u32> {
    spelling.parse().ok().filter(|&id: &u32| itoa::Buffer::new().format(id) == spelling)
}
