//! Counts in a native file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sample::StoredSample;
use crate::count::counts::Counts;
use crate::count::sparse::SparseCounter;
use crate::engine::runtime::column::{Column, ranges};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::run::Run;
use crate::engine::trie::tally::Tally;
use crate::engine::trie::{Level, MAX_ORDER, Trie};
use crate::error::{Error, Result};
use crate::formats::container::{self, Container, Kind};
use crate::formats::vocabulary::{Settings, StoredVocabulary};
use crate::io::input::Input;
use crate::io::output::Output;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::token::{BOS, Spell};
use crate::weight::{MILLION, Weight};

#[derive(Serialize, Deserialize)]
struct Manifest {
    vocabulary: StoredVocabulary,
    levels: Vec<StoredLevel>,
    /// From version 2: whether the counts are in millionths.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fractions: bool,
    /// From version 2: see [`Run::is_cut_off`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cut_off: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    held_out: Option<StoredSample>,
}

#[derive(Serialize, Deserialize)]
struct StoredLevel {
    words: Range<usize>,
    starts: Range<usize>,
    counts: Range<usize>,
    large_counts: Vec<(usize, u64)>,
}

impl Counts {
    /// The order and tokenizer of the shard at `path`, or `None` if the file is not a shard.
    ///
    /// # Errors
    /// If it is a shard that is damaged or of a later version.
    pub fn peek(path: impl AsRef<Path>) -> Result<Option<(usize, Tokenizer)>> {
        Ok(Self::peek_settings(path.as_ref())?.map(|(order, settings)| (order, settings.tokenizer)))
    }

    pub(crate) fn peek_settings(path: &Path) -> Result<Option<(usize, Settings)>> {
        if Kind::of_file(path) != Some(Kind::Counts) {
            return Ok(None);
        }
        let manifest: Manifest = Container::open(path, Kind::Counts)?.manifest()?;
        Ok(Some((manifest.levels.len(), manifest.vocabulary.settings)))
    }
}

impl<T: Spell + ?Sized> Counts<T> {
    /// Writes a count shard: a versioned, checksummed file that other counts can be added to.
    ///
    /// # Errors
    /// If the output cannot be written or is refused; see [`Output`].
    pub fn save<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let Run { trie, tallies, is_cut_off, .. } = &self.run;
        let fractions = self.has_fractions();
        let version = if fractions || *is_cut_off { 2 } else { self.vocabulary.version() };
        container::write(output.into(), Kind::Counts, version, |sections| {
            let mut store =
                |column: &[u32]| sections.section(bytemuck::cast_slice(column), &trie.workspace);
            let levels = trie.levels.iter().zip(&**tallies).map(|(level, tally)| {
                Ok(StoredLevel {
                    words: store(&level.words)?,
                    starts: store(&level.starts)?,
                    counts: store(&tally.small)?,
                    large_counts: tally.large.clone().into_iter().collect(),
                })
            });
            let levels = levels.collect::<Result<_>>()?;
            trie.check()?;
            let held_out = self
                .sample
                .as_ref()
                .map(|sample| StoredSample::new(sample, self.run.denominator, sections));
            let held_out = held_out.transpose()?;
            Ok(Manifest {
                vocabulary: self.vocabulary.store(sections)?,
                levels,
                fractions,
                cut_off: *is_cut_off,
                held_out,
            })
        })
    }

    /// Maps a count shard, after verifying it.
    ///
    /// # Errors
    /// If the file cannot be read, is not a shard or is damaged, or its tokens are of another type.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_in(path.as_ref(), &Workspace::default())
    }

    fn open_in(path: &Path, workspace: &Workspace) -> Result<Self> {
        let file = Container::open(path, Kind::Counts)?;
        workspace.watch(&file.map);
        file.verify(workspace)?;
        let manifest: Manifest = file.manifest()?;
        let vocabulary = manifest.vocabulary.load::<T>(&file)?;
        let damaged = || file.damaged("its n-grams are inconsistent");
        let column = |bytes| Column::<u32>::mapped(&file.map, bytes).ok_or_else(damaged);
        let mut levels = Vec::<Level>::new();
        let mut tallies = Vec::new();
        for stored in manifest.levels {
            let level = Level { words: column(stored.words)?, starts: column(stored.starts)? };
            let large = stored.large_counts.into_iter().collect();
            let tally = Tally { small: column(stored.counts)?, large };
            let rows = levels.last().map_or(1, Level::len);
            let whole = level.starts.len() == rows + 1
                && level.entries(0..rows) == (0..level.len())
                && tally.small.len() == level.len()
                && if levels.is_empty() {
                    level.len() == vocabulary.len()
                } else {
                    levels.len() < MAX_ORDER
                };
            if !whole {
                return Err(damaged());
            }
            let allowed = if levels.is_empty() { BOS } else { BOS + 1 }..vocabulary.len() as u32;
            let check = |rows: &Range<usize>, _: &mut ()| {
                let starts = &level.starts[rows.start..=rows.end];
                let words =
                    level.words.get(level.entries(rows.clone())).filter(|_| starts.is_sorted());
                let words = words.ok_or_else(damaged)?;
                let sorted =
                    level.rows(rows.clone()).all(|row| words[row].is_sorted_by(|a, b| a < b));
                let known = words.iter().fold(true, |all, word| all & allowed.contains(word));
                (sorted && known).then_some(()).ok_or_else(damaged)
            };
            workspace
                .each("Verifying", &ranges(rows, workspace.chunk_len()), check, |_, _| Ok(()))?;
            levels.push(level);
            tallies.push(tally);
        }
        if levels.is_empty() {
            return Err(damaged());
        }
        let run = Run {
            trie: Arc::new(Trie::new(levels, workspace)),
            tallies: tallies.into(),
            denominator: if manifest.fractions { MILLION } else { 1 },
            is_cut_off: manifest.cut_off,
        };
        let load = |stored: StoredSample| stored.load(&file, run.denominator, vocabulary.len());
        let sample =
            manifest.held_out.map(|stored| load(stored).ok_or_else(damaged)).transpose()?;
        let mut counts = Self::new(vocabulary, run)?;
        counts.sample = sample.map(Arc::new);
        Ok(counts)
    }
}

impl SparseCounter {
    /// Counts each line of a corpus that is not blank, in parallel, or adds a count shard. It
    /// applies any weights that the input has.
    ///
    /// # Errors
    /// As for [`add_text`](Self::add_text) and [`add_counts`](Self::add_counts), or if the input
    /// is not text with one document on each line. The text before a fault may have been counted.
    pub fn read(&mut self, input: impl Into<Input>) -> Result<()> {
        let mut input = input.into();
        if let Some(path) = Kind::Counts.path_of(&input) {
            return self.read_shard(&path, input.take_weight());
        }
        self.read_text(input)
    }

    fn read_shard(&mut self, path: &Path, weight: Weight) -> Result<()> {
        let counts = Counts::<str>::open_in(path, &self.sorter.workspace)?;
        for (id, count) in counts.successors(&[]).filter(|_| !self.grows) {
            let word = counts.vocabulary().spell(id);
            if self.vocabulary.get_word(&word).is_none() {
                self.missed.add(&word, count);
            }
        }
        self.add_weighted_counts(&counts, weight).map_err(|error| match error {
            Error::Incompatible(problem) => Error::file(path, problem),
            other => other,
        })
    }
}
