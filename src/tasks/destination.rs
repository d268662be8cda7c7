//! Where a job writes its model, and in which form.

use std::io::{self, Write};

use crate::engine::table::shape::Layout;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::io::content::Content;
use crate::io::output::Output;
use crate::model::backoff::Model;

/// An output for a model: ARPA for standard output and for a name that ends in `.arpa` (or
/// `.arpa.gz`, ...), and otherwise a native file.
#[derive(Debug)]
pub struct Destination<'a> {
    pub(super) output: Output<'a>,
    compact: bool,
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
        Self { output: output.into(), compact: false }
    }

    /// Writes a native file in the [compact](Layout::Compact) layout.
    #[must_use]
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    /// Fails now for whatever would stop the model from being written.
    ///
    /// # Errors
    /// If the form is impossible, or the output cannot or must not be written.
    pub fn check(&self) -> Result<()> {
        self.check_form()?;
        self.output.check_for(if self.output.is_arpa() {
            Content::Arpa
        } else {
            Content::NativeModel
        })
    }

    fn check_form(&self) -> Result<()> {
        if self.compact && self.output.is_arpa() {
            let problem = "ARPA has no compact form; use a name that does not end in .arpa";
            return Err(Error::parameter("--compact", problem));
        }
        Ok(())
    }

    /// Writes an estimate, packing it on the way.
    ///
    /// # Errors
    /// As for [`check`](Self::check), or if writing fails.
    pub fn write<F: Float>(self, estimate: &Estimate<str, F>) -> Result<()> {
        self.check_form()?;
        if self.compact {
            estimate.write_native(self.output, Layout::Compact)
        } else {
            estimate.save(self.output)
        }
    }

    /// The size of the file that [`write`](Self::write) would make.
    pub(super) fn bytes_of<F: Float>(&self, estimate: &Estimate<str, F>) -> Result<u64> {
        let name = if self.output.is_stdout() { "model.arpa".as_ref() } else { self.output.name() };
        let mut bytes = ByteCount(0);
        Destination::new(Output::to_writer(name, &mut bytes))
            .compact(self.compact)
            .write(estimate)?;
        Ok(bytes.0)
    }

    /// Writes a model. One that is compact already stays so.
    ///
    /// # Errors
    /// As for [`write`](Self::write), or if the model's own file is damaged.
    pub fn write_model<F: Float>(self, model: &Model<str, F>) -> Result<()> {
        self.check_form()?;
        if self.compact && model.layout() != Layout::Compact {
            self.check()?;
            return self.write(&model.to_estimate::<F>()?);
        }
        model.save(self.output)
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
