//! Counts and probabilities as a table of context by token.

use std::fmt::{Display, Formatter};

use ndarray::{Array1, Array2};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::page::{Grid, Page, figure, phrase, visible};
use super::selection::Selection;
use crate::count::counts::Counts;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::model::LanguageModel;
use crate::model::backoff::Model;
use crate::vocabulary::token::{EOS, Id, Spell};

/// Counts and probabilities, with a row for each context and a column for each token.
///
/// ```
/// use tallygram::inspect::{Selection, Table};
/// use tallygram::{Counter, Mle, SparseCounter};
///
/// let mut counter = SparseCounter::closed(2)?;
/// counter.add_text("A A B\nA B")?;
/// let counts = counter.finish()?;
/// let table = Table::new(&counts, &counts.model(&Mle)?, &Selection::Default)?;
/// assert_eq!(table.tokens, ["</s>", "A", "B"]);
/// assert_eq!(table.counts.row(1).to_vec(), [0.0, 1.0, 2.0]);
/// println!("{table}");
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// The tokens of each row's context.
    pub contexts: Vec<Vec<String>>,
    /// The token of each column.
    pub tokens: Vec<String>,
    /// How often each token followed each context.
    pub counts: Array2<f64>,
    /// How often anything followed each context, whether or not it has a column or was cut off.
    pub totals: Array1<f64>,
    /// The probability of each token after each context. A row with no distribution is all NaN.
    pub probs: Array2<f64>,
    /// The number of outcomes, which is the V of the formulas.
    pub outcomes: usize,
    /// How the model was made.
    pub method: String,
    /// What the smoother had to report.
    pub notices: Vec<String>,
    /// The number of outcomes that have no column.
    left_out: usize,
}

impl Table {
    /// The table of `model`, which was made from `counts`.
    ///
    /// # Errors
    /// If the selection is too large or names an unknown token, or the model is of other counts.
    pub fn new<T: Spell + ?Sized, F: Float>(
        counts: &Counts<T>,
        model: &Model<T, F>,
        selection: &Selection,
    ) -> Result<Self> {
        let vocabulary = model.vocabulary();
        let has_same_ids = vocabulary.len() == counts.vocabulary().len()
            && vocabulary.tokens().eq(counts.vocabulary().tokens());
        if !has_same_ids || model.order() > counts.order() {
            return Err(Error::Incompatible("the model was not made from these counts".into()));
        }
        let tokens = selection.tokens(counts)?;
        let contexts = selection.contexts(counts, model.order(), &tokens)?;
        let states = Vec::from_iter(contexts.iter().map(|context| model.state_after(context)));
        let shape = (contexts.len(), tokens.len());
        let count = |(row, column): (usize, usize)| {
            counts.weight_after(&contexts[row], tokens[column]).as_f64()
        };
        let prob = |(row, column): (usize, usize)| {
            model.step(&states[row], tokens[column]).0.prob().map_or(f64::NAN, F::as_f64)
        };
        let total = |context: &[Id]| match context.last() {
            Some(&last) if counts.run.is_cut_off && last != EOS => counts.weight(context),
            _ => counts.total_weight(context),
        };
        let show = |ids: &Vec<Id>| Vec::from_iter(ids.iter().map(|&id| vocabulary.show(id)));
        let outcomes = vocabulary.outcomes();
        let table = Self {
            counts: Array2::from_shape_fn(shape, count),
            totals: contexts.iter().map(|context| total(context).as_f64()).collect(),
            probs: Array2::from_shape_fn(shape, prob),
            contexts: contexts.iter().map(show).collect(),
            left_out: outcomes.len() - tokens.iter().filter(|id| outcomes.contains(id)).count(),
            tokens: show(&tokens),
            outcomes: outcomes.len(),
            method: model.method().to_owned(),
            notices: model.notices().to_vec(),
        };
        model.check().map(|()| table)
    }

    /// The table as HTML, for a notebook.
    pub fn html(&self) -> String {
        self.page().html()
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        let Self { outcomes, left_out, method, .. } = self;
        page.line("Counts, with a row for each context");
        page.grid(self.grid(Some("total"), |row| {
            let counts = self.counts.row(row);
            let others = (*left_out > 0).then(|| self.totals[row] - counts.sum());
            let cells = counts.iter().copied().chain(others).chain([self.totals[row]]);
            cells.map(|count| ((count * 1e6).round() / 1e6 + 0.0).to_string()).collect()
        }));
        page.line(format!("Probabilities under {method}, over {outcomes} outcomes"));
        page.grid(self.grid(None, |row| {
            let probs = self.probs.row(row);
            // What is left of one is rounded, as it can be all rounding error.
            let others =
                (*left_out > 0).then(|| ((1.0 - probs.sum()) * 1e6).round().max(0.0) / 1e6);
            match probs[0].is_nan() {
                true => vec!["undefined".to_owned()],
                false => probs.iter().copied().chain(others).map(figure).collect(),
            }
        }));
        if *left_out > 0 {
            page.line(format!("(others): the {left_out} outcomes that have no column"));
        }
        self.notices.iter().for_each(|notice| page.line(format!("note: {notice}")));
        page
    }

    /// A grid with a column for each token, one for the others if there are any, and then `last`.
    fn grid(&self, last: Option<&str>, cells: impl Fn(usize) -> Vec<String>) -> Grid {
        let tokens = self.tokens.iter().map(|token| visible(token));
        let extras = (self.left_out > 0).then_some("(others)").into_iter().chain(last);
        let heading =
            Vec::from_iter(["".into()].into_iter().chain(tokens).chain(extras.map(Into::into)));
        let mut grid = Grid::new(heading.len(), &[0]);
        grid.heading(heading);
        for (row, context) in self.contexts.iter().enumerate() {
            grid.row([phrase(context)].into_iter().chain(cells(row)));
        }
        grid
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        self.page().fmt(f)
    }
}

/// The public fields, with arrays as lists of rows, and nothing for a row with no distribution.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = |array: &Array2<f64>| {
            Vec::from_iter(
                array.rows().into_iter().map(|row| (!row[0].is_nan()).then(|| row.to_vec())),
            )
        };
        let mut fields = serializer.serialize_struct("Table", 8)?;
        fields.serialize_field("method", &self.method)?;
        fields.serialize_field("outcomes", &self.outcomes)?;
        fields.serialize_field("contexts", &self.contexts)?;
        fields.serialize_field("tokens", &self.tokens)?;
        fields.serialize_field("counts", &rows(&self.counts))?;
        fields.serialize_field("totals", &self.totals.to_vec())?;
        fields.serialize_field("probs", &rows(&self.probs))?;
        fields.serialize_field("notices", &self.notices)?;
        fields.end()
    }
}
