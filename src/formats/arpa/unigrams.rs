//! The unigram section of an ARPA file, which gives the vocabulary.

use std::f64::consts::LN_10;
use std::path::Path;

use encoding_rs::Encoding;
use foldhash::HashSet;

use super::MISSING_UNK;
use super::entries::{Entries, LineNumbers};
use super::extras::Extras;
use super::outline::SectionReader;
use super::repairs::{REMEDY, Repairs};
use crate::error::{Error, Result, excerpt};
use crate::float::Float;
use crate::formats::vocabulary::Settings;
use crate::formats::word_bytes::WordBytes;
use crate::io::reader::INVALID_UTF8;
use crate::text::markers::{EOS_MARKER, MARKERS, UNK_MARKER};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::escapes::unescape;
use crate::vocabulary::token::{BOS, EOS, Id, Spell};

/// A closed vocabulary's first token has this id, so the ids in [`Words`] are that much too high.
const SHIFT: Id = 2;

/// What HTK and its recipes call BOS, EOS and UNK.
const OTHER_MARKERS: [&[&str]; 3] = [
    &["!ENTER", "!SENT_START", "SENT_START", "SENT-START", "!!SENT_START"],
    &["!EXIT", "!SENT_END", "SENT_END", "SENT-END", "!!SENT_END"],
    &["!!UNK", "!UNK"],
];

/// The unigrams as the file spells them, markers first.
pub(super) struct Words {
    spellings: Vocabulary<str>,
    word_bytes: WordBytes,
}

/// The lines of the section.
struct Unigrams<F> {
    spellings: Vec<String>,
    weights: Vec<[F; 2]>,
    lines: Vec<u64>,
}

impl<F: Float> Unigrams<F> {
    fn read(
        sections: &mut SectionReader<'_>,
        count: usize,
        encoding: Option<&'static Encoding>,
    ) -> Result<(Self, WordBytes)> {
        let mut lines = LineNumbers::default();
        let mut weights = Vec::new();
        let mut words = Vec::new();
        let collect = |entries: &mut Entries<F>| {
            lines.extend(&entries.lines);
            weights.append(&mut entries.weights);
            words.extend((0..entries.lines.len()).map(|at| entries.words.get(at).to_vec()));
            Ok(())
        };
        sections.entries(1, count, |_| Ok(()), collect)?;
        let word_bytes = WordBytes::of(&words, encoding).map_err(|at| {
            Error::line(&*sections.reader.source.name, lines.get(at), INVALID_UTF8)
        })?;
        let lines = (0..words.len()).map(|at| lines.get(at)).collect();
        let spellings = words.into_iter().map(|word| word_bytes.decode_owned(word)).collect();
        Ok((Self { spellings, weights, lines }, word_bytes))
    }

    fn find(&self, word: &str) -> Option<usize> {
        self.spellings.iter().position(|spelling| spelling == word)
    }

    /// Drops each line that repeats an earlier one's word, if that `may_repeat`. Returns how many.
    fn drop_repeats(&mut self, may_repeat: impl Fn(&str) -> bool) -> usize {
        let mut seen = HashSet::default();
        let is_kept = Vec::from_iter(
            self.spellings.iter().map(|word| !may_repeat(word) || seen.insert(word)),
        );
        retain(&mut self.spellings, &is_kept);
        retain(&mut self.weights, &is_kept);
        retain(&mut self.lines, &is_kept);
        is_kept.len() - self.lines.len()
    }

    /// Gives `</s>` what the unigrams leave, or else the probability of the rarest.
    fn add_eos(&mut self, bos: Option<usize>) -> usize {
        let outcomes = self.weights.iter().enumerate().filter(|&(at, _)| Some(at) != bos);
        let probs = Vec::from_iter(outcomes.map(|(_, [ln_prob, _])| libm::exp(ln_prob.as_f64())));
        let rarest = probs.iter().copied().filter(|&prob| prob > 1e-30).fold(1.0, f64::min);
        let prob = (1.0 - probs.iter().sum::<f64>()).max(rarest);
        self.spellings.push(EOS_MARKER.into());
        self.weights.push([F::of(libm::log(prob)), F::zero()]);
        self.lines.push(0);
        self.lines.len() - 1
    }

    /// The place of each marker, if it is listed or can be supplied.
    fn markers(&mut self, mut repairs: Option<&mut Repairs>) -> [Option<usize>; 3] {
        let mut places =
            MARKERS.map(|marker| self.find(marker).or_else(|| self.find(&marker.to_uppercase())));
        let Some(repairs) = &mut repairs else { return places };
        for ((place, marker), others) in places.iter_mut().zip(MARKERS).zip(OTHER_MARKERS) {
            if place.is_none()
                && let Some(other) = others.iter().find_map(|other| self.find(other))
            {
                repairs.note(format_args!("read {} as {marker}", self.spellings[other]));
                *place = Some(other);
            }
        }
        if places[EOS as usize].is_none() {
            places[EOS as usize] = Some(self.add_eos(places[BOS as usize]));
            repairs.note("added </s> as a unigram, and normalised the model again");
            repairs.needs_normalising = true;
        }
        places
    }
}

fn retain<V>(items: &mut Vec<V>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}

impl Words {
    /// The words, and the weights of each id. Unless the file `may_be_closed`, it is given an UNK.
    pub(super) fn read<F: Float>(
        sections: &mut SectionReader<'_>,
        count: usize,
        may_be_closed: bool,
        encoding: Option<&'static Encoding>,
    ) -> Result<(Self, Vec<[F; 2]>)> {
        let (mut unigrams, word_bytes) = Unigrams::<F>::read(sections, count, encoding)?;
        // A recipe for wav2vec2 adds a second one. KenLM uses the first.
        unigrams.drop_repeats(|word| word == EOS_MARKER);
        if let Some(repairs) = &mut sections.repairs {
            repairs.note_repeats(unigrams.drop_repeats(|_| true), 1);
        }
        let name = &*sections.reader.source.name;
        let markers = unigrams.markers(sections.repairs.as_deref_mut());
        if markers[EOS as usize].is_none() {
            let problem = format!("</s> is not among the unigrams, so no line could end; {REMEDY}");
            return Err(Error::file(name, problem));
        }
        // Our own files list any UNK before the tokens, so those ids hold either way.
        let markers = &markers[..if may_be_closed { 2 } else { 3 }];
        let others = (0..unigrams.lines.len()).filter(|at| !markers.contains(&Some(*at))).map(Some);
        let places = Vec::from_iter(markers.iter().copied().chain(others));
        let missing = [F::of(MISSING_UNK * LN_10), F::zero()];
        let weights = places.iter().map(|place| place.map_or(missing, |at| unigrams.weights[at]));
        let words = places.iter().enumerate().map(|(id, place)| {
            place.map_or_else(|| MARKERS[id].into(), |at| unigrams.spellings[at].clone())
        });
        let closed = Settings { open: false, ..Settings::default() };
        let spellings = Vocabulary::from_parts(closed, words.collect()).map_err(|id| {
            let at = places[id].unwrap_or(0);
            let word = excerpt(&unigrams.spellings[at]);
            Error::line(name, unigrams.lines[at], format!("duplicate 1-gram '{word}'; {REMEDY}"))
        })?;
        Ok((Self { spellings, word_bytes }, weights.collect()))
    }

    /// Gives the words of `entries`, which are `n`-grams, their ids.
    pub(super) fn identify<F>(
        &self,
        entries: &mut Entries<F>,
        n: usize,
        name: &Path,
    ) -> Result<()> {
        let Entries { words, ids, lines, .. } = entries;
        self.spellings.look_up(&words.bytes, &words.spans, BOS, ids);
        if ids.contains(&BOS) {
            for (at, id) in ids.iter_mut().enumerate().filter(|(_, id)| **id == BOS) {
                let word = self.word_bytes.decode(words.get(at));
                *id = self.spellings.get_word(&word).ok_or_else(|| {
                    let problem = match str::from_utf8(words.get(at)) {
                        Err(_) if self.word_bytes.is_utf8() => INVALID_UTF8.into(),
                        _ => format!("'{}' is not among the unigrams", excerpt(&word)),
                    };
                    Error::line(name, lines[at / n], problem)
                })?;
            }
        }
        ids.iter_mut().for_each(|id| *id -= SHIFT);
        Ok(())
    }

    /// The word with the id that UNK has in an open vocabulary.
    fn third(&self) -> &str {
        self.spellings.tokens().nth(2).unwrap_or_default()
    }

    pub(super) fn lists_unk(&self) -> bool {
        self.third().eq_ignore_ascii_case(UNK_MARKER)
    }

    pub(super) fn spell(&self, ngram: &[Id]) -> String {
        Vec::from_iter(ngram.iter().map(|id| self.spellings.spell(id + SHIFT))).join(" ")
    }

    pub(super) fn typed<T: Spell + ?Sized>(
        &self,
        extras: &Extras,
        name: &Path,
    ) -> Result<Vocabulary<T>> {
        let mut settings = extras.settings.clone();
        if settings.open {
            let unk = self.third();
            let expected = settings.unk.as_deref().unwrap_or(UNK_MARKER);
            if self.lists_unk() {
                settings.unk = (unk != UNK_MARKER).then(|| unk.to_owned());
            } else if unk != expected && !OTHER_MARKERS[2].contains(&unk) {
                let problem =
                    format!("its unigrams were reordered; list {expected} before the words");
                return Err(Error::file(name, problem));
            }
        }
        let spellings = || self.spellings.tokens().skip(2 + usize::from(extras.settings.open));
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
        Vocabulary::from_parts(settings, tokens.collect::<Result<_>>()?)
            .map_err(|at| refuse(spellings().nth(at).unwrap_or_default()))
    }
}
