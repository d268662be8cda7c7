//! Parsing the lines of one ARPA section.

use std::f64::consts::LN_10;

use super::decimal;
use super::outline::{SectionReader, Title};
use super::repairs::REMEDY;
use super::section::Dealt;
use crate::engine::runtime::pipeline;
use crate::engine::trie::{MAX_NGRAMS, too_many};
use crate::error::{Error, Result, excerpt};
use crate::float::Float;
use crate::io::lines::byte_lines;
use crate::io::reader::{Source, TextChunk};
use crate::text::pieces::{Pieces, Span};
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
    /// Where those two are written. An empty span stands for no back-off weight.
    numbers: Vec<[Span; 2]>,
    /// Their values, times [`decimal::SCALE`].
    scaled: Vec<[f64; 2]>,
    // The rest are buffers for the caller.
    pub(super) ids: Vec<Id>,
    pub(super) queries: Vec<[u32; 2]>,
    pub(super) parents: Vec<u32>,
    pub(super) dealt: Dealt<F>,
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
    /// Each step has a loop of its own, so that the processor can work on many lines at once.
    fn parse(&mut self, n: usize, source: &Source) -> Result<()> {
        let split = self.split(n, source);
        // A bad number is on an earlier line than any that could not be split.
        self.weigh(source).and(split)
    }

    /// Finds the words and the numbers of each line, up to any that has too few or too many.
    fn split(&mut self, n: usize, source: &Source) -> Result<()> {
        let Self { chunk, words, lines, numbers, .. } = self;
        words.clear();
        lines.clear();
        numbers.clear();
        let text = chunk.text_bytes(source)?;
        words.push_fields(text);
        let spans = &mut words.spans[..];
        let mut line_end = 0;
        let mut next = 0;
        let mut kept = 0;
        for (line, number) in byte_lines(text).zip(chunk.first_line..) {
            line_end += line.len();
            let first = next;
            let is_on_line = |span: &Span| span.end as usize <= line_end;
            // Nearly every line has the fields that it needs, which then need no counting.
            next += if spans.get(first + n).is_some_and(is_on_line) { n + 1 } else { 0 };
            next += spans[next..].iter().take_while(|span| is_on_line(span)).count();
            let backoff = match next - first {
                0 => continue,
                // A page break.
                1 if line.trim_ascii().is_empty() => continue,
                fields if fields == n + 1 => Span::default(),
                fields if fields == n + 2 => spans[next - 1],
                _ => {
                    let line = excerpt(String::from_utf8_lossy(line).trim());
                    let wanted = format!("a probability, {n} word(s) and an optional back-off");
                    let problem = format!("expected {wanted}, found '{line}'");
                    return Err(Error::line(&*source.name, number, problem));
                }
            };
            numbers.push([spans[first], backoff]);
            lines.push(number);
            for field in first + 1..first + 1 + n {
                spans[kept] = spans[field];
                kept += 1;
            }
        }
        words.spans.truncate(kept);
        Ok(())
    }

    /// Turns the numbers into weights.
    fn weigh(&mut self, source: &Source) -> Result<()> {
        let Self { words, lines, numbers, scaled, weights, .. } = self;
        let bytes = &words.bytes[..];
        scaled.resize(numbers.len(), [0.0; 2]);
        for (scaled, span) in scaled.as_flattened_mut().iter_mut().zip(numbers.as_flattened()) {
            *scaled = match bytes[span.start as usize..].first_chunk() {
                _ if span.end == 0 => 0.0,
                text => text
                    .and_then(|text| decimal::parse(text, span.range().len()))
                    .unwrap_or(f64::NAN),
            };
        }
        let natural =
            |[prob, backoff]: [f64; 2]| [prob.min(0.0), backoff].map(|log10| F::of(log10 * LN_10));
        weights.clear();
        weights.extend(scaled.iter().map(|pair| natural(pair.map(|value| value / decimal::SCALE))));
        for (at, &[prob, backoff]) in scaled.iter().enumerate() {
            let is_usual = prob <= 0.0 && !backoff.is_nan();
            if !is_usual {
                let logs = any_numbers(numbers[at].map(|span| &bytes[span.range()]));
                weights[at] =
                    natural(logs.map_err(|why| Error::line(&*source.name, lines[at], why))?);
            }
        }
        Ok(())
    }
}

/// A probability and a back-off weight in any form.
fn any_numbers([prob, backoff]: [&[u8]; 2]) -> Result<[f64; 2], String> {
    let parse = |field: &[u8], what: &str| match fast_float2::parse::<f64, _>(field) {
        Ok(value) if value < 1e30 => Ok(value),
        Ok(value) if value.is_nan() => Err(format!("{what} is NaN")),
        _ => {
            let field = excerpt(&String::from_utf8_lossy(field));
            Err(format!("{what} '{field}' is not a usable number"))
        }
    };
    let backoff = if backoff.is_empty() { 0.0 } else { parse(backoff, "back-off")? };
    let prob = parse(prob, "probability")?;
    // Some tools round a certain event to just above zero.
    if prob > 1e-3 {
        return Err(format!("log10 probability {prob} is above 0"));
    }
    Ok([prob, backoff])
}
