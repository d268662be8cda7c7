//! Where a job writes its model, and in which form.

use std::io::{self, Write};

use crate::engine::table::shape::Layout;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::formats::kenlm::write::check_order;
use crate::io::format::Format;
use crate::io::output::Output;
use crate::model::LanguageModel;
use crate::model::backoff::Model;
use crate::vocabulary::unk::check_unk_spelling;

/// An output for a model, which is written in the output's [`Format`].
#[derive(Debug)]
pub struct Destination<'a> {
    pub(super) output: Output<'a>,
    compact: bool,
    unk: Option<String>,
}

/// A native file in the fast layout that goes nowhere, to measure a model by.
impl Default for Destination<'_> {
    fn default() -> Self {
        Self::new(Output::to_writer("model.tg", io::sink()))
    }
}

impl<'a> Destination<'a> {
    /// The model goes to `output`.
    pub fn new(output: impl Into<Output<'a>>) -> Self {
        Self { output: output.into(), compact: false, unk: None }
    }

    /// Writes a native file in the [compact](Layout::Compact) layout.
    #[must_use]
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    /// Gives the model this [spelling of UNK](Estimate::with_unk_spelling), if it is some.
    #[must_use]
    pub fn unk(self, spelling: Option<String>) -> Self {
        Self { unk: spelling, ..self }
    }

    /// Fails now for whatever would stop any model from being written.
    ///
    /// # Errors
    /// If the form is impossible, or the output cannot or must not be written.
    pub fn check(&self) -> Result<()> {
        self.check_form()?;
        self.output.check_for(self.output.model_format().content())
    }

    /// Fails if the format cannot hold a model of `order`.
    pub(crate) fn check_order(&self, order: usize) -> Result<()> {
        if self.output.model_format().is_kenlm() { check_order(order) } else { Ok(()) }
    }

    fn check_form(&self) -> Result<()> {
        let format = self.output.model_format();
        if self.compact && format != Format::Native {
            let name = if format == Format::Arpa { "ARPA" } else { "a KenLM binary" };
            let problem =
                format!("{name} has no compact form; write a native file, such as NAME.tg");
            return Err(Error::parameter("--compact", problem));
        }
        match self.unk.as_deref() {
            Some(spelling) if format.is_kenlm() && spelling != "<unk>" => {
                Err(Error::parameter("--unk", "a KenLM binary always has <unk>; write ARPA"))
            }
            spelling => spelling.map_or(Ok(()), check_unk_spelling),
        }
    }

    /// Writes an estimate, packing it on the way. It comes back with a notice for each word or
    /// setting that other programs will not read as it is meant.
    ///
    /// # Errors
    /// As for [`check`](Self::check) and [`Estimate::save`].
    pub fn write<F: Float>(self, estimate: Estimate<str, F>) -> Result<Estimate<str, F>> {
        self.check_form()?;
        let mut estimate =
            self.unk.iter().try_fold(estimate, |estimate, unk| estimate.with_unk_spelling(unk))?;
        let cautions = estimate.vocabulary.cautions(self.output.model_format());
        self.save(&estimate)?;
        estimate.origin.notices.extend(cautions);
        Ok(estimate)
    }

    fn save<F: Float>(self, estimate: &Estimate<str, F>) -> Result<()> {
        match self.compact {
            true => estimate.write_native(self.output, Layout::Compact),
            false => estimate.save(self.output),
        }
    }

    /// The size of the file that [`write`](Self::write) would make.
    pub(super) fn bytes_of<F: Float>(&self, estimate: &Estimate<str, F>) -> Result<u64> {
        let mut bytes = ByteCount(0);
        let output = Output::to_writer(self.output.name(), &mut bytes);
        let output = output.format(self.output.model_format());
        Destination::new(output).compact(self.compact).save(estimate)?;
        Ok(bytes.0)
    }

    /// Writes a model, and returns the notices that [`write`](Self::write) adds. One that is compact
    /// already stays so.
    ///
    /// # Errors
    /// As for [`write`](Self::write), or if the model's own file is damaged.
    pub fn write_model<F: Float>(self, model: &Model<str, F>) -> Result<Vec<String>> {
        self.check()?;
        let format = self.output.model_format();
        let is_compact = model.format() == Format::Native && model.layout() == Layout::Compact;
        if self.unk.is_none() && (is_compact || !self.compact) {
            model.save(self.output)?;
        } else {
            let compact = self.compact || is_compact && format == Format::Native;
            self.compact(compact).write(model.to_estimate::<F>()?)?;
        }
        Ok(model.vocabulary().cautions(format))
    }
}

struct ByteCount(u64);

impl Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
