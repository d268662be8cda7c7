//! Reading ARPA into an [`Estimate`].
//!
//! Each section becomes a level: its entries find their contexts in the levels below, and are
//! sorted. Entries whose context is missing are set aside for [`repair`].

use std::path::Path;
use std::sync::Arc;

use super::bigrams::Bigrams;
use super::entries::{Entries, LineNumbers};
use super::outline::{Header, SectionReader, Title};
use super::section::Section;
use super::unigrams::Words;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::{self, ABSENT, Level, Trie};
use crate::error::{Error, Result, excerpt};
use crate::estimate::repair::{Strays, repair};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::io::input::Input;
use crate::io::reader::TextChunk;
use crate::vocabulary::token::{BOS, Id, Spell};

pub(crate) fn read<T: Spell + ?Sized, F: Float>(input: Input) -> Result<Estimate<T, F>> {
    let mut sections = SectionReader { reader: input.open()?, next: None, has_zeros: false };
    let name = Arc::clone(&sections.reader.source.name);
    let workspace = Workspace::unbounded();
    let Header { counts, extras } = sections.header()?;
    sections.has_zeros = extras.zeros;
    let (words, unigrams) = Words::read::<F>(&mut sections, counts[0], &extras)?;
    let (probs, backoffs): (Vec<F>, Vec<F>) = unigrams.into_iter().map(<(F, F)>::from).unzip();
    let mut levels = vec![Level::unigrams(probs.len(), &workspace)?];
    let mut ln_probs = vec![probs.into()];
    let mut ln_backoffs = vec![backoffs.into()];
    // The header is believed only as far as the size of the file bears it out.
    let most = counts.iter().copied().fold(0, usize::max);
    let mut section = Section::with_capacity(most.min(sections.reader.size().unwrap_or(0) / 6));
    let mut strays = Strays::default();
    let mut bigrams = None;
    for (&count, n) in counts.iter().zip(1..).skip(1) {
        let mut lines = LineNumbers::default();
        let rows = levels[n - 2].len();
        if n == 3 {
            bigrams = Some(Bigrams::new(&levels[1]));
        }
        let work = |entries: &mut Entries<F>| {
            words.identify(entries, n, &name)?;
            find_parents(entries, n, &levels, bigrams.as_ref());
            Ok(())
        };
        sections.entries(n, count, work, |entries| {
            lines.extend(&entries.lines);
            section.extend(entries, n, rows);
            let lost = entries
                .ids
                .chunks_exact(n)
                .enumerate()
                .filter(|&(at, _)| entries.parents[at] == ABSENT);
            // N-grams such as IRSTLM's "<s> <s>" match in no document.
            lost.filter(|(_, ngram)| !ngram[1..].contains(&BOS)).try_for_each(|(at, ngram)| {
                let is_new = strays.add(ngram, entries.weights[at]);
                is_new
                    .then_some(())
                    .ok_or_else(|| duplicate(ngram, entries.lines[at], &words, &name))
            })
        })?;
        let (level, [probs, backoffs]) =
            section.sort(rows, n == counts.len(), |row, word, place| {
                duplicate(
                    &[trie::ngram(&levels, row), vec![word]].concat(),
                    lines.get(place),
                    &words,
                    &name,
                )
            })?;
        levels.push(level);
        ln_probs.push(probs);
        ln_backoffs.push(backoffs);
    }
    drop((section, bigrams));
    if let Some(Title::Grams(n)) = sections.next {
        return Err(Error::file(
            &*name,
            format!("its {n}-grams are out of order or not in the header"),
        ));
    }
    // A compressed stream is checked at its end.
    while sections.reader.fill(&mut TextChunk::default())? {}

    ln_backoffs.pop();
    let trie = Arc::new(Trie::new(levels, &workspace));
    let (vocabulary, orphans) = rayon::join(|| words.typed(&extras, &name), || trie.link());
    let origin = Origin { method: "read from ARPA".into(), ..Origin::default() };
    repair(
        Estimate { vocabulary: Arc::new(vocabulary?), trie, ln_probs, ln_backoffs, origin },
        strays,
        orphans?,
    )
}

fn duplicate(ngram: &[Id], line: u64, words: &Words, name: &Path) -> Error {
    Error::line(
        name,
        line,
        format!("duplicate {}-gram '{}'", ngram.len(), excerpt(&words.spell(ngram))),
    )
}

/// Finds the context of each entry in `levels`. It is `ABSENT` if the entry has no place there.
fn find_parents<F>(
    entries: &mut Entries<F>,
    n: usize,
    levels: &[Level],
    bigrams: Option<&Bigrams>,
) {
    let Entries { ids, queries, parents, .. } = entries;
    parents.clear();
    parents.extend(ids.chunks_exact(n).map(|ngram| ngram[0]));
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
    for (parent, ngram) in parents.iter_mut().zip(ids.chunks_exact(n)) {
        *parent = if ngram[n - 1] == BOS { ABSENT } else { *parent };
    }
}
