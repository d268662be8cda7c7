//! Recovering the n-grams of a probing table, which has only their keys.
//!
//! The prefix and the suffix of an n-gram are both in the level below, and overlap in a *middle*.
//! So for each middle, every n-gram that ends with it is joined to every one that begins with it,
//! and the key is looked for. The middle of a bigram is empty, so all pairs of words are tried.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::KenlmTable;
use super::filter::{Half, KeyFilter, Pairs};
use super::list::{SlotsByLevel, Unlisted};
use super::probing::{Buckets, EMPTY, ProbingLevel, first_word_part, suffix_part};
use crate::engine::id::BOS;
use crate::engine::runtime::column::ranges;
use crate::engine::runtime::pipeline;
use crate::engine::runtime::workers::checkpoint;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::{Level, Trie};
use crate::error::Result;

/// About how many pairs one job tries.
const JOB_PAIRS: usize = 1 << 24;

const STAGE: &str = "Recovering";

/// The suffixes that are tried before any context is dropped.
const FIRST_STAGE: usize = 1 << 10;

/// Pairs that the filter tries in the time of one look-up in a hash map.
const TRIES_PER_LOOK_UP: usize = 16;

/// A context whose successors are still being looked for.
struct OpenRow {
    prefix: Half,
    /// By how much its probabilities would exceed one, were those that are found all.
    excess: f64,
    successors: usize,
}

impl OpenRow {
    /// A frequent context can lack a rare successor within the rounding of its weights.
    fn is_whole(&self) -> bool {
        self.excess.abs() < 2e-5 && (1..=200).contains(&self.successors)
    }
}

struct Findings {
    found: Vec<Found>,
    most: usize,
}

impl Findings {
    fn take(&mut self, found: &mut Vec<Found>) -> Result<()> {
        found.truncate(self.most - self.found.len());
        self.found.append(found);
        Ok(())
    }
}

/// An n-gram as its two parts in the level below, and its own slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    prefix: u32,
    suffix: u32,
    slot: u32,
}

/// A level that has been recovered.
struct Known {
    level: Level,
    slots: Vec<u32>,
    suffixes: Vec<u32>,
    /// The stored id of each n-gram's first word.
    firsts: Vec<u32>,
}

/// The search for the n-grams of one level.
struct Search<'a> {
    table: &'a KenlmTable,
    level: usize,
    buckets: Buckets,
    filter: KeyFilter,
    below: &'a Known,
    /// For each n-gram below, its part of a key as a suffix, if any longer one ends with it.
    suffix_parts: Vec<Option<u64>>,
    /// The n-grams below that are contexts, each after its suffix, in order.
    prefixes: Vec<[u32; 2]>,
}

impl KenlmTable {
    pub(super) fn recover(&self, levels: &[ProbingLevel]) -> Result<SlotsByLevel, Unlisted> {
        let stored_ids = self.stored_ids();
        let mut known = vec![Known {
            level: Level::unigrams(stored_ids.len(), &Workspace::unbounded())?,
            suffixes: vec![0; stored_ids.len()],
            slots: stored_ids.clone(),
            firsts: stored_ids,
        }];
        for (level, this) in levels.iter().enumerate().skip(1) {
            let next = Search::new(self, level, this, &known[level - 1]).run()?;
            known.push(next);
        }
        // Such n-grams as IRSTLM's "<s> <s>" count towards the totals, but match in no document.
        let (levels, slots): (Vec<_>, Vec<_>) =
            known.into_iter().map(|known| (known.level, known.slots)).unzip();
        Ok(without_inner_bos(levels, slots)?)
    }
}

fn without_inner_bos(levels: Vec<Level>, slots: Vec<Vec<u32>>) -> Result<SlotsByLevel> {
    if !levels[1].words.contains(&BOS) {
        return Ok(levels.into_iter().zip(slots).collect());
    }
    let trie = Trie::new(levels, &Workspace::unbounded());
    let kept = trie.with_words(|level, word| level == 0 || word != BOS);
    let keep = |level: usize, index: usize| kept[level][index];
    let ids = Vec::from_iter(0..trie.levels[0].len() as u32);
    let slots = trie.retain_columns(slots.into_iter().map(Into::into).collect(), &keep)?;
    let levels = trie.retain(trie.order(), &keep, &ids)?.levels;
    Ok(levels.into_iter().zip(slots.into_iter().map(|slots| slots.into_vec())).collect())
}

impl<'a> Search<'a> {
    fn new(table: &'a KenlmTable, level: usize, this: &ProbingLevel, below: &'a Known) -> Self {
        let bytes = &table.bytes[..];
        let buckets = this.buckets;
        let context = |slot| table.entry::<f32>(level - 1, slot).context;
        let suffix_part = |&slot: &u32| {
            let key = this.below.map_or(slot.into(), |below| below.key(bytes, slot));
            (context(slot).row.len > 0).then(|| suffix_part(key))
        };
        let indices = (0..below.slots.len()).into_par_iter();
        let contexts = indices.filter(|&index| context(below.slots[index]).may_have_successors());
        let mut prefixes: Vec<_> =
            contexts.map(|index| [below.suffixes[index], index as u32]).collect();
        prefixes.par_sort_unstable();
        Self {
            table,
            level,
            buckets,
            filter: KeyFilter::new(keys(bytes, buckets), table.ngrams[level]),
            below,
            suffix_parts: below.slots.par_iter().map(suffix_part).collect(),
            prefixes,
        }
    }

    fn run(&self) -> Result<Known, Unlisted> {
        let occupied = keys(&self.table.bytes, self.buckets).count();
        let found = self.find_all(occupied)?;
        // The header leaves out the suffixes that KenLM added to a pruned model.
        let n = self.level + 1;
        let listed = self.table.ngrams[self.level].max(occupied);
        if found.len() != listed {
            let recovered = found.len();
            return Err(Unlisted::Damaged(format!(
                "{recovered} of its {listed} {n}-grams were found"
            )));
        }
        let mut starts = vec![0; self.below.slots.len() + 1];
        found.iter().for_each(|found| starts[found.prefix as usize + 1] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let column = |field: &(dyn Fn(&Found) -> u32 + Sync)| {
            found.par_iter().map(field).collect::<Vec<_>>()
        };
        let words = column(&|found| self.below.level.words[found.suffix as usize]);
        Ok(Known {
            level: Level { words: words.into(), starts: starts.into() },
            slots: column(&|found| found.slot),
            suffixes: column(&|found| found.suffix),
            firsts: column(&|found| self.below.firsts[found.prefix as usize]),
        })
    }

    /// Small middles are searched many to a job, and a large one in many jobs.
    fn find_all(&self, occupied: usize) -> Result<Vec<Found>> {
        let tries = |prefixes: &[[u32; 2]]| prefixes.len() * self.suffixes_of(prefixes).len();
        let middles = self.prefixes.chunk_by(|a, b| a[0] == b[0]);
        let (large, small): (Vec<_>, Vec<_>) =
            middles.partition(|middle| tries(middle) > JOB_PAIRS);
        // Only a damaged table has more joins with its keys, and it is refused for them.
        let mut all = Findings { found: Vec::new(), most: 3 * occupied + 1 };
        for middle in &large {
            let (prefixes, suffixes) = self.halves(middle);
            self.search_likeliest_first(prefixes, suffixes, &mut all)?;
        }
        let search = |middles: &&[&[[u32; 2]]], found: &mut Vec<Found>| {
            for middle in *middles {
                let (prefixes, suffixes) = self.halves(middle);
                let pairs = self.filter.pairs(prefixes, suffixes);
                self.search(&pairs, 0..pairs.slices(), found);
            }
            checkpoint()
        };
        pipeline::each(STAGE, &Vec::from_iter(small.chunks(1024)), search, |_, found| {
            all.take(found)
        })?;
        let missing = self.missing_keys(&all.found);
        for middle in large.iter().filter(|_| !missing.is_empty()) {
            self.search_again(middle, &missing, &mut all)?;
        }
        all.found.par_sort_unstable();
        all.found.dedup();
        self.settle_collisions(&mut all.found);
        Ok(all.found)
    }

    /// Most contexts have a few likely successors and no others. So the suffixes are tried in
    /// stages, and a context is dropped once its probabilities sum to one.
    fn search_likeliest_first(
        &self,
        prefixes: Vec<Half>,
        mut suffixes: Vec<Half>,
        all: &mut Findings,
    ) -> Result<()> {
        suffixes.sort_by_cached_key(|suffix| Reverse(self.prob_below(suffix.index).to_bits()));
        let open = |prefix: Half| OpenRow {
            prefix,
            excess: self.backoff(prefix.index) - 1.0,
            successors: 0,
        };
        let mut rows = Vec::from_iter(prefixes.into_iter().map(open));
        let mut tried = 0;
        while tried < suffixes.len() {
            let end = suffixes.len().min(tried + FIRST_STAGE.max(tried / 2));
            let earlier = all.found.len();
            let prefixes = rows.iter().map(|row| row.prefix).collect();
            self.search_in_parallel(prefixes, suffixes[tried..end].to_vec(), all)?;
            for found in &all.found[earlier..] {
                let at = rows.partition_point(|row| row.prefix.index < found.prefix);
                rows[at].excess += self.gain(found);
                rows[at].successors += 1;
            }
            rows.retain(|row| !row.is_whole());
            tried = end;
        }
        Ok(())
    }

    /// The keys that no n-gram has been found for, each with its slot.
    fn missing_keys(&self, found: &[Found]) -> Vec<Half> {
        let claims = self.claims(found);
        let unclaimed = (0..self.buckets.len).filter(|&slot| claims[slot as usize] == 0);
        let keys = unclaimed
            .map(|slot| Half { value: self.buckets.key(&self.table.bytes, slot), index: slot });
        keys.filter(|key| key.value != EMPTY).collect()
    }

    /// Finds the n-grams that add so little to their context that it seemed whole without them.
    fn search_again(
        &self,
        middle: &[[u32; 2]],
        missing: &[Half],
        all: &mut Findings,
    ) -> Result<()> {
        let (prefixes, suffixes) = self.halves(middle);
        if missing.len() * TRIES_PER_LOOK_UP > suffixes.len() {
            return self.search_in_parallel(prefixes, suffixes, all);
        }
        let suffixes =
            HashMap::from_iter(suffixes.iter().map(|suffix| (suffix.value, suffix.index)));
        let search = |key: &Half, found: &mut Vec<Found>| {
            found.extend(prefixes.iter().filter_map(|prefix| {
                let suffix = *suffixes.get(&(key.value ^ prefix.value))?;
                Some(Found { prefix: prefix.index, suffix, slot: key.index })
            }));
            Ok(())
        };
        pipeline::each(STAGE, missing, search, |_, found| all.take(found))
    }

    fn search_in_parallel(
        &self,
        prefixes: Vec<Half>,
        suffixes: Vec<Half>,
        all: &mut Findings,
    ) -> Result<()> {
        let jobs =
            (prefixes.len() * suffixes.len()).div_ceil(JOB_PAIRS).max(rayon::current_num_threads());
        let pairs = self.filter.pairs(prefixes, suffixes);
        let search = |slices: &Range<usize>, found: &mut Vec<Found>| {
            self.search(&pairs, slices.clone(), found);
            Ok(())
        };
        let shares = ranges(pairs.slices(), pairs.slices().div_ceil(jobs));
        pipeline::each(STAGE, &shares, search, |_, found| all.take(found))
    }

    /// The n-grams that begin with the middle that `prefixes` end with.
    fn suffixes_of(&self, prefixes: &[[u32; 2]]) -> Range<usize> {
        self.below.level.row(prefixes[0][0] as usize)
    }

    /// The prefixes and the suffixes of a middle, each with its part of a key.
    fn halves(&self, prefixes: &[[u32; 2]]) -> (Vec<Half>, Vec<Half>) {
        let suffix =
            |index: usize| Some(Half { value: self.suffix_parts[index]?, index: index as u32 });
        let prefix = |&[_, index]: &[u32; 2]| Half {
            value: first_word_part(self.below.firsts[index as usize]),
            index,
        };
        (
            prefixes.iter().map(prefix).collect(),
            self.suffixes_of(prefixes).filter_map(suffix).collect(),
        )
    }

    fn search(&self, pairs: &Pairs, slices: Range<usize>, found: &mut Vec<Found>) {
        self.filter.search(pairs, slices, |[prefix, suffix]| {
            let key = prefix.value ^ suffix.value;
            let slot = self.buckets.find_from(&self.table.bytes, self.buckets.home(key), key);
            found.extend(slot.map(|slot| Found {
                prefix: prefix.index,
                suffix: suffix.index,
                slot,
            }));
        });
    }

    /// Among 10¹¹ joins, a false one now and then has the key of a true one. Of those that claim one
    /// slot, the one stays whose context it brings nearest to summing to one.
    fn settle_collisions(&self, found: &mut Vec<Found>) {
        let claims = self.claims(found);
        let is_contested = |found: &Found| claims[found.slot as usize] > 1;
        let mut contested = Vec::new();
        for row in
            found.chunk_by(|a, b| a.prefix == b.prefix).filter(|row| row.iter().any(is_contested))
        {
            let excess = self.backoff(row[0].prefix) - 1.0
                + row.iter().map(|found| self.gain(found)).sum::<f64>();
            let harm = |found: &Found| excess.abs() - (excess - self.gain(found)).abs();
            contested.extend(
                row.iter().filter(|found| is_contested(found)).map(|found| (*found, harm(found))),
            );
        }
        contested
            .sort_by(|(a, a_harm), (b, b_harm)| a.slot.cmp(&b.slot).then(a_harm.total_cmp(b_harm)));
        contested.dedup_by_key(|(found, _)| found.slot);
        found.retain(|found| !is_contested(found));
        found.extend(contested.iter().map(|(found, _)| found));
        // This sort is quick on a run with a few items after it.
        found.sort();
    }

    /// How many of `found` each slot has.
    fn claims(&self, found: &[Found]) -> Vec<u8> {
        let mut claims = vec![0u8; self.buckets.len as usize];
        for found in found {
            claims[found.slot as usize] = claims[found.slot as usize].saturating_add(1);
        }
        claims
    }

    fn backoff(&self, prefix: u32) -> f64 {
        let slot = self.below.slots[prefix as usize];
        libm::exp(self.table.entry(self.level - 1, slot).context.ln_backoff)
    }

    fn prob_below(&self, index: u32) -> f64 {
        libm::exp(self.table.entry(self.level - 1, self.below.slots[index as usize]).ln_prob)
    }

    /// The probability that listing an n-gram adds to its context.
    fn gain(&self, found: &Found) -> f64 {
        let prob = libm::exp(self.table.entry(self.level, found.slot).ln_prob);
        prob - self.backoff(found.prefix) * self.prob_below(found.suffix)
    }
}

fn keys(bytes: &[u8], buckets: Buckets) -> impl Iterator<Item = u64> {
    (0..buckets.len).map(move |bucket| buckets.key(bytes, bucket)).filter(|&key| key != EMPTY)
}
