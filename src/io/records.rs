//! Records: the lines of plain text, or one field of each line of JSON Lines.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_bytes::ByteBuf;
use serde_json::value::RawValue;

use super::input::Input;
use super::reader::{Chunk, Source, lines};
use crate::error::{Error, Result};

/// One line of an input.
pub(crate) struct Record<'a> {
    pub(crate) number: u64,
    /// The line as it came, with its line end.
    pub(crate) raw: &'a str,
    /// The line itself, or its JSON field.
    pub(crate) text: Cow<'a, str>,
}

impl Chunk {
    /// Visits each record, and returns the text of them all.
    pub(crate) fn for_each_record(
        &self,
        source: &Source,
        mut visit: impl FnMut(Record<'_>) -> Result<()>,
    ) -> Result<&str> {
        let text = self.text(source)?;
        if source.is_file && self.first_line == 1 && looks_like_arpa(text) {
            let problem = "it is an ARPA model, not text; check the order of the arguments";
            return Err(Error::file(&*source.name, problem));
        }
        for (raw, number) in lines(text).zip(self.first_line..) {
            let text = match &source.field {
                Some(field) if !raw.trim_ascii().is_empty() => {
                    let text = json_field(raw, field);
                    Cow::Owned(text.map_err(|why| Error::line(&*source.name, number, why))?)
                }
                _ => Cow::Borrowed(raw),
            };
            visit(Record { number, raw, text })?;
        }
        Ok(text)
    }
}

impl Input {
    /// Calls `visit` with the text of each record as soon as it arrives. That is a line without
    /// its line end, or the chosen [`field`](Self::field) of it.
    pub fn for_each(self, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let (mut reader, mut chunk) = (self.open()?, Chunk::default());
        while reader.fill(&mut chunk)? {
            chunk.for_each_record(&reader.source, |record| {
                crate::runtime::workers::checkpoint()?;
                visit(record.text.trim_end_matches(['\r', '\n']))
            })?;
        }
        Ok(())
    }

    /// Every line that is not blank.
    pub fn documents(self) -> Result<Vec<String>> {
        let mut documents = Vec::new();
        self.for_each(|text| {
            let lines = text.lines().filter(|line| !line.trim_ascii().is_empty());
            documents.extend(lines.map(str::to_owned));
            Ok(())
        })?;
        Ok(documents)
    }
}

fn looks_like_arpa(text: &str) -> bool {
    let mut lines = lines(text).take(200).map(str::trim).filter(|line| !line.is_empty());
    text.starts_with("# tallygram: {")
        || lines.any(|line| line == "\\data\\")
            && lines.next().is_some_and(|line| line.starts_with("ngram") && line.contains('='))
}

/// The members of the JSON object on `line`, unparsed.
pub(crate) fn json_members(line: &str) -> Result<HashMap<Cow<'_, str>, &RawValue>, String> {
    serde_json::from_str(line.trim_start_matches('\u{feff}')).map_err(|error| {
        format!("not a JSON object (column {}); --field needs one on each line", error.column())
    })
}

fn json_field(line: &str, field: &str) -> Result<String, String> {
    let members = json_members(line)?;
    let value = members.get(field).ok_or_else(|| format!("the record has no field '{field}'"))?;
    // As bytes, because half of a surrogate pair is valid JSON but not valid text.
    let text = serde_json::from_str::<Option<ByteBuf>>(value.get())
        .ok()
        .filter(|_| !value.get().starts_with('['));
    let bytes = text.ok_or_else(|| format!("'{field}' is not a valid string"))?.unwrap_or_default();
    Ok(String::from_utf8(bytes.into_vec())
        .unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into_owned()))
}
