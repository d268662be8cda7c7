//! The documents that a shard keeps for holding out.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::count::sample::Sample;
use crate::engine::runtime::column::Column;
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;
use crate::formats::container::{Container, SectionWriter};
use crate::vocabulary::token::{EOS, Id};
use crate::weight::Weight;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredSample {
    /// Every document whose hash is below this is here.
    limit: u64,
    /// The ids of each document, and EOS.
    ids: Range<usize>,
    /// For each document, its hash and its count.
    hashes_and_counts: Range<usize>,
}

impl StoredSample {
    /// `denominator` is that of the shard's counts.
    pub(super) fn new(
        sample: &Sample,
        denominator: u64,
        sections: &mut SectionWriter<'_, '_>,
    ) -> Result<Self> {
        let mut ids = Vec::new();
        let mut pairs = Vec::new();
        for (&hash, document) in &sample.documents {
            ids.extend(document.ids.iter().chain(&[EOS]));
            pairs.push([hash, document.weight.parts(denominator).unwrap_or(u64::MAX)]);
        }
        let workspace = &Workspace::unbounded();
        Ok(Self {
            limit: sample.limit,
            ids: sections.section(bytemuck::cast_slice::<Id, u8>(&ids), workspace)?,
            hashes_and_counts: sections.section(bytemuck::cast_slice(&pairs), workspace)?,
        })
    }

    /// `None` if it is damaged.
    pub(super) fn load(
        self,
        file: &Container,
        denominator: u64,
        vocabulary_len: usize,
    ) -> Option<Sample> {
        let ids = Column::<Id>::mapped(&file.map, self.ids)?;
        let pairs = Column::<[u64; 2]>::mapped(&file.map, self.hashes_and_counts)?;
        let mut sample = Sample::default();
        sample.limit = self.limit;
        for (document, &[hash, count]) in ids.split(|&id| id == EOS).zip(&*pairs) {
            if !document.iter().all(|&id| id > EOS && (id as usize) < vocabulary_len) {
                return None;
            }
            sample.offer(hash, document, Weight::of_parts(count, denominator));
        }
        Some(sample)
    }
}
