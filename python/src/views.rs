//! Reports as the classes of `tallygram._views`, which a notebook can display.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::compare::{self, Outcome};
use tallygram::inspect::{Explanation, Table};

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("tallygram._views")?.getattr(name)
}

pub(crate) fn table<'py>(py: Python<'py>, table: &Table) -> PyResult<Bound<'py, PyAny>> {
    let json = serde_json::to_string(table).expect("a table is plain data");
    class(py, "Table")?.call1((json, table.to_string(), table.html(), table.heat_map()))
}

pub(crate) fn explanation<'py>(
    py: Python<'py>,
    explanation: &Explanation,
) -> PyResult<Bound<'py, PyAny>> {
    let json = serde_json::to_string(&explanation.tokens).expect("an explanation is plain data");
    let log10_prob = explanation.log10_prob.unwrap_or(f64::NAN);
    class(py, "Explanation")?.call1((json, log10_prob, explanation.to_string(), explanation.html()))
}

pub(crate) fn comparison<'py>(
    py: Python<'py>,
    outcomes: &[Outcome],
    rows: Vec<Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let plot = compare::plot("the corpus", outcomes);
    class(py, "Comparison")?.call1((rows, compare::table(outcomes), compare::html(outcomes), plot))
}
