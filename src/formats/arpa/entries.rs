//! Parsing the lines of one ARPA section.

use std::f64::consts::LN_10;

use super::outline::{SectionReader, Title};
use super::repairs::REMEDY;
use crate::engine::runtime::pipeline;
use crate::engine::trie::{MAX_NGRAMS, too_many};
use crate::error::{Error, Result, excerpt};
use crate::float::Float;
use crate::io::lines::byte_lines;
use crate::io::reader::{Source, TextChunk};
use crate::text::pieces::Pieces;
use crate::vocabulary::token::Id;

/// The entries on some lines of a section.
#[derive(Default)]
pub(super) struct Entries<F> {
    chunk: TextChunk,
    /// The words of all entries, back to back.
    pub(super) words: Pieces,
    /// The line of each entry.
    pub(super) lines: Vec<u64>,
    /// The natural logs of each entry's probability and back-off weight.
    pub(super) weights: Vec<[F; 2]>,
    // The rest are buffers for the caller.
    pub(super) ids: Vec<Id>,
    pub(super) queries: Vec<[u32; 2]>,
    pub(super) parents: Vec<u32>,
}

/// The line of each entry of a section.
#[derive(Default)]
pub(super) struct LineNumbers {
    /// Each entry at which entries and lines fall out of step, with its line.
    jumps: Vec<(usize, u64)>,
    len: usize,
}

impl LineNumbers {
    pub(super) fn extend(&mut self, lines: &[u64]) {
        for (at, &line) in (self.len..).zip(lines) {
            if self.jumps.last().is_none_or(|&(first, start)| start + (at - first) as u64 != line) {
                self.jumps.push((at, line));
            }
        }
        self.len += lines.len();
    }

    pub(super) fn get(&self, entry: usize) -> u64 {
        let (first, line) = self.jumps[self.jumps.partition_point(|&(at, _)| at <= entry) - 1];
        line + (entry - first) as u64
    }
}

impl SectionReader<'_> {
    /// Parses the section of `n`-grams in parallel, passing each batch to `work`, and then in
    /// order to `commit`. There must be `expected` of them.
    pub(super) fn entries<F: Float>(
        &mut self,
        n: usize,
        expected: usize,
        work: impl Fn(&mut Entries<F>) -> Result<()> + Sync,
        mut commit: impl FnMut(&mut Entries<F>) -> Result<()> + Send,
    ) -> Result<()> {
        let source = self.reader.source.clone();
        let mut found = 0;
        let most = if self.repairs.is_some() { MAX_NGRAMS } else { expected };
        let fault = |problem: String| Error::file(&*source.name, problem);
        let early = || fault(format!("it ends early, inside the {n}-grams, with no \\end\\"));
        if self.next == Some(Title::Grams(n)) {
            self.next = None;
            pipeline::stream(
                |entries: &mut Entries<F>| match self.fill(&mut entries.chunk)? {
                    true if self.next.is_none() && !entries.chunk.bytes().ends_with(b"\n") => {
                        Err(early())
                    }
                    filled => Ok(filled),
                },
                |entries| entries.parse(n, &source).and_then(|()| work(entries)),
                |entries| {
                    found += entries.lines.len();
                    // Past the header's count the file is refused, and only the total is wanted.
                    if found <= most { commit(entries) } else { Ok(()) }
                },
            )?;
        }
        let miscount = format!("{n}-grams: header says {expected}, found {found}");
        match (self.next, &mut self.repairs) {
            (None, _) => Err(early()),
            _ if found == expected => Ok(()),
            (_, None) => Err(fault(format!("{miscount}; {REMEDY}"))),
            _ if found > most => Err(too_many(n - 1)),
            (_, Some(repairs)) => {
                repairs.note(miscount);
                Ok(())
            }
        }
    }
}

impl<F: Float> Entries<F> {
    fn parse(&mut self, n: usize, source: &Source) -> Result<()> {
        let Self { chunk, words, lines: numbers, weights, .. } = self;
        words.clear();
        numbers.clear();
        weights.clear();
        let text = chunk.text_bytes(source)?;
        words.push_fields(text);
        let mut line_end = 0;
        let mut next = 0;
        let mut kept = 0;
        for (line, number) in byte_lines(text).zip(chunk.first_line..) {
            line_end += line.len();
            let first = next;
            next += words.spans[first..]
                .iter()
                .take_while(|span| span.end as usize <= line_end)
                .count();
            let refuse = |problem: String| Error::line(&*source.name, number, problem);
            let log10 = |at: usize, what: &str| match fast_float2::parse::<f64, _>(words.get(at)) {
                Ok(value) if value < 1e30 => Ok(value),
                Ok(value) if value.is_nan() => Err(refuse(format!("{what} is NaN"))),
                _ => Err(refuse(format!(
                    "{what} '{}' is not a usable number",
                    excerpt(&String::from_utf8_lossy(words.get(at)))
                ))),
            };
            let backoff = match next - first {
                0 => continue,
                // A page break.
                1 if line.trim_ascii().is_empty() => continue,
                fields if fields == n + 1 => 0.0,
                fields if fields == n + 2 => log10(first + n + 1, "back-off")?,
                _ => {
                    let line = excerpt(String::from_utf8_lossy(line).trim());
                    let wanted = format!("a probability, {n} word(s) and an optional back-off");
                    return Err(refuse(format!("expected {wanted}, found '{line}'")));
                }
            };
            let prob = log10(first, "probability")?;
            // Some tools round a certain event to just above zero.
            if prob > 1e-3 {
                return Err(refuse(format!("log10 probability {prob} is above 0")));
            }
            weights.push([F::of(prob.min(0.0) * LN_10), F::of(backoff * LN_10)]);
            numbers.push(number);
            for field in first + 1..=first + n {
                words.spans[kept] = words.spans[field];
                kept += 1;
            }
        }
        words.spans.truncate(kept);
        Ok(())
    }
}
