//! Token ids from Python: sequences of integers, and arrays, whose items never become objects.

use std::fmt::Display;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{
    PyByteArray, PyBytes, PyInt, PyList, PyMemoryView, PyRange, PySlice, PyString, PyTuple,
};

use crate::error::invalid;

/// One document's ids, not yet read.
pub(crate) struct Ids<'py>(Bound<'py, PyAny>);

impl<'py> Ids<'py> {
    /// `None` unless `object` is a sequence that begins with an integer or is empty, or an array of
    /// integers with one axis.
    pub(crate) fn of(object: &Bound<'py, PyAny>) -> Option<Self> {
        if object.is_instance_of::<PyString>()
            || object.is_instance_of::<PyBytes>()
            || object.is_instance_of::<PyByteArray>()
        {
            return None;
        }
        if is_sequence(object) {
            let is_integer = |first: Bound<'_, PyAny>| {
                first.is_instance_of::<PyInt>() || first.extract::<i64>().is_ok()
            };
            return object.get_item(0).map_or(true, is_integer).then(|| Self(object.clone()));
        }
        let view = view_of(object)?;
        let has_one_axis = view.getattr("ndim").ok()?.extract::<usize>().ok()? == 1;
        let format: String = view.getattr("format").ok()?.extract().ok()?;
        let has_integers = format.ends_with(|kind| "bBhHiIlLqQnN".contains(kind));
        (has_one_axis && has_integers).then(|| Self(view.into_any()))
    }

    /// [`Self::of`], or a `TypeError` that says that a `str` would do too.
    pub(crate) fn expect(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        Self::of(object).ok_or_else(|| {
            PyTypeError::new_err(format!("expected a str or token ids, not {}", object.get_type()))
        })
    }

    /// What [`Self::into_object`] gave.
    pub(crate) fn from_object(object: Bound<'py, PyAny>) -> Self {
        Self(object)
    }

    pub(crate) fn into_object(self) -> Py<PyAny> {
        self.0.unbind()
    }

    pub(crate) fn len(&self) -> PyResult<usize> {
        self.0.len()
    }

    /// Up to `len` of them from `start`.
    pub(crate) fn part(&self, start: usize, len: usize) -> PyResult<Self> {
        let slice = PySlice::new(self.0.py(), start as isize, (start + len) as isize, 1);
        self.0.get_item(slice).map(Self)
    }

    pub(crate) fn read(&self) -> PyResult<Vec<u32>> {
        if is_sequence(&self.0) {
            return self.0.try_iter()?.map(|id| in_range(id?.extract::<i128>()?)).collect();
        }
        let format: String = self.0.getattr("format")?.extract()?;
        let size: usize = self.0.getattr("itemsize")?.extract()?;
        let mut bytes: Vec<u8> =
            self.0.call_method0("tobytes")?.cast_into::<PyBytes>()?.as_bytes().into();
        let foreign: &[char] = if cfg!(target_endian = "little") { &['>', '!'] } else { &['<'] };
        if format.starts_with(foreign) {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        match (size, format.ends_with(char::is_lowercase)) {
            (1, true) => decode(&bytes, i8::from_ne_bytes),
            (1, false) => decode(&bytes, u8::from_ne_bytes),
            (2, true) => decode(&bytes, i16::from_ne_bytes),
            (2, false) => decode(&bytes, u16::from_ne_bytes),
            (4, true) => decode(&bytes, i32::from_ne_bytes),
            (4, false) => decode(&bytes, u32::from_ne_bytes),
            (_, true) => decode(&bytes, i64::from_ne_bytes),
            (_, false) => decode(&bytes, u64::from_ne_bytes),
        }
    }

    /// The ids as the library reads them: in decimal, with a line end for each `separator`.
    pub(crate) fn to_text(&self, separator: Option<u32>) -> PyResult<String> {
        let ids = self.read()?;
        let mut text = String::with_capacity(6 * ids.len());
        let mut buffer = itoa::Buffer::new();
        for id in ids {
            if Some(id) == separator {
                text.push('\n');
            } else {
                text.push_str(buffer.format(id));
                text.push(' ');
            }
        }
        Ok(text)
    }
}

/// The memory of an array. A tensor or a column has no buffer, but gives an array that does.
fn view_of<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyMemoryView>> {
    // The buffer of an Arrow scalar holds text.
    if is_arrow_scalar(object) {
        return view_of(&object.getattr("values").ok()?);
    }
    let converted = |method| PyMemoryView::from(&object.call_method0(method)?);
    PyMemoryView::from(object)
        .or_else(|_| converted("numpy"))
        .or_else(|_| converted("to_numpy"))
        .ok()
}

pub(crate) fn is_arrow_scalar(object: &Bound<'_, PyAny>) -> bool {
    object.hasattr(pyo3::intern!(object.py(), "as_py")).unwrap_or(false)
}

/// Refuses a table, which would give the names of its columns.
pub(crate) fn refuse_table(object: &Bound<'_, PyAny>) -> PyResult<()> {
    match object.get_type().hasattr("columns")? {
        true => Err(PyTypeError::new_err("expected one column, not a whole table")),
        false => Ok(()),
    }
}

fn is_sequence(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
        || object.is_instance_of::<PyRange>()
}

fn decode<const N: usize, I: TryInto<u32> + Display + Copy>(
    bytes: &[u8],
    number: impl Fn([u8; N]) -> I,
) -> PyResult<Vec<u32>> {
    bytes.as_chunks().0.iter().map(|&item| in_range(number(item))).collect()
}

#[inline]
pub(crate) fn in_range(id: impl TryInto<u32> + Display + Copy) -> PyResult<u32> {
    id.try_into().map_err(|_| {
        invalid("token id", format!("{id}; use 0 to 4294967295, and leave out padding"))
    })
}
