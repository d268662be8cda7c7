//! Records: the lines of plain text, or one field of each line of JSON Lines.

use std::borrow::Cow;

use super::content::Content;
use super::encoding::{encode, line_len};
use super::input::Input;
use super::json;
use super::lines::{content, lines, without_mark};
use super::prose::Purpose;
use super::reader::{Reader, Source, TextChunk};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::weight::Weight;

/// One line of an input.
pub(crate) struct Record<'a> {
    pub(crate) number: u64,
    /// The line, with its line end.
    pub(crate) line: &'a str,
    /// The same before decoding, if the input was opened to be copied.
    pub(crate) bytes: &'a [u8],
    /// The line itself, or its JSON field.
    pub(crate) text: Cow<'a, str>,
}

impl TextChunk {
    pub(crate) fn for_each_record<'a>(
        &'a self,
        source: &Source,
        mut visit: impl FnMut(Record<'a>) -> Result<()>,
    ) -> Result<()> {
        let text = self.text(source)?;
        let is_head = source.is_file && self.first_line == 1 && !self.starts_mid_line;
        if is_head && Content::of(text.as_bytes()) == Content::Arpa {
            let problem = "it is an ARPA model, not text; check the order of the arguments";
            return Err(Error::file(&*source.name, problem));
        }
        let line_feed = encode("\n", source.encoding);
        let mut undecoded = self.undecoded.as_deref();
        for (line, number) in lines(text).zip(self.first_line..) {
            let text = match &source.field {
                Some(field) if !content(line).is_empty() => json::field(line, field)
                    .map_err(|problem| Error::line(&*source.name, number, problem))?,
                _ => line.into(),
            };
            let text = if source.is_running_text { joined(&text).into() } else { text };
            let bytes = match &mut undecoded {
                Some(rest) => rest.split_off(..line_len(rest, &line_feed)).unwrap_or_default(),
                None => line.as_bytes(),
            };
            visit(Record { number, line, bytes, text })?;
        }
        Ok(())
    }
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
