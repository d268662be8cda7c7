//! Reading ARPA into an [`Estimate`].
//!
//! Each section becomes a level: its entries find their contexts in the levels below, and are
//! sorted. Entries whose context is missing are set aside for [`super::repair`].

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::bigrams::Bigrams;
use super::entries::{Entries, LineNumbers, Record};
use super::repair::{Strays, duplicate, repair};
use super::sections::{Header, Sections, Title};
use super::unigrams::Words;
use crate::error::{Error, Result};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::io::input::{Chunk, Input};
use crate::runtime::column::Column;
use crate::runtime::memory;
use crate::runtime::workspace::Workspace;
use crate::trie::{ABSENT, Level, Trie};
use crate::vocabulary::token::{BOS, Spell};

pub(crate) fn read<T: Spell + ?Sized, F: Float>(input: Input) -> Result<Estimate<T, F>> {
    let mut sections = Sections { reader: input.open()?, next: None };
    let (name, workspace) = (Arc::clone(&sections.reader.source.name), Workspace::unbounded());
    let Header { counts, extras } = sections.header()?;
    let (words, unigrams) = Words::read::<F>(&mut sections, counts[0], &extras)?;
    let (probs, backoffs): (Vec<F>, Vec<F>) = unigrams.into_iter().map(<(F, F)>::from).unzip();
    let mut tables = Tables {
        levels: vec![Level::unigrams(probs.len(), &workspace)?],
        ln_probs: vec![probs.into()],
        ln_backoffs: vec![backoffs.into()],
    };
    // The header is believed only as far as the size of the file bears it out.
    let most = counts.iter().copied().fold(0, usize::max);
    let mut records = memory::with_capacity(most.min(sections.reader.size().unwrap_or(0) / 6));
    let (mut strays, mut bigrams) = (Strays::default(), None);
    for (&count, n) in counts.iter().zip(1..).skip(1) {
        let mut lines = LineNumbers::default();
        records.clear();
        if n == 3 {
            bigrams = Some(Bigrams::new(&tables.levels[1]));
        }
        let work = |entries: &mut Entries<F>| {
            words.identify(entries, n, &name)?;
            find_parents(entries, n, &tables.levels, bigrams.as_ref());
            Ok(())
        };
        sections.entries(n, count, work, |entries| {
            let before = lines.extend(&entries.lines) as u32;
            memory::reserve(&mut records, entries.records.len());
            for &record in &entries.records {
                if record.parent != ABSENT {
                    records.push(Record { place: before + record.place, ..record });
                    continue;
                }
                let (at, ngram) =
                    (record.place as usize, &entries.ids[record.place as usize * n..][..n]);
                // N-grams such as IRSTLM's "<s> <s>" match in no document.
                if !ngram[1..].contains(&BOS) {
                    strays.add(ngram, record.weights, entries.lines[at], &words, &name)?;
                }
            }
            Ok(())
        })?;
        sort(&mut records, rayon::current_num_threads());
        tables.add_level(&records, n == counts.len());
        refuse_duplicates(&records, &tables.levels, &lines, &words, &name)?;
    }
    drop((records, bigrams));
    if let Some(Title::Grams(n)) = sections.next {
        return Err(Error::file(
            &*name,
            format!("its {n}-grams are out of order or not in the header"),
        ));
    }
    // A compressed stream is checked at its end.
    while sections.reader.fill(&mut Chunk::default())? {}

    let Tables { levels, ln_probs, mut ln_backoffs } = tables;
    ln_backoffs.pop();
    let (vocabulary, trie) =
        (Arc::new(words.typed(&extras, &name)?), Arc::new(Trie::new(levels, &workspace)));
    let origin = Origin { method: "read from ARPA".into(), ..Origin::default() };
    repair(Estimate { vocabulary, trie, ln_probs, ln_backoffs, origin }, strays)
}

/// Makes a record of each entry, whose parent is `ABSENT` if its context is not in `levels`.
fn find_parents<F: Float>(
    entries: &mut Entries<F>,
    n: usize,
    levels: &[Level],
    bigrams: Option<&Bigrams>,
) {
    let Entries { ids, weights, records, queries, parents, .. } = entries;
    parents.clear();
    parents.extend(ids.iter().step_by(n));
    for (depth, level) in levels.iter().enumerate().skip(1) {
        queries.clear();
        queries.extend(
            parents
                .drain(..)
                .zip(ids.chunks_exact(n))
                .map(|(parent, ngram)| [parent, ngram[depth]]),
        );
        match bigrams.filter(|_| depth == 1) {
            Some(bigrams) => bigrams.find_all(level, queries, parents),
            None => level.find_all(queries, parents),
        }
    }
    records.clear();
    records.extend(ids.chunks_exact(n).zip(&*parents).zip(&*weights).zip(0..).map(
        |(((ngram, &parent), &weights), place)| {
            let word = ngram[n - 1];
            Record { parent: if word == BOS { ABSENT } else { parent }, word, place, weights }
        },
    ));
}

/// Splits at medians and gives each part to the standard sort, which is quicker than rayon's.
fn sort<F: Float>(records: &mut [Record<F>], threads: usize) {
    let key = |record: &Record<F>| u64::from(record.parent) << 32 | u64::from(record.word);
    if threads == 1 || records.len() < 1 << 12 || records.is_sorted_by_key(key) {
        return records.sort_unstable_by_key(key);
    }
    let (low, _, high) = records.select_nth_unstable_by_key(records.len() / 2, key);
    rayon::join(|| sort(low, threads.div_ceil(2)), || sort(high, threads.div_ceil(2)));
}

struct Tables<F> {
    levels: Vec<Level>,
    ln_probs: Vec<Column<F>>,
    ln_backoffs: Vec<Column<F>>,
}

impl<F: Float> Tables<F> {
    fn add_level(&mut self, records: &[Record<F>], top: bool) {
        fn column<F: Sync, V: Send>(
            records: &[Record<F>],
            field: impl Fn(&Record<F>) -> V + Send + Sync,
        ) -> Column<V> {
            let mut values = memory::with_capacity(records.len());
            records.par_iter().map(field).collect_into_vec(&mut values);
            values.into()
        }
        let mut starts = memory::zeroed::<u32>(self.levels.last().map_or(1, Level::len) + 1);
        starts[1..].par_chunks_mut(1 << 16).zip(0..u32::MAX).for_each(|(ends, part)| {
            let first = records.partition_point(|record| record.parent < part << 16);
            let own = records[first..].iter().take_while(|record| record.parent >> 16 == part);
            own.for_each(|record| ends[usize::from(record.parent as u16)] += 1);
            ends.iter_mut().fold(first as u32, |start, end| {
                *end += start;
                *end
            });
        });
        self.levels
            .push(Level { words: column(records, |record| record.word), starts: starts.into() });
        self.ln_probs.push(column(records, |record| record.weights[0]));
        self.ln_backoffs.push(column(if top { &[] } else { records }, |record| record.weights[1]));
    }
}

fn refuse_duplicates<F: Float>(
    records: &[Record<F>],
    levels: &[Level],
    lines: &LineNumbers,
    words: &Words,
    name: &Path,
) -> Result<()> {
    let same =
        |pair: &[Record<F>]| (pair[0].parent, pair[0].word) == (pair[1].parent, pair[1].word);
    match records.par_windows(2).position_first(same) {
        None => Ok(()),
        Some(index) => {
            let line = lines.get(records[index].place.max(records[index + 1].place) as usize);
            Err(duplicate(&crate::trie::ngram(levels, index), line, words, name))
        }
    }
}
