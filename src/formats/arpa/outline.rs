//! The outline of an ARPA file: its header, and where each section ends.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use super::extras::{COMMENT, Extras};
use super::repairs::{REMEDY, Repairs};
use crate::engine::trie::{MAX_NGRAMS, MAX_ORDER};
use crate::error::{Error, Result, excerpt};
use crate::formats::vocabulary::Settings;
use crate::io::lines::{byte_lines, lines};
use crate::io::reader::{Reader, TextChunk};

/// Lines of free text that may come before `\data\`.
const MAX_PREAMBLE: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Title {
    Grams(usize),
    End,
}

pub(super) struct SectionReader<'a> {
    pub(super) reader: Reader,
    /// The title that ended the last section, once it is reached.
    pub(super) next: Option<Title>,
    /// Where to note the faults that are mended, if any may be.
    pub(super) repairs: Option<&'a mut Repairs>,
}

pub(super) struct Header {
    pub(super) counts: Vec<usize>,
    /// Those of the comments.
    extras: Option<Extras>,
    announces_extras: bool,
}

impl SectionReader<'_> {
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
        let extras = self.preamble()?;
        let source = self.reader.source.clone();
        let name = &*source.name;
        let mut chunk = TextChunk::default();
        let mut header = Header { counts: Vec::new(), extras, announces_extras: false };
        while self.fill(&mut chunk)? {
            for (line, number) in
                lines(chunk.text(&source)?).map(str::trim_ascii).zip(chunk.first_line..)
            {
                if !line.is_empty() && !line.starts_with('#') {
                    let may_be_wrong = self.repairs.is_some();
                    header
                        .add_count(line, may_be_wrong)
                        .map_err(|problem| Error::line(name, number, problem))?;
                }
            }
        }
        if header.counts.is_empty() || self.next.is_none() {
            return Err(Error::file(name, "it ends early, or its header has no 'ngram 1=' line"));
        }
        Ok(header)
    }

    /// Reads up to `\data\`, and gives the extras of any comments. Free text may show anything else.
    fn preamble(&mut self) -> Result<Option<Extras>> {
        let source = self.reader.source.clone();
        let refuse = |problem: String| Error::file(&*source.name, problem);
        let mut chunk = TextChunk::default();
        let mut json = Vec::new();
        let mut free_lines = 0;
        while free_lines <= MAX_PREAMBLE && self.reader.fill(&mut chunk)? {
            let mut end = 0;
            let mut has_data = false;
            for line in byte_lines(chunk.text_bytes(&source)?) {
                end += line.len();
                let line = line.trim_ascii();
                if let Some(problem) = other_text(line) {
                    return Err(refuse(problem));
                }
                match line.strip_prefix(COMMENT.as_bytes()) {
                    Some(piece) => json.extend(piece.strip_suffix(b"|").unwrap_or(piece)),
                    None => free_lines += 1,
                }
                has_data = line == b"\\data\\";
                if has_data || free_lines > MAX_PREAMBLE {
                    break;
                }
            }
            if has_data {
                self.reader.cut_short(&mut chunk, 0, end);
                let extras = (!json.is_empty()).then(|| serde_json::from_slice(&json));
                return extras.transpose().map_err(|error| {
                    refuse(format!("its '{COMMENT}' comment is damaged ({error})"))
                });
            }
        }
        Err(refuse("it is not a model: it is not a native file or a KenLM binary, and has no ARPA \\data\\ line".into()))
    }

    /// Reads to the end of the file, and gives the extras wherever they are.
    pub(super) fn finish(&mut self, header: Header, lists_unk: bool) -> Result<Extras> {
        let mut chunk = TextChunk::default();
        let mut trailer = Vec::new();
        // A compressed stream is checked at its end.
        while self.reader.fill(&mut chunk)? {
            if header.announces_extras {
                trailer.extend(chunk.bytes());
            }
        }
        if header.extras.is_some() || !header.announces_extras {
            return Ok(header.extras.unwrap_or_default());
        }
        let lost = "the white space after \\end\\, which held its tokenizer and settings, is gone";
        match (Extras::from_white_space(&trailer), &mut self.repairs) {
            (Some(extras), _) => Ok(extras),
            (None, Some(repairs)) => {
                repairs.note(format_args!("{lost}, so it has the default ones"));
                let settings = Settings { open: lists_unk, ..Settings::default() };
                Ok(Extras { settings, ..Extras::default() })
            }
            (None, None) => Err(Error::file(
                &*self.reader.source.name,
                format!(
                    "{lost}; copy the file again, or 'tallygram convert --repair' does without"
                ),
            )),
        }
    }
}

/// What to say of a file that has this line before `\data\`, if that shows it is no ARPA.
fn other_text(line: &[u8]) -> Option<String> {
    match line {
        b"iARPA" | b"qARPA" => Some(format!(
            "it is IRSTLM's {}, which 'compile-lm --text=yes' turns into ARPA",
            line.escape_ascii()
        )),
        _ if line.starts_with(b"version https://git-lfs") => {
            Some("it is a Git LFS pointer, not the model; fetch that with 'git lfs pull'".into())
        }
        _ => None,
    }
}

impl Header {
    fn add_count(&mut self, line: &str, may_be_wrong: bool) -> Result<(), String> {
        let n = self.counts.len() + 1;
        let parts = line.strip_prefix("ngram").and_then(|rest| rest.split_once('='));
        let digits =
            parts.filter(|(order, _)| order.trim().parse() == Ok(n)).map(|(_, count)| count.trim());
        let count: u128 = digits
            .and_then(|digits| digits.parse().ok())
            .ok_or_else(|| format!("expected 'ngram {n}=COUNT', found '{}'", excerpt(line)))?;
        if n > MAX_ORDER {
            return Err(format!("the order is past the limit of {MAX_ORDER}"));
        }
        if count > MAX_NGRAMS as u128 && !may_be_wrong {
            return Err(format!(
                "{n}-grams: header says {count}, past the limit of {MAX_NGRAMS}; if that is wrong, {REMEDY}"
            ));
        }
        self.announces_extras |= n == 1 && digits == Some(&format!("0{count}"));
        self.counts.push(count.try_into().unwrap_or(usize::MAX));
        Ok(())
    }

    /// Whether our own writer made the file, and may have left out UNK or spelled it otherwise.
    pub(super) fn may_be_closed(&self) -> bool {
        self.extras.as_ref().map_or(self.announces_extras, |extras| !extras.settings.open)
    }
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
