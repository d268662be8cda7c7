//! The outline of an ARPA file: its header, and where each section ends.

use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memmem, memrchr};

use super::{COMMENT, Extras};
use crate::engine::trie::{MAX_NGRAMS, MAX_ORDER};
use crate::error::{Error, Result, excerpt};
use crate::io::lines::lines;
use crate::io::reader::{Reader, TextChunk};

/// Lines of free text that may come before `\data\`.
const MAX_PREAMBLE: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Title {
    Grams(usize),
    End,
}

pub(super) struct SectionReader {
    pub(super) reader: Reader,
    /// The title that ended the last section, once it is reached.
    pub(super) next: Option<Title>,
    /// See [`Extras::zeros`].
    pub(super) has_zeros: bool,
}

pub(super) struct Header {
    pub(super) counts: Vec<usize>,
    pub(super) extras: Extras,
}

impl SectionReader {
    /// Fills `chunk` from the present section. False at its end, or at the end of the file.
    pub(super) fn fill(&mut self, chunk: &mut TextChunk) -> Result<bool> {
        if self.next.is_some() || !self.reader.fill(chunk)? {
            return Ok(false);
        }
        if let Some((line, title)) = first_title(chunk.bytes()) {
            self.reader.cut_short(chunk, line.start, line.end);
            self.next = Some(title);
        }
        Ok(true)
    }

    pub(super) fn header(&mut self) -> Result<Header> {
        let source = self.reader.source.clone();
        let name = &*source.name;
        let mut chunk = TextChunk::default();
        let not_arpa = || {
            Error::file(
                name,
                "it is not a model: it is not a native file, and has no ARPA \\data\\ line",
            )
        };
        let mut json = String::new();
        let mut preamble = 0;
        let mut counts = None;
        while self.fill(&mut chunk)? {
            for (line, number) in
                lines(chunk.text(&source)?).map(str::trim_ascii).zip(chunk.first_line..)
            {
                match (&mut counts, line.strip_prefix(COMMENT)) {
                    (Some(_), _) if line.is_empty() || line.starts_with('#') => {}
                    (Some(counts), _) => add_count(counts, line, name, number)?,
                    (None, Some(piece)) => json += piece.strip_suffix('|').unwrap_or(piece),
                    (None, None) if line == "\\data\\" => counts = Some(Vec::new()),
                    (None, None) if preamble == MAX_PREAMBLE => return Err(not_arpa()),
                    (None, None) => preamble += 1,
                }
            }
        }
        let counts = counts.ok_or_else(not_arpa)?;
        if counts.is_empty() || self.next.is_none() {
            return Err(Error::file(name, "it ends early, or its header has no 'ngram 1=' line"));
        }
        let extras =
            if json.is_empty() { Ok(Extras::default()) } else { serde_json::from_str(&json) };
        let damaged =
            |error| Error::file(name, format!("its '{COMMENT}' comment is damaged ({error})"));
        Ok(Header { counts, extras: extras.map_err(damaged)? })
    }
}

fn add_count(counts: &mut Vec<usize>, line: &str, name: &Path, number: u64) -> Result<()> {
    let refuse = |problem: String| Error::line(name, number, problem);
    let n = counts.len() + 1;
    let parts = line.strip_prefix("ngram").and_then(|rest| rest.split_once('='));
    let count = parts.filter(|(order, _)| order.trim().parse() == Ok(n));
    let count: u128 = count
        .and_then(|(_, count)| count.trim().parse().ok())
        .ok_or_else(|| refuse(format!("expected 'ngram {n}=COUNT', found '{}'", excerpt(line))))?;
    if n > MAX_ORDER {
        return Err(refuse(format!("the order is past the limit of {MAX_ORDER}")));
    }
    if count > MAX_NGRAMS as u128 {
        return Err(refuse(format!(
            "{n}-grams: header says {count}, past the limit of {MAX_NGRAMS}"
        )));
    }
    counts.push(count as usize);
    Ok(())
}

/// The first line of `text` that is a section title.
fn first_title(text: &[u8]) -> Option<(Range<usize>, Title)> {
    let find = |needle: &'static [u8]| {
        let mut from = 0;
        while let Some(at) = memmem::find(&text[from..], needle).map(|at| from + at) {
            let start = memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
            from = memchr(b'\n', &text[at..]).map_or(text.len(), |end| at + end + 1);
            if let Some(title) = parse_title(text[start..from].trim_ascii()) {
                return Some((start..from, title));
            }
        }
        None
    };
    [find(b"-grams:"), find(b"\\end\\")].into_iter().flatten().min_by_key(|(line, _)| line.start)
}

fn parse_title(line: &[u8]) -> Option<Title> {
    match line.strip_prefix(b"\\")? {
        b"end\\" => Some(Title::End),
        rest => str::from_utf8(rest.strip_suffix(b"-grams:")?).ok()?.parse().ok().map(Title::Grams),
    }
}
