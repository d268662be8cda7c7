//! Which rows and columns a table has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::count::counts::Counts;
use crate::error::{Error, Result, excerpt};
use crate::text::markers::UNK_MARKER;
use crate::vocabulary::token::{BOS, EOS, Id, Spell};

/// The most tokens that a [`Table`](super::Table) can be asked for.
pub const MAX_TABLE_SIDE: usize = 300;

/// The most outcomes that are shown whole by default, which is enough for an alphabet.
const SMALL: usize = 30;

/// The tokens that are shown of a larger vocabulary, which fit a line of a terminal.
const FEW: usize = 10;

/// The tokens of a [`Table`](super::Table). For bigrams they are its contexts too. Longer contexts
/// are the most frequent that were seen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every outcome if there are up to 30, and otherwise the 10 most frequent.
    #[default]
    Default,
    /// This many of the most frequent, or all in the order of their ids if there are no more.
    Top(usize),
    /// These, as they are [shown](crate::Vocabulary::show). Longer contexts are made of them alone.
    Tokens(Vec<String>),
}

impl Selection {
    /// Fails if no corpus could give this selection.
    ///
    /// # Errors
    /// Unless it is of 1 to [`MAX_TABLE_SIDE`] tokens.
    pub fn check(&self) -> Result<()> {
        let side = match self {
            Self::Default => FEW,
            Self::Top(tokens) => *tokens,
            Self::Tokens(tokens) => tokens.len(),
        };
        match side {
            0 => Err(Error::parameter("table", "it has no token; ask for at least one")),
            1..=MAX_TABLE_SIDE => Ok(()),
            _ => Err(Error::Limit(format!(
                "a table of {side} tokens is too large to print; ask for at most {MAX_TABLE_SIDE}"
            ))),
        }
    }

    pub(super) fn tokens<T: Spell + ?Sized>(&self, counts: &Counts<T>) -> Result<Vec<Id>> {
        self.check()?;
        let vocabulary = counts.vocabulary();
        let mut ids = Vec::from_iter(vocabulary.outcomes());
        let most = match self {
            Self::Default if ids.len() <= SMALL => SMALL,
            Self::Default => FEW,
            Self::Top(tokens) => *tokens,
            Self::Tokens(tokens) => {
                let id = |token: &String| match vocabulary.shown_id(token) {
                    id if id != vocabulary.unk() || vocabulary.is_open() && token == UNK_MARKER => {
                        Ok(id)
                    }
                    _ => Err(Error::parameter(
                        "table",
                        format!("'{}' is not in the vocabulary", excerpt(token)),
                    )),
                };
                let mut ids = Vec::new();
                for token in tokens {
                    let id = id(token)?;
                    ids.extend(Some(id).filter(|id| !ids.contains(id)));
                }
                return Ok(ids);
            }
        };
        if ids.len() > most {
            ids.retain(|&id| id != BOS);
            ids.sort_by_key(|&id| Reverse(counts.run.weight(0, id as usize)));
            ids.truncate(most);
        }
        Ok(ids)
    }

    /// The contexts for a model of `order`, given the [tokens](Self::tokens).
    pub(super) fn contexts<T: Spell + ?Sized>(
        &self,
        counts: &Counts<T>,
        order: usize,
        tokens: &[Id],
    ) -> Result<Vec<Vec<Id>>> {
        let vocabulary = counts.vocabulary();
        match (order, self) {
            (1, _) => Ok(vec![Vec::new()]),
            (2, Self::Tokens(_)) => Ok(tokens.iter().map(|&id| vec![id]).collect()),
            (2, _) if tokens.contains(&BOS) => Ok(tokens.iter().map(|&id| vec![id]).collect()),
            (2, _) => {
                let start = vocabulary.has_markers().then_some(BOS);
                let others = tokens.iter().copied().filter(|&id| id != EOS);
                Ok(start.into_iter().chain(others).map(|id| vec![id]).collect())
            }
            (_, Self::Default) => most_frequent(counts, order, SMALL, |_| true),
            (_, Self::Top(most)) => most_frequent(counts, order, *most, |_| true),
            (_, Self::Tokens(_)) => {
                most_frequent(counts, order, MAX_TABLE_SIDE, |id| tokens.contains(id))
            }
        }
    }
}

/// The `most` frequent full contexts whose tokens are all `allowed`.
fn most_frequent<T: Spell + ?Sized>(
    counts: &Counts<T>,
    order: usize,
    most: usize,
    allowed: impl Fn(&Id) -> bool,
) -> Result<Vec<Vec<Id>>> {
    let mut best = BinaryHeap::new();
    counts.run.for_each(0..order - 1, |context, count| {
        let is_full = context.len() == order - 1 || context[0] == BOS;
        let could_lead =
            best.len() < most || best.peek().is_some_and(|(Reverse(least), _)| count > *least);
        if is_full
            && count > 0
            && could_lead
            && !context.contains(&EOS)
            && context.iter().all(&allowed)
        {
            best.push((Reverse(count), context.to_vec()));
            if best.len() > most {
                best.pop();
            }
        }
        Ok(())
    })?;
    Ok(best.into_sorted_vec().into_iter().map(|(_, context)| context).collect())
}
