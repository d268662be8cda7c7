//! `compare`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::Split;
use tallygram::compare::{Comparison, Outcome};

use crate::error::{OrRaise, invalid};
use crate::model::figures;
use crate::options::{Options, Reading, Tokenizing};
use crate::source::Source;

/// Train every smoother at each of `orders` (by default 1, 2 and 3), and evaluate it.
///
/// The test text is `test`, or else the share `test_ratio` of `source`, chosen by `seed`. Returns
/// a row for each order and smoother. The options are those of `TextOptions`.
#[pyfunction]
#[pyo3(signature = (source, test = None, *, orders = None, test_ratio = 0.25, seed = 0, **options))]
pub(crate) fn compare<'py>(
    py: Python<'py>,
    mut source: Source<'py>,
    test: Option<Source<'py>>,
    orders: Option<Vec<usize>>,
    test_ratio: f64,
    seed: u64,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let options = Options::new(py, options)?;
    let (jobs, reading) = (options.jobs()?, Reading::take(&options)?);
    let tokenizing = Tokenizing::take(&options)?;
    options.finish()?;
    if test_ratio == 0.0 {
        return Err(invalid("test_ratio", "0; use a share between 0 and 1"));
    }
    let documents = source.documents(jobs, &reading)?;
    let (train, test) = match test {
        Some(mut test) => (documents, test.documents(jobs, &reading)?),
        None => {
            let parts = Split::new().test(test_ratio).seed(seed).apply(documents).or_raise()?;
            (parts.train, parts.test)
        }
    };
    let comparison = orders.into_iter().fold(Comparison::new().seed(seed), Comparison::orders);
    let outcomes =
        jobs.run(|| comparison.tokenizer(tokenizing.build(&train)?).run(&train, &test))?;
    outcomes.into_iter().map(|outcome| row(py, outcome)).collect()
}

fn row(py: Python<'_>, outcome: Outcome) -> PyResult<Bound<'_, PyDict>> {
    let row = PyDict::new(py);
    row.set_item("smoother", outcome.smoother)?;
    row.set_item("order", outcome.order)?;
    row.set_item("method", outcome.method)?;
    row.set_item("unseen_ngrams", outcome.unseen_ngrams)?;
    row.update(figures(py, &outcome.metrics)?.as_mapping())?;
    row.set_item("notices", outcome.notices)?;
    Ok(row)
}
