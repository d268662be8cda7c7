//! Reading ARPA into an [`Estimate`].
//!
//! Each section becomes a level: its entries find their contexts in the levels below, and are
//! sorted. Entries whose context is missing are set aside for [`repair`].

use std::f64::consts::LN_10;
use std::path::Path;
use std::sync::Arc;

use super::ZERO;
use super::bigrams::Bigrams;
use super::entries::{Entries, LineNumbers};
use super::extras::Extras;
use super::outline::{SectionReader, Title};
use super::repairs::{REMEDY, Repairs};
use super::section::{Bands, Section};
use super::unigrams::Words;
use crate::engine::runtime::column::Column;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::{self, ABSENT, Level, MAX_ORDER, Trie};
use crate::error::{Error, Result, excerpt};
use crate::estimate::repair::{Strays, repair};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::formats::vocabulary::Settings;
use crate::io::input::Input;
use crate::vocabulary::token::{BOS, Id, Spell};

/// Mends what it can if it is given `repairs` to note that in.
pub(in crate::formats) fn read<T: Spell + ?Sized, F: Float>(
    input: Input,
    repairs: Option<&mut Repairs>,
) -> Result<Estimate<T, F>> {
    let encoding = input.word_encoding();
    let mut sections = SectionReader { reader: input.open()?, next: None, repairs };
    let name = Arc::clone(&sections.reader.source.name);
    let header = sections.header()?;
    let (words, unigrams) =
        Words::read::<F>(&mut sections, header.counts[0], header.may_be_closed(), encoding)?;
    let mut listed = Listed::of_unigrams(unigrams)?;
    listed.read_longer(&mut sections, &header.counts, &words)?;
    let extras = sections.finish(header, words.lists_unk())?;
    listed.mark_zeros(&extras);

    let Listed { levels, ln_probs, mut ln_backoffs, strays } = listed;
    ln_backoffs.pop();
    let trie = Arc::new(Trie::new(levels, &Workspace::unbounded()));
    let (vocabulary, orphans) = rayon::join(|| words.typed(&extras, &name), || trie.link());
    let origin = Origin { method: "read from ARPA".into(), ..Origin::default() };
    repair(
        Estimate { vocabulary: Arc::new(vocabulary?), trie, ln_probs, ln_backoffs, origin },
        strays,
        orphans?,
    )
}

/// The entries of the sections so far.
struct Listed<F> {
    levels: Vec<Level>,
    ln_probs: Vec<Column<F>>,
    ln_backoffs: Vec<Column<F>>,
    strays: Strays<F>,
}

impl<F: Float> Listed<F> {
    fn of_unigrams(weights: Vec<[F; 2]>) -> Result<Self> {
        let (probs, backoffs): (Vec<F>, Vec<F>) = weights.into_iter().map(<(F, F)>::from).unzip();
        Ok(Self {
            levels: vec![Level::unigrams(probs.len(), &Workspace::unbounded())?],
            ln_probs: vec![probs.into()],
            ln_backoffs: vec![backoffs.into()],
            strays: Strays::default(),
        })
    }

    /// Reads the sections after the unigrams.
    fn read_longer(
        &mut self,
        sections: &mut SectionReader<'_>,
        counts: &[usize],
        words: &Words,
    ) -> Result<()> {
        let name = Arc::clone(&sections.reader.source.name);
        let may_repair = sections.repairs.is_some();
        let has_section = |n: usize, sections: &SectionReader<'_>| {
            n <= counts.len()
                || may_repair && n <= MAX_ORDER && sections.next == Some(Title::Grams(n))
        };
        // The header is believed only as far as the size of the file bears it out.
        let most = counts.iter().copied().fold(0, usize::max);
        let mut section = Section::with_capacity(most.min(sections.reader.size().unwrap_or(0) / 6));
        let mut bigrams = None;
        while has_section(self.levels.len() + 1, sections) {
            let Self { levels, strays, .. } = self;
            let n = levels.len() + 1;
            let bands = Bands::new(levels[n - 2].len());
            if n == 3 {
                bigrams = Some(Bigrams::new(&levels[1]));
            }
            let mut lines = LineNumbers::default();
            let mut repeats = 0;
            let work = |entries: &mut Entries<F>| {
                words.identify(entries, n, &name)?;
                find_parents(entries, n, levels, bigrams.as_ref());
                entries.deal(n, bands);
                Ok(())
            };
            sections.entries(n, counts.get(n - 1).copied().unwrap_or(0), work, |entries| {
                lines.extend(&entries.lines);
                section.extend(entries);
                for (at, ngram) in entries.ids.chunks_exact(n).enumerate() {
                    // N-grams such as IRSTLM's "<s> <s>" match in no document.
                    let is_stray = entries.parents[at] == ABSENT && !ngram[1..].contains(&BOS);
                    if is_stray && !strays.add(ngram, entries.weights[at]) {
                        if !may_repair {
                            return Err(duplicate(ngram, entries.lines[at], words, &name));
                        }
                        repeats += 1;
                    }
                }
                Ok(())
            })?;
            let is_top = !has_section(n + 1, sections);
            let (level, [probs, backoffs]) = section.sort(bands, is_top, |record| {
                if may_repair {
                    repeats += 1;
                    return Ok(());
                }
                let ngram = [trie::ngram(levels, record.row as usize), vec![record.word]].concat();
                Err(duplicate(&ngram, lines.get(record.place as usize), words, &name))
            })?;
            if let Some(repairs) = &mut sections.repairs {
                repairs.note_repeats(repeats, n);
            }
            self.levels.push(level);
            self.ln_probs.push(probs);
            self.ln_backoffs.push(backoffs);
        }
        match sections.next {
            Some(Title::Grams(n)) => {
                let remedy = if n == self.levels.len() + 1 && !may_repair {
                    format!("; {REMEDY}")
                } else {
                    String::new()
                };
                Err(Error::file(
                    &*name,
                    format!("its {n}-grams are out of order or not in the header{remedy}"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Gives probability zero to the markers that are no outcomes, and to what stands for it.
    fn mark_zeros(&mut self, extras: &Extras) {
        let Settings { bos_is_outcome, no_markers, .. } = extras.settings;
        let no_outcomes = if no_markers { 2 } else { usize::from(!bos_is_outcome) };
        edit(&mut self.ln_probs[0], |unigrams| unigrams[..no_outcomes].fill(F::neg_infinity()));
        if extras.zeros {
            let written = F::of(ZERO * LN_10);
            for column in self.ln_probs.iter_mut().chain(&mut self.ln_backoffs) {
                edit(column, |weights| {
                    weights
                        .iter_mut()
                        .filter(|ln| **ln == written)
                        .for_each(|ln| *ln = F::neg_infinity());
                });
            }
        }
    }
}

fn edit<F: Float>(column: &mut Column<F>, change: impl FnOnce(&mut [F])) {
    let mut weights = std::mem::replace(column, Vec::new().into()).into_vec();
    change(&mut weights);
    *column = weights.into();
}

fn duplicate(ngram: &[Id], line: u64, words: &Words, name: &Path) -> Error {
    let spelling = excerpt(&words.spell(ngram));
    Error::line(name, line, format!("duplicate {}-gram '{spelling}'; {REMEDY}", ngram.len()))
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
