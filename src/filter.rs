//! Keeping or annotating records by their perplexity.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};
use crate::float::Float;
use crate::io::input::Input;
use crate::io::output::Output;
use crate::io::records::json_members;
use crate::metrics::Metrics;
use crate::metrics::text::{Scored, score_records};
use crate::model::LanguageModel;
use crate::vocabulary::token::Word;

/// Copies the records of an input whose perplexity is within bounds, in parallel and in order.
///
/// A record is a line of text or of JSON Lines. Those kept are written byte for byte as they
/// came, in the input's encoding. A blank one has no perplexity, so any bound drops it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter {
    min: Option<f64>,
    max: Option<f64>,
    annotate: bool,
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

impl Filter {
    /// Keeps the records from `min` to `max` perplexity, both included and both optional.
    pub fn new(min: Option<f64>, max: Option<f64>) -> Result<Self> {
        let (low, high) = (min.unwrap_or(0.0), max.unwrap_or(f64::INFINITY));
        if !(0.0 <= low && low <= high) {
            return Err(Error::parameter(
                "perplexity bounds",
                format!("{low} to {high}; use 0 <= min <= max"),
            ));
        }
        Ok(Self { min, max, annotate: false })
    }

    /// Adds each record's perplexity: before a line of text, with a tab, or to a JSON object as
    /// its member `perplexity`, which is `null` unless finite.
    pub fn annotate(self, annotate: bool) -> Self {
        Self { annotate, ..self }
    }

    /// Filters `input` into `output`.
    pub fn run<'a, T: Word + ?Sized, F: Float>(
        &self,
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
        output: impl Into<Output<'a>>,
    ) -> Result<Filtered> {
        let reader = input.into().open()?;
        let (encoding, json) = (reader.source.encoding, reader.source.field.is_some());
        let visit = |record: Scored<'_, F>, (text, counts): &mut (String, Filtered)| {
            let mut metrics = Metrics::new();
            record.add_to(&mut metrics);
            let perplexity = metrics.perplexity().unwrap_or(f64::NAN);
            counts.records += 1;
            counts.tokens += metrics.tokens() - metrics.lines();
            counts.oov += metrics.oov();
            if self.min.is_none_or(|min| perplexity >= min)
                && self.max.is_none_or(|max| perplexity <= max)
            {
                counts.kept += 1;
                self.write(record.raw, perplexity, json, text);
            }
            Ok(())
        };
        output.into().text(|sink| {
            let mut all = Filtered::default();
            if reader.marked {
                sink.put(&encode("\u{feff}", encoding))?;
            }
            score_records(model, reader, visit, |(text, counts)| {
                all.records += counts.records;
                all.kept += counts.kept;
                all.tokens += counts.tokens;
                all.oov += counts.oov;
                sink.put_now(&encode(text, encoding))?;
                text.clear();
                *counts = Filtered::default();
                Ok(())
            })?;
            Ok(all)
        })
    }

    fn write(&self, raw: &str, perplexity: f64, json: bool, out: &mut String) {
        let mut buffer = zmij::Buffer::new();
        if !self.annotate || json && raw.trim_ascii().is_empty() {
            return out.push_str(raw);
        }
        if !json {
            return out.extend([buffer.format(perplexity), "\t", raw]);
        }
        let value = if perplexity.is_finite() { buffer.format(perplexity) } else { "null" };
        let members = raw.contains("perplexity").then(|| json_members(raw).ok()).flatten();
        match members.and_then(|members| Some(members.get("perplexity")?.get())) {
            Some(old) => {
                let start = old.as_ptr().addr() - raw.as_ptr().addr();
                out.extend([&raw[..start], value, &raw[start + old.len()..]]);
            }
            None => {
                let (members, end) = raw.split_at(raw.rfind('}').unwrap_or(0));
                out.extend([members, ",\"perplexity\":", value, end]);
            }
        }
    }
}

fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> std::borrow::Cow<'a, [u8]> {
    match encoding {
        _ if encoding == UTF_8 => text.as_bytes().into(),
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0,
    }
}
