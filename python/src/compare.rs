//! `compare`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::compare::{Comparison, Outcome};

use crate::model::figures;
use crate::options::Options;
use crate::source::Source;
use crate::views;

/// Train every smoother at each of `orders` (by default 1, 2 and 3), and evaluate it.
///
/// The test text is `test`, or else the share `test_ratio` of `source`, chosen by `seed`. Returns
/// a row for each order and smoother. The options are those of `TextOptions`.
#[pyfunction]
#[pyo3(signature = (source, test = None, *, orders = None, test_ratio = 0.25, seed = 0, **options))]
pub(crate) fn compare<'py>(
    py: Python<'py>,
    source: Source,
    test: Option<Source>,
    orders: Option<Vec<usize>>,
    test_ratio: f64,
    seed: u64,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let options = Options::new(py, options)?;
    let job = options.job()?;
    let reading = options.reading()?;
    let tokenizing = options.tokenizing()?;
    options.finish()?;
    let corpus = source.corpus(&job, &reading)?;
    let test = test.map(|test| test.corpus(&job, &reading)).transpose()?;
    let comparison = Comparison::new().seed(seed).test_ratio(test_ratio);
    let comparison = orders.into_iter().fold(comparison, Comparison::orders);
    let outcomes = job.run(move || comparison.read(corpus, test, &tokenizing))?;
    let rows = outcomes.iter().map(|outcome| row(py, outcome)).collect::<PyResult<_>>()?;
    views::comparison(py, &outcomes, rows)
}

fn row<'py>(py: Python<'py>, outcome: &Outcome) -> PyResult<Bound<'py, PyDict>> {
    let row = PyDict::new(py);
    row.set_item("smoother", outcome.smoother)?;
    row.set_item("order", outcome.order)?;
    row.set_item("method", &outcome.method)?;
    row.set_item("unseen_ngrams", outcome.unseen_ngrams)?;
    row.update(figures(py, &outcome.metrics)?.as_mapping())?;
    row.set_item("notices", &outcome.notices)?;
    Ok(row)
}
