//! How a model's file spells UNK.

use super::Vocabulary;
use super::token::Spell;
use crate::error::{Error, Result, excerpt};
use crate::text::markers::{BOS_MARKER, EOS_MARKER, UNK_MARKER};

pub(crate) fn check_unk_spelling(spelling: &str) -> Result<()> {
    let is_marker =
        [BOS_MARKER, EOS_MARKER].iter().any(|marker| marker.eq_ignore_ascii_case(spelling));
    if spelling.is_empty()
        || is_marker
        || spelling.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        let problem =
            format!("{:?}; use one word that is no other marker, such as <UNK>", excerpt(spelling));
        return Err(Error::parameter("--unk", problem));
    }
    Ok(())
}

impl<T: Spell + ?Sized> Vocabulary<T> {
    /// How an ARPA file of the model spells UNK: as the file that it came from did, or `<unk>`.
    pub fn unk_spelling(&self) -> &str {
        let is_a_token = |spelling: &&str| self.has_spelling(spelling);
        self.unk_spelling.as_deref().filter(|spelling| !is_a_token(spelling)).unwrap_or(UNK_MARKER)
    }

    pub(super) fn has_spelling(&self, spelling: &str) -> bool {
        T::parse(spelling)
            .is_some_and(|token| self.get(std::borrow::Borrow::borrow(&token)).is_some())
    }

    pub(crate) fn set_unk_spelling(&mut self, spelling: &str) -> Result<()> {
        check_unk_spelling(spelling)?;
        let problem = match spelling {
            _ if !self.is_open() => "a closed vocabulary has no unknown word".to_owned(),
            UNK_MARKER => {
                self.unk_spelling = None;
                return Ok(());
            }
            _ if self.has_spelling(spelling) => {
                format!("'{}' is one of the model's words; choose another", excerpt(spelling))
            }
            _ => {
                self.unk_spelling = Some(spelling.into());
                return Ok(());
            }
        };
        Err(Error::parameter("--unk", problem))
    }
}
