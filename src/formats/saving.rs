//! Saving a model in any format.

use super::arpa::write::no_arpa_form;
use super::kenlm;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::shape::Layout;
use crate::error::Result;
use crate::estimate::Estimate;
use crate::float::Float;
use crate::io::content::Content;
use crate::io::format::Format;
use crate::io::output::Output;
use crate::model::backoff::Model;
use crate::model::stored::Stored;
use crate::vocabulary::token::Spell;

impl<T: Spell + ?Sized, F: Float> Model<T, F> {
    /// Writes the model in the [`Format`] of the output. In the model's own
    /// [`format`](Self::format), its table is copied as it is.
    ///
    /// # Errors
    /// As for [`Estimate::save`] and [`to_estimate`](Self::to_estimate).
    pub fn save<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let output = output.into();
        let format = output.model_format();
        match &*self.table {
            Stored::Native(table) if format == Format::Native => self.write_table(table, output),
            Stored::Kenlm(file) if file.is_whole && format == self.format() => {
                output.write(Content::KenlmModel, |sink| {
                    let bytes = &file.table.bytes;
                    Workspace::unbounded()
                        .in_turn(bytes.chunks(1 << 20), |piece| sink.put(piece))?;
                    bytes.check()
                })
            }
            _ => {
                output.check_for(format.content())?;
                self.to_estimate::<F>()?.save(output)
            }
        }
    }

    /// Writes ARPA, whatever the output's name.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn write_arpa<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        self.save(output.into().format(Format::Arpa))
    }
}

impl<T: Spell + ?Sized, F: Float> Estimate<T, F> {
    /// Writes the estimate in the [`Format`] of the output. A native file gets the fast layout.
    ///
    /// # Errors
    /// If the [`Output`] fails or is refused, the format cannot hold an MLE model or one of this
    /// order, or the file that this comes from is damaged.
    pub fn save<'a>(&self, output: impl Into<Output<'a>>) -> Result<()> {
        let output = output.into();
        match output.model_format() {
            Format::Native => self.write_native(output, Layout::Fast),
            Format::Arpa => self.write_arpa(output),
            _ if self.origin.seen_contexts_only => Err(no_arpa_form()),
            format => kenlm::write::write(self, output, format),
        }
    }
}
