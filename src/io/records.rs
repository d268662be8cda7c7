//! Records: the lines of plain text, or one field of each JSON line or of each row of a table.

use std::borrow::Cow;

use super::content::Content;
use super::encoding::{encode, line_len};
use super::input::Input;
use super::json;
use super::lines::{byte_lines, content, lines, without_mark};
use super::prose::Purpose;
use super::reader::{INVALID_UTF8, Reader, Source, TextChunk};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::weight::Weight;

/// One line of an input, or one row of a table.
pub(crate) struct Record<'a> {
    pub(crate) number: u64,
    /// The line, with its line end.
    pub(crate) line: &'a str,
    /// The same before decoding, if the input was opened to be copied.
    pub(crate) bytes: &'a [u8],
    /// The line itself, or its field. It is empty unless that is the record's role.
    pub(crate) text: Cow<'a, str>,
    pub(crate) role: Role,
}

/// Only an input that was opened to be copied has records other than text.
#[derive(PartialEq)]
pub(crate) enum Role {
    Text,
    /// A line above a table's header.
    Title,
    Header,
    /// With what is wrong.
    Bad(String),
}

impl Source {
    /// The member or cell `name` of a record, as it is written.
    pub(super) fn member(&self, line: &str, name: &str) -> Result<String, String> {
        match &self.table {
            Some(table) => table.get(line, name).map(Cow::into_owned),
            None => json::member(line, name),
        }
    }

    #[inline]
    fn text_of<'a>(&self, line: &'a str, number: u64) -> Result<Cow<'a, str>, Role> {
        let Some(field) = &self.field else { return Ok(line.into()) };
        match &self.table {
            Some(table) if number < table.header_line => Err(Role::Title),
            Some(table) if number == table.header_line || table.is_header(line) => {
                Err(Role::Header)
            }
            _ if content(line).is_empty() => Ok(line.into()),
            Some(table) => table.get(line, field).map_err(Role::Bad),
            None => json::field(line, field).map_err(Role::Bad),
        }
    }
}

impl TextChunk {
    pub(crate) fn for_each_record<'a>(
        &'a self,
        source: &Source,
        mut visit: impl FnMut(Record<'a>) -> Result<()>,
    ) -> Result<()> {
        let text = match self.text(source) {
            Err(_) if source.skips_bad => None,
            text => Some(text?),
        };
        let is_head = source.is_file && self.first_line == 1 && !self.starts_mid_line;
        if is_head && Content::of(self.bytes()) == Content::Arpa {
            let problem = "it is an ARPA model, not text; check the order of the arguments";
            return Err(Error::file(&*source.name, problem));
        }
        let line_feed = encode("\n", source.encoding);
        let mut undecoded = self.undecoded.as_deref();
        let mut number = self.first_line;
        let mut start = 0;
        while let Some((row, lines)) = first_row(&self.bytes()[start..], source) {
            let line = match text {
                Some(text) => Ok(&text[start..start + row.len()]),
                None if row.contains(&0) => Err("it has a NUL byte"),
                None => str::from_utf8(row).map_err(|_| INVALID_UTF8),
            };
            let bytes = match &mut undecoded {
                Some(rest) => {
                    let len = (0..lines).fold(0, |len, _| len + line_len(&rest[len..], &line_feed));
                    rest.split_off(..len).unwrap_or_default()
                }
                None => row,
            };
            let found = line.map_err(|problem| Role::Bad(problem.into()));
            let record =
                |text, role| Record { number, line: line.unwrap_or_default(), bytes, text, role };
            match found.and_then(|line| source.text_of(line, number)) {
                Ok(text) if source.is_running_text => {
                    visit(record(joined(&text).into(), Role::Text))?
                }
                Ok(text) => visit(record(text, Role::Text))?,
                Err(Role::Bad(problem)) if !source.skips_bad => {
                    return Err(Error::line(&*source.name, number, problem));
                }
                Err(role) if source.is_copied => visit(record("".into(), role))?,
                Err(_) => {}
            }
            number += lines;
            start += row.len();
        }
        Ok(())
    }
}

/// The first record of `bytes`, and the number of its lines.
#[inline]
fn first_row<'a>(bytes: &'a [u8], source: &Source) -> Option<(&'a [u8], u64)> {
    let Some(table) = &source.table else { return Some((byte_lines(bytes).next()?, 1)) };
    let row = &bytes[..table.row_len(bytes, true)?];
    Some((row, byte_lines(row).count() as u64))
}

/// The content of each line of `text` that is not blank, after one space.
fn joined(text: &str) -> String {
    lines(text).map(content).filter(|line| !line.is_empty()).flat_map(|line| [" ", line]).collect()
}

impl Reader {
    /// A reader of all the lines as one. Faults are still reported with their own lines.
    pub(super) fn into_one_line(mut self) -> Result<Self> {
        let name = self.source.name.clone();
        let mut chunk = TextChunk::default();
        let mut next_piece = move || {
            let mut piece = String::new();
            let is_filled = self.fill(&mut chunk)?;
            chunk.for_each_record(&self.source, |record| {
                piece.push_str(&record.text);
                Ok(())
            })?;
            Ok(is_filled.then_some(piece))
        };
        let pieces = std::iter::from_fn(move || next_piece().transpose());
        let mut reader = Input::from_pieces(name, pieces).open()?;
        reader.is_joined = true;
        reader.reports = false;
        Ok(reader)
    }

    /// Calls `visit` with the text of each record as soon as it arrives.
    pub(crate) fn for_each(mut self, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let mut chunk = TextChunk::default();
        while self.fill(&mut chunk)? {
            chunk.for_each_record(&self.source, |record| {
                workers::checkpoint()?;
                visit(without_mark(&record.text).trim_end_matches(['\r', '\n']))
            })?;
        }
        Ok(())
    }

    /// Every line that is not blank.
    pub(crate) fn documents(self) -> Result<Vec<String>> {
        let mut documents = Vec::new();
        self.for_each(|text| {
            let lines = text.lines().filter(|line| !content(line).is_empty());
            documents.extend(lines.map(str::to_owned));
            Ok(())
        })?;
        Ok(documents)
    }
}

impl Input {
    /// Calls `visit` with the text of each record as soon as it arrives. That is a line without
    /// its line end, or the chosen [`field`](Self::field) of it.
    ///
    /// # Errors
    /// If the input cannot be read or is not text, or the first error of `visit`.
    pub fn for_each(self, visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.open()?.for_each(visit)
    }

    /// Calls `visit` with the text and the weight of each record that counts for something.
    pub(crate) fn for_each_weighted(
        mut self,
        purpose: Purpose,
        mut visit: impl FnMut(&str, Weight) -> Result<()>,
    ) -> Result<()> {
        let weighting = self.take_weighting()?;
        let mut reader = self.open_prose(purpose)?;
        let mut chunk = TextChunk::default();
        while reader.fill(&mut chunk)? {
            workers::checkpoint()?;
            chunk.for_each_record(&reader.source, |record| {
                match weighting.split(&record, &reader.source)? {
                    (_, Weight::ZERO) => Ok(()),
                    (text, weight) => visit(text, weight),
                }
            })?;
        }
        Ok(())
    }

    /// Every line that is not blank.
    ///
    /// # Errors
    /// If the input cannot be read, or is not text with one document on each line.
    pub fn documents(self) -> Result<Vec<String>> {
        self.open_prose(Purpose::Learning)?.documents()
    }
}
