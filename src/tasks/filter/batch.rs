//! Sorting lines of text into those that are kept, rejected and bad.

use super::ranking::Scorers;
use super::verdict::{Cuts, Figures, has_own};
use super::{Filter, Filtered};
use crate::error::{Error, Result};
use crate::io::encoding::encode;
use crate::io::json::{ascii_string, has_member};
use crate::io::lines::content;
use crate::io::reader::{CHUNK_BYTES, Source};
use crate::io::records::{Record, Role};
use crate::io::table::Table;
use crate::metrics::text::Flush;

/// What is to be written of some records.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) kept: Vec<u8>,
    pub(super) rejected: Vec<u8>,
    pub(super) bad: Vec<u8>,
    pub(super) counts: Filtered,
    /// What is wrong with the first bad record.
    pub(super) fault: Option<Error>,
    pub(super) scorers: Scorers,
}

/// Puts the records of one input into batches.
pub(super) struct Sorting<'a> {
    pub(super) filter: &'a Filter,
    pub(super) cuts: &'a Cuts,
    pub(super) source: &'a Source,
    pub(super) keys: Vec<&'a str>,
    pub(super) keeps_rejected: bool,
}

impl Sorting<'_> {
    pub(super) fn add(
        &self,
        record: &Record<'_>,
        figures: Figures,
        batch: &mut Batch,
        flush: Flush<'_, Batch>,
    ) -> Result<()> {
        let refuse = |problem| Error::line(&*self.source.name, record.number, problem);
        match &record.role {
            Role::Bad(problem) => {
                batch.counts.records += 1;
                batch.counts.bad += 1;
                batch.fault.get_or_insert_with(|| refuse(problem.clone()));
                batch.bad.extend(record.bytes);
            }
            Role::Title | Role::Header => {
                let names = match &self.source.table {
                    Some(table) if record.role == Role::Header => {
                        self.column_names(table).map_err(refuse)?
                    }
                    _ => String::new(),
                };
                self.copy(record, &names, true, batch, flush)?;
                self.copy(record, &names, false, batch, flush)?;
                batch.bad.extend(record.bytes);
            }
            Role::Text => {
                let is_kept = self.filter.admits(&figures, self.cuts);
                batch.counts.count(&figures, is_kept);
                if is_kept || self.keeps_rejected {
                    let annotation = self.annotation(record, &figures).map_err(refuse)?;
                    self.copy(record, &annotation, is_kept, batch, flush)?;
                }
            }
        }
        Ok(())
    }

    /// Passes a long record on in parts, so that it is not held twice.
    fn copy(
        &self,
        record: &Record<'_>,
        annotation: &str,
        is_kept: bool,
        batch: &mut Batch,
        flush: Flush<'_, Batch>,
    ) -> Result<()> {
        let place = if annotation.is_empty() { 0 } else { self.place_to_annotate(record) };
        let (before, after) = record.bytes.split_at(place);
        for bytes in [before, &encode(annotation, self.source.encoding), after] {
            for part in bytes.chunks(CHUNK_BYTES) {
                let out = if is_kept { &mut batch.kept } else { &mut batch.rejected };
                out.extend_from_slice(part);
                if part.len() == CHUNK_BYTES {
                    flush(batch)?;
                }
            }
        }
        Ok(())
    }

    fn place_to_annotate(&self, record: &Record<'_>) -> usize {
        let place = match (&self.source.field, &self.source.table) {
            (None, _) => return 0,
            (Some(_), None) => record.line.rfind('}').unwrap_or(0),
            (Some(_), Some(_)) => record.line.trim_end_matches(['\r', '\n']).len(),
        };
        // From there on the line is ASCII, which has one spelling in any encoding.
        let end = encode(&record.line[place..], self.source.encoding);
        record.bytes.len().saturating_sub(end.len())
    }

    fn column_names(&self, table: &Table) -> Result<String, String> {
        let name = |key: &&str| match table.column(key) {
            Some(_) => Err(has_own("table", key)),
            None => Ok(format!("{}{}", char::from(table.delimiter), table.quote(key))),
        };
        self.keys.iter().map(name).collect()
    }

    /// The text to add to a record.
    fn annotation(&self, record: &Record<'_>, figures: &Figures) -> Result<String, String> {
        let mut text = String::new();
        if self.keys.is_empty() || self.source.field.is_some() && content(record.line).is_empty() {
            return Ok(text);
        }
        let mut buffer = zmij::Buffer::new();
        let figure = buffer.format(figures.figure);
        let bucket = self.filter.bucket(figures, self.cuts);
        let values = [figures.figure.is_finite().then_some(figure), bucket];
        for ((key, value), quote) in self.keys.iter().zip(values).zip(["", "\""]) {
            match (&self.source.field, &self.source.table) {
                (None, _) => text.extend([value.unwrap_or(figure), "\t"]),
                (Some(_), Some(table)) => {
                    text.push(table.delimiter.into());
                    text.extend(value);
                }
                (Some(_), None) if has_member(record.line, key) => {
                    return Err(has_own("record", key));
                }
                (Some(_), None) => {
                    text.extend([",", &ascii_string(key), ":"]);
                    text.extend(value.map_or(["", "null", ""], |value| [quote, value, quote]));
                }
            }
        }
        Ok(text)
    }
}
