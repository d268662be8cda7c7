//! Where a filter writes, and what it reports.

use serde::{Deserialize, Serialize};

use super::Filter;
use super::verdict::Figures;
use crate::error::{Error, Result};
use crate::io::compression::ending;
use crate::io::input::Input;
use crate::io::output::Output;

/// Where a [`Filter`] writes. One output converts into it.
#[derive(Debug)]
pub struct Outputs<'a> {
    /// For the records that are kept.
    pub kept: Output<'a>,
    /// For all other records that are not bad.
    pub rejected: Option<Output<'a>>,
    /// For those that [`Filter::skip_bad`] sets aside; by default the name of `kept` and `.bad`.
    pub bad: Option<Output<'a>>,
}

impl<'a, O: Into<Output<'a>>> From<O> for Outputs<'a> {
    fn from(kept: O) -> Self {
        Self { kept: kept.into(), rejected: None, bad: None }
    }
}

impl<'a> Outputs<'a> {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Output<'a>> {
        [&self.kept].into_iter().chain(&self.rejected).chain(&self.bad)
    }

    /// Gives bad records a place if they need one, and refuses two outputs in one.
    pub(crate) fn settled(mut self, filter: &Filter) -> Result<Self> {
        if !filter.skips_bad && self.bad.is_some() {
            return Err(Error::parameter("--bad", "it needs --skip-bad"));
        }
        if filter.skips_bad && self.bad.is_none() {
            let path =
                self.kept.path().filter(|path| path.file_name().is_some()).ok_or_else(|| {
                    Error::parameter("--skip-bad", "bad records need a place; name one with --bad")
                })?;
            self.bad = Some(Output::from(path.with_added_extension("bad")).force(true));
        }
        let places = Vec::from_iter(self.all().map(Output::place));
        if let Some(twice) = (1..places.len()).find(|&at| places[..at].contains(&places[at])) {
            return Err(Error::file(&places[twice], "two outputs go there; give each its own"));
        }
        Ok(self)
    }

    /// Refuses an output that is `input`, or whose name promises another format.
    pub(super) fn check_against(&self, input: &Input) -> Result<()> {
        for output in self.all() {
            output.existing().keep(input)?;
            let problem = match (input.is_parquet(), &*ending(output.name())) {
                (false, "parquet") => "records keep their format, which is not Parquet",
                (true, "jsonl" | "json" | "csv" | "tsv" | "txt") => {
                    "records keep their format, Parquet"
                }
                _ => continue,
            };
            return Err(Error::file(output.name(), format!("{problem}; choose another ending")));
        }
        Ok(())
    }
}

/// What a [`Filter`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filtered {
    /// Records read.
    pub records: u64,
    /// Records kept.
    pub kept: u64,
    /// Records set aside as bad.
    pub bad: u64,
    /// Tokens read, without EOS.
    pub tokens: u64,
    /// Unknown tokens read. If they are most, the text does not suit the model.
    pub oov: u64,
    /// The files of a folder.
    pub shards: u64,
    /// Those of them that an earlier run had finished. The other figures include theirs.
    pub finished_before: u64,
}

impl Filtered {
    pub(super) fn count(&mut self, figures: &Figures, is_kept: bool) {
        self.records += 1;
        self.kept += u64::from(is_kept);
        self.tokens += u64::from(figures.tokens);
        self.oov += u64::from(figures.oov);
    }
}

impl std::ops::AddAssign for Filtered {
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.kept += other.kept;
        self.bad += other.bad;
        self.tokens += other.tokens;
        self.oov += other.oov;
        self.shards += other.shards;
        self.finished_before += other.finished_before;
    }
}
