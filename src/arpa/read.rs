//! Reading ARPA into an [`Estimate`].

use std::f64::consts::LN_10;
use std::path::Path;
use std::sync::Arc;

use super::Extras;
use super::entries::Entries;
use super::sections::{Header, Sections, Title};
use crate::error::{Error, Result, excerpt};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::io::input::Input;
use crate::runtime::column::{Column, ColumnBuilder};
use crate::runtime::memory::{self, prefetch};
use crate::runtime::pipeline::each;
use crate::runtime::workspace::Workspace;
use crate::text::tokenizer::MARKERS;
use crate::trie::listing::unescape;
use crate::trie::sorter::{List, Run, Sorter, Terms};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::stored::Settings;
use crate::vocabulary::token::{BOS, EOS, Id, Spell};

/// The log10 probability of `<unk>` in a file that has none, as in KenLM.
const MISSING_UNK: f64 = -100.0;

/// The entries of one section, in the file's order.
struct Listed<F> {
    weights: Vec<[F; 2]>,
    /// The line of each entry at which entries and lines fall out of step.
    lines: Vec<(usize, u64)>,
}

impl<F: Float> Listed<F> {
    fn new(expected: usize) -> Self {
        Self { weights: memory::with_capacity(expected), lines: Vec::new() }
    }

    fn extend(&mut self, entries: &Entries<F>) {
        for (at, &line) in (self.weights.len()..).zip(&entries.lines) {
            if self.lines.last().is_none_or(|&(first, start)| start + (at - first) as u64 != line) {
                self.lines.push((at, line));
            }
        }
        memory::reserve(&mut self.weights, entries.weights.len());
        self.weights.extend(&entries.weights);
    }

    fn line(&self, entry: usize) -> u64 {
        let (first, line) = self.lines[self.lines.partition_point(|&(at, _)| at <= entry) - 1];
        line + (entry - first) as u64
    }
}

pub(crate) fn read<T: Spell + ?Sized, F: Float>(input: Input) -> Result<Estimate<T, F>> {
    let mut sections = Sections { reader: input.open()?, next: None };
    let name = Arc::clone(&sections.reader.source.name);
    let Header { counts, extras } = sections.header()?;
    let (words, unigrams) = read_unigrams::<F>(&mut sections, counts[0], &extras, &name)?;
    let vocabulary = words.typed::<T>(&extras, &name)?;

    // Each n-gram is sorted with its place in its section, from 1. Two places mean a duplicate.
    let duplicate = std::sync::Mutex::new(None);
    let combine = |level: usize, a: u64, b: u64| match a.min(b) {
        0 => Ok(a | b),
        _ => {
            let mut first = crate::runtime::workers::lock(&duplicate);
            let found = (level, a.max(b), a.min(b));
            *first = Some(first.map_or(found, |first| found.min(first)));
            Ok(a.min(b))
        }
    };
    let terms = Terms { vocabulary_len: vocabulary.len(), combine: &combine };
    let mut sorter = Sorter::new(counts.len(), Workspace::unbounded());
    let size = sections.reader.size().unwrap_or(0);
    sorter.expect(size / 2, true);
    let mut listed = vec![Listed { weights: unigrams, lines: Vec::new() }];
    for (&count, n) in counts.iter().zip(1..).skip(1) {
        let mut section = Listed::new(count.min(size / 4));
        let work = |entries: &mut Entries<F>| words.identify(entries, n, &name);
        sections.entries(n, count, work, |entries| {
            entries.list.raise_numbers(n, section.weights.len() as u32);
            section.extend(entries);
            sorter.add_list(&entries.list, terms)
        })?;
        listed.push(section);
    }
    if let Some(Title::Grams(n)) = sections.next {
        return Err(Error::file(
            &*name,
            format!("its {n}-grams are out of order or not in the header"),
        ));
    }
    // A compressed stream is checked at its end.
    while sections.reader.fill(&mut Default::default())? {}

    let run = sorter.finish(terms)?;
    if let Some((level, second, first)) = *crate::runtime::workers::lock(&duplicate) {
        let index = run.tallies[level].small.iter().position(|&place| u64::from(place) == first);
        let ngram = index.map(|index| run.trie.ngram(level, index)).unwrap_or_default();
        let ngram: Vec<_> = ngram.into_iter().map(|id| vocabulary.spell(id)).collect();
        let problem = format!("duplicate {}-gram '{}'", level + 1, excerpt(&ngram.join(" ")));
        return Err(Error::line(&*name, listed[level].line(second as usize - 1), problem));
    }
    let run = with_all_suffixes(run, terms)?;
    let (ln_probs, ln_backoffs) = weights(&run, listed)?;
    let origin = Origin { method: "read from ARPA".into(), ..Origin::default() };
    Ok(Estimate { vocabulary: Arc::new(vocabulary), trie: run.trie, ln_probs, ln_backoffs, origin })
}

/// The unigrams as the file spells them, markers first.
struct Words(Vocabulary<str>);

/// A closed vocabulary's first token has this id, so the markers among [`Words`] are that far up.
const SHIFT: Id = 2;

/// The words, and the weights of each id.
fn read_unigrams<F: Float>(
    sections: &mut Sections,
    count: usize,
    extras: &Extras,
    name: &Path,
) -> Result<(Words, Vec<[F; 2]>)> {
    let (mut listed, mut spellings) = (Listed::<F>::new(0), Vec::new());
    sections.entries(
        1,
        count,
        |_| Ok(()),
        |entries| {
            listed.extend(entries);
            spellings.extend((0..entries.lines.len()).map(|at| entries.words.text(at).to_owned()));
            Ok(())
        },
    )?;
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
        places.iter().map(|place| place.map_or(missing, |at| listed.weights[at])).collect();
    if !extras.settings.bos_is_outcome {
        weights[BOS as usize][0] = F::neg_infinity();
    }
    let words = places
        .iter()
        .enumerate()
        .map(|(id, place)| place.map_or_else(|| markers[id].into(), |at| spellings[at].clone()));
    let closed = Settings { open: false, ..Settings::default() };
    let words = Vocabulary::from_parts(closed, words.collect()).map_err(|id| {
        let at = places[id].unwrap_or(0);
        Error::line(
            name,
            listed.line(at),
            format!("duplicate 1-gram '{}'", excerpt(&spellings[at])),
        )
    })?;
    Ok((Words(words), weights))
}

impl Words {
    /// Lists the n-grams of `entries` as ids, numbered from 1.
    fn identify<F>(&self, entries: &mut Entries<F>, n: usize, name: &Path) -> Result<()> {
        let Entries { words, ids, list, lines, .. } = entries;
        self.0.look_up(&words.bytes, &words.spans, BOS, ids);
        if ids.contains(&BOS) {
            let at = ids.iter().take_while(|&&id| id != BOS).count();
            let problem = format!("'{}' is not among the unigrams", excerpt(words.text(at)));
            return Err(Error::line(name, lines[at / n], problem));
        }
        ids.iter_mut().for_each(|id| *id -= SHIFT);
        list.clear();
        // N-grams such as IRSTLM's "<s> <s>" match in no document.
        for (ngram, place) in
            ids.chunks_exact(n).zip(1..).filter(|(ngram, _)| !ngram[1..].contains(&BOS))
        {
            list.push(ngram, place);
        }
        Ok(())
    }

    fn typed<T: Spell + ?Sized>(&self, extras: &Extras, name: &Path) -> Result<Vocabulary<T>> {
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

/// Adds the suffixes that pruning removed. The sorter has already added missing contexts.
fn with_all_suffixes(run: Run, terms: Terms<'_>) -> Result<Run> {
    let orphans = run.trie.link()?;
    if orphans.is_empty() {
        return Ok(run);
    }
    let (mut sorter, mut list) =
        (Sorter::new(run.trie.order(), Workspace::unbounded()), List::default());
    for (level, index) in orphans {
        let ngram = run.trie.ngram(level, index);
        list.clear();
        (1..level).for_each(|start| list.push(&ngram[start..], 0));
        sorter.add_list(&list, terms)?;
    }
    sorter.add_run(run, (0..terms.vocabulary_len as Id).collect(), terms)?;
    sorter.finish(terms)
}

type Weights<F> = (Vec<Column<F>>, Vec<Column<F>>);

/// Puts the weights in the trie's order. An n-gram that the file lacks gets the probability that
/// backing off gives it and a back-off weight of one, which changes no score.
fn weights<F: Float>(run: &Run, listed: Vec<Listed<F>>) -> Result<Weights<F>> {
    let trie = &run.trie;
    let (mut ln_probs, mut ln_backoffs): Weights<F> = (Vec::new(), Vec::new());
    for (level, Listed { weights, .. }) in listed.into_iter().enumerate() {
        let mut columns =
            [0, 1].map(|_| ColumnBuilder::new(&trie.workspace, trie.levels[level].len()));
        let suffixes = if level > 0 { trie.suffixes(level)? } else { &[] };
        let places = &run.tallies[level].small[..];
        each(
            "Reading",
            &trie.chunks(level),
            |chunk, [probs, backoffs]: &mut [Vec<F>; 2]| {
                probs.clear();
                backoffs.clear();
                for index in chunk.entries.clone() {
                    prefetch(&weights, places.get(index + 32).map_or(0, |&place| place as usize));
                    let [prob, backoff] = match places[index] {
                        _ if level == 0 => weights[index],
                        0 => {
                            let backoff = ln_backoffs[level - 1][trie.levels[level].parent(index)];
                            [ln_probs[level - 1][suffixes[index] as usize] + backoff, F::zero()]
                        }
                        place => weights[place as usize - 1],
                    };
                    probs.push(prob);
                    backoffs.push(backoff);
                }
                Ok(())
            },
            |_, parts| {
                columns.iter_mut().zip(parts).try_for_each(|(column, part)| column.push(part))
            },
        )?;
        let [probs, backoffs] = columns;
        ln_probs.push(probs.finish()?);
        ln_backoffs.push(backoffs.finish()?);
    }
    ln_backoffs.pop();
    Ok((ln_probs, ln_backoffs))
}
