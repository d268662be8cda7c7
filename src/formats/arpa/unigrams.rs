//! The unigram section of an ARPA file, which gives the vocabulary.

use std::f64::consts::LN_10;
use std::path::Path;

use super::Extras;
use super::entries::{Entries, LineNumbers};
use super::outline::SectionReader;
use crate::error::{Error, Result, excerpt};
use crate::float::Float;
use crate::formats::listing::unescape;
use crate::formats::vocabulary::Settings;
use crate::text::markers::MARKERS;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, EOS, Id, Spell};

/// The log10 probability of `<unk>` in a file that has none, as in KenLM.
const MISSING_UNK: f64 = -100.0;

/// A closed vocabulary's first token has this id, so the ids in [`Words`] are that much too high.
const SHIFT: Id = 2;

/// The unigrams as the file spells them, markers first.
pub(super) struct Words(Vocabulary<str>);

impl Words {
    /// The words, and the weights of each id.
    pub(super) fn read<F: Float>(
        sections: &mut SectionReader,
        count: usize,
        extras: &Extras,
    ) -> Result<(Self, Vec<[F; 2]>)> {
        let mut lines = LineNumbers::default();
        let mut listed = Vec::new();
        let mut spellings = Vec::new();
        let collect = |entries: &mut Entries<F>| {
            lines.extend(&entries.lines);
            listed.append(&mut entries.weights);
            spellings.extend((0..entries.lines.len()).map(|at| entries.words.text(at).to_owned()));
            Ok(())
        };
        sections.entries(1, count, |_| Ok(()), collect)?;
        let name = &*sections.reader.source.name;
        let find = |marker: &str| spellings.iter().position(|word| word == marker);
        let markers = &MARKERS[..2 + usize::from(extras.settings.open)];
        let places: Vec<_> = markers
            .iter()
            .map(|marker| find(marker).or_else(|| find(&marker.to_uppercase())))
            .collect();
        if places[EOS as usize].is_none() {
            return Err(Error::file(name, "</s> is not among the unigrams, so no line could end"));
        }
        let others = (0..spellings.len()).filter(|at| !places.contains(&Some(*at))).map(Some);
        let places: Vec<_> = places.iter().copied().chain(others).collect();
        let missing = [F::of(MISSING_UNK * LN_10), F::zero()];
        let mut weights: Vec<_> =
            places.iter().map(|place| place.map_or(missing, |at| listed[at])).collect();
        if !extras.settings.bos_is_outcome {
            weights[BOS as usize][0] = F::neg_infinity();
        }
        if extras.settings.no_markers {
            weights[..=EOS as usize]
                .iter_mut()
                .for_each(|[ln_prob, _]| *ln_prob = F::neg_infinity());
        }
        let words = places.iter().enumerate().map(|(id, place)| {
            place.map_or_else(|| markers[id].into(), |at| spellings[at].clone())
        });
        let closed = Settings { open: false, ..Settings::default() };
        let words = Vocabulary::from_parts(closed, words.collect()).map_err(|id| {
            let at = places[id].unwrap_or(0);
            Error::line(
                name,
                lines.get(at),
                format!("duplicate 1-gram '{}'", excerpt(&spellings[at])),
            )
        })?;
        Ok((Self(words), weights))
    }

    /// Gives the words of `entries`, which are `n`-grams, their ids.
    pub(super) fn identify<F>(
        &self,
        entries: &mut Entries<F>,
        n: usize,
        name: &Path,
    ) -> Result<()> {
        let Entries { words, ids, lines, .. } = entries;
        self.0.look_up(&words.bytes, &words.spans, BOS, ids);
        if ids.contains(&BOS) {
            let at = ids.iter().take_while(|&&id| id != BOS).count();
            let problem = format!("'{}' is not among the unigrams", excerpt(words.text(at)));
            return Err(Error::line(name, lines[at / n], problem));
        }
        ids.iter_mut().for_each(|id| *id -= SHIFT);
        Ok(())
    }

    pub(super) fn spell(&self, ngram: &[Id]) -> String {
        Vec::from_iter(ngram.iter().map(|id| self.0.spell(id + SHIFT))).join(" ")
    }

    pub(super) fn typed<T: Spell + ?Sized>(
        &self,
        extras: &Extras,
        name: &Path,
    ) -> Result<Vocabulary<T>> {
        let spellings = || self.0.tokens().skip(2 + usize::from(extras.settings.open));
        let refuse = |word: &str| {
            Error::file(name, format!("'{}' is not a distinct {} token", excerpt(word), T::NAME))
        };
        let tokens = spellings().map(|word| {
            let token = if extras.escaped {
                unescape(word).and_then(|word| T::parse(&word))
            } else {
                T::parse(word)
            };
            token.ok_or_else(|| refuse(word))
        });
        Vocabulary::from_parts(extras.settings.clone(), tokens.collect::<Result<_>>()?)
            .map_err(|at| refuse(spellings().nth(at).unwrap_or_default()))
    }
}
