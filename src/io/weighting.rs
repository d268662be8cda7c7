//! How much each line of an input counts for.

use super::lines::{content, is_white_space};
use super::reader::Source;
use super::records::Record;
use crate::error::{Error, Result};
use crate::weight::Weight;

/// Where each line of an [`Input`](crate::Input) has its weight.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineWeights {
    /// Before the text and white space, as `uniq -c` writes it.
    First,
    /// After the text and white space.
    Last,
    /// In the member or column that has this name.
    Field(String),
}

impl LineWeights {
    /// The text of a line of plain text, and what stands where its weight should.
    pub(super) fn split<'a>(&self, line: &'a str) -> (&'a str, &'a str) {
        let parts = match self {
            Self::First => line.split_once(is_white_space).map(|(number, text)| (text, number)),
            _ => line.rsplit_once(is_white_space),
        };
        parts.unwrap_or(("", line))
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Weighting {
    /// The weight of the whole input.
    pub(crate) all: Weight,
    pub(crate) lines: Option<LineWeights>,
}

impl Default for Weighting {
    fn default() -> Self {
        Self { all: Weight::ONE, lines: None }
    }
}

impl Weighting {
    /// The text of `record` without its weight, and how much it counts for.
    #[inline]
    pub(crate) fn split<'a>(
        &self,
        record: &'a Record<'_>,
        source: &Source,
    ) -> Result<(&'a str, Weight)> {
        let Some(place) = &self.lines else { return Ok((&record.text, self.all)) };
        let line = content(&record.text);
        if line.is_empty() {
            return Ok((line, Weight::ZERO));
        }
        let refuse = |problem| Error::line(&*source.name, record.number, problem);
        let member;
        let (text, number) = match place {
            LineWeights::Field(name) => {
                member = source.member(record.line, name).map_err(refuse)?;
                (line, member.trim().trim_matches('"'))
            }
            _ => place.split(line),
        };
        let weight = number.parse::<Weight>().and_then(|weight| weight.times(self.all));
        let hint = match place {
            LineWeights::First => "; each line must begin with its weight and white space",
            LineWeights::Last => {
                "; each line must end in white space and its weight, or use --line-weights=first"
            }
            LineWeights::Field(_) => "",
        };
        let hint = || if number.parse::<f64>().is_ok() { "" } else { hint };
        Ok((text, weight.map_err(|error| refuse(format!("{error}{}", hint())))?))
    }
}
