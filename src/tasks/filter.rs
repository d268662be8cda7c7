//! Keeping or annotating records by their perplexity.

use crate::error::{Error, Result};
use crate::float::Float;
use crate::io::content::Content;
use crate::io::encoding::encode;
use crate::io::input::Input;
use crate::io::json::{ascii_string, has_member};
use crate::io::lines::content;
use crate::io::output::Output;
use crate::io::reader::{CHUNK_BYTES, Source};
use crate::io::records::Record;
use crate::metrics::measure::Measure;
use crate::metrics::text::{Flush, Scored, score_records};
use crate::model::LanguageModel;
use crate::vocabulary::token::Word;

/// Copies the records of an input whose perplexity is within bounds, in parallel and in order.
///
/// A record is a line of text or of JSON Lines. Those kept are written byte for byte as they
/// came, in the input's encoding. A blank one has no perplexity, so any bound drops it. The
/// perplexity is that of [`Scorer::perplexity`](crate::Scorer::perplexity), which unknown words
/// never win.
///
/// ```
/// use tallygram::{Counter, Filter, Input, KneserNey, Model, Output, SparseCounter};
///
/// let mut counter = SparseCounter::new(3)?;
/// counter.read("examples/sample.txt")?;
/// let model: Model = counter.finish()?.estimate(&KneserNey::new())?;
/// let lines = Input::from_text("the train is late .\nlate the . is qzx\n");
/// let mut kept = Vec::new();
/// Filter::new(None, Some(100.0))?.run(&model, lines, Output::to_writer("kept", &mut kept))?;
/// assert_eq!(kept, b"the train is late .\n");
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Filter {
    min: Option<f64>,
    max: Option<f64>,
    annotate: bool,
    key: Option<String>,
}

/// What a [`Filter`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filtered {
    /// Records read.
    pub records: u64,
    /// Records written.
    pub kept: u64,
    /// Tokens read, without EOS.
    pub tokens: u64,
    /// Unknown tokens read. If they are most, the text does not suit the model.
    pub oov: u64,
}

/// What is to be written of some records.
#[derive(Default)]
struct Kept {
    bytes: Vec<u8>,
    counts: Filtered,
}

impl Kept {
    /// Passes a long record on in parts, so that it is not held twice.
    #[inline]
    fn add(&mut self, bytes: &[u8], flush: Flush<'_, Self>) -> Result<()> {
        for part in bytes.chunks(CHUNK_BYTES) {
            self.bytes.extend_from_slice(part);
            if part.len() == CHUNK_BYTES {
                flush(self)?;
            }
        }
        Ok(())
    }
}

impl Filter {
    /// Keeps the records from `min` to `max` perplexity, both included and both optional.
    ///
    /// # Errors
    /// Unless 0 ≤ `min` ≤ `max`.
    pub fn new(min: Option<f64>, max: Option<f64>) -> Result<Self> {
        let low = min.unwrap_or(0.0);
        let high = max.unwrap_or(f64::INFINITY);
        if !(0.0 <= low && low <= high) {
            return Err(Error::parameter(
                "perplexity bounds",
                format!("{low} to {high}; use 0 <= min <= max"),
            ));
        }
        Ok(Self { min, max, annotate: false, key: None })
    }

    /// Adds each record's perplexity: before a line of text, with a tab, or to a JSON object as
    /// its member `perplexity`, which is `null` unless finite.
    #[must_use]
    pub fn annotate(self, annotate: bool) -> Self {
        Self { annotate, ..self }
    }

    /// Names the JSON member that [`annotate`](Self::annotate) adds. A record that has such a
    /// member already is an error, so that nothing of it is lost.
    #[must_use]
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self }
    }

    /// Filters `input` into `output`.
    ///
    /// # Errors
    /// If the input cannot be read or is the output, or if the output would replace a file that
    /// is not text.
    pub fn run<'a, T: Word + ?Sized, F: Float>(
        &self,
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
        output: impl Into<Output<'a>>,
    ) -> Result<Filtered> {
        let input = input.into();
        let mut output = output.into();
        output.existing().keep(&input)?;
        let mut reader = input.open_to_copy()?;
        let source = reader.source.clone();
        if self.key.is_some() && !(self.annotate && source.field.is_some()) {
            return Err(Error::parameter("--key", "it needs --annotate and --field"));
        }
        output.encoding = Some(source.encoding);
        let unknown_penalty = model.unknown_penalty();
        let visit = |scored: Scored<'_, F>, kept: &mut Kept, flush: Flush<'_, Kept>| {
            let measure = scored.added_to(Measure::ranking(unknown_penalty))?;
            let perplexity = measure.perplexity().unwrap_or(f64::NAN);
            kept.counts.records += 1;
            kept.counts.tokens += measure.metrics.tokens() - measure.metrics.lines();
            kept.counts.oov += measure.metrics.oov();
            if !self.admits(perplexity) {
                return Ok(());
            }
            kept.counts.kept += 1;
            let (place, annotation) = self.annotation(scored.record, perplexity, &source)?;
            let (before, after) = scored.record.bytes.split_at(place);
            for bytes in [before, &encode(&annotation, source.encoding), after] {
                kept.add(bytes, flush)?;
            }
            Ok(())
        };
        output.write(Content::Text, |sink| {
            let mut all = Filtered::default();
            sink.put(&std::mem::take(&mut reader.mark))?;
            score_records(model, reader, visit, |Kept { bytes, counts }| {
                all.records += counts.records;
                all.kept += counts.kept;
                all.tokens += counts.tokens;
                all.oov += counts.oov;
                sink.put_now(bytes)?;
                bytes.clear();
                *counts = Filtered::default();
                Ok(())
            })?;
            Ok(all)
        })
    }

    fn admits(&self, perplexity: f64) -> bool {
        self.min.is_none_or(|min| perplexity >= min) && self.max.is_none_or(|max| perplexity <= max)
    }

    /// The text to add to a record, and the place for it among the record's bytes.
    fn annotation(
        &self,
        record: &Record<'_>,
        perplexity: f64,
        source: &Source,
    ) -> Result<(usize, String)> {
        let is_json = source.field.is_some();
        if !self.annotate || is_json && content(record.line).is_empty() {
            return Ok((0, String::new()));
        }
        let mut buffer = zmij::Buffer::new();
        if !is_json {
            return Ok((0, [buffer.format(perplexity), "\t"].concat()));
        }
        let key = self.key.as_deref().unwrap_or("perplexity");
        if has_member(record.line, key) {
            let problem = format!("the record has its own '{key}'; name another member with --key");
            return Err(Error::line(&*source.name, record.number, problem));
        }
        let value = if perplexity.is_finite() { buffer.format(perplexity) } else { "null" };
        // From the closing brace on, the line is ASCII, which has one spelling in any encoding.
        let end = &record.line[record.line.rfind('}').unwrap_or(0)..];
        let place = record.bytes.len().saturating_sub(encode(end, source.encoding).len());
        Ok((place, format!(",{}:{value}", ascii_string(key))))
    }
}
