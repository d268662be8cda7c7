//! Columns of strings, taken without a copy through the Arrow PyCapsule interface.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{Array, ArrayRef, BinaryArray, LargeBinaryArray, make_array};
use arrow_schema::{ArrowError, DataType};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tallygram::{Error, Result};

/// The chunks of a column of strings.
pub(crate) struct Column(Vec<ArrayRef>);

impl Column {
    /// `None` if `object` cannot give one, as pandas cannot without pyarrow.
    pub(crate) fn of(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let chunks = if let Ok(capsules) = object.call_method0("__arrow_c_array__") {
            let (schema, array) = capsules.extract()?;
            vec![take_array(&schema, &array)?]
        } else if let Ok(capsule) = object.call_method0("__arrow_c_stream__") {
            // polars exports a column of only nulls wrongly, but it can be iterated.
            let Ok(chunks) = take_stream(capsule.cast()?) else { return Ok(None) };
            chunks
        } else {
            return of_dataset(object).map_or(Ok(None), |column| Self::of(&column));
        };
        let chunks: Option<_> = chunks.into_iter().map(as_bytes).collect();
        Ok(chunks.map(Self))
    }

    /// Each string, or `None` for a null.
    pub(crate) fn texts(&self) -> Result<Vec<Option<&str>>> {
        let text = |(bytes, row): (Option<_>, usize)| {
            let text = bytes.map(simdutf8::basic::from_utf8).transpose();
            text.map_err(|_| Error::parameter("texts", format!("row {row} is not valid UTF-8")))
        };
        self.0.iter().flat_map(|chunk| values(chunk)).zip(0..).map(text).collect()
    }

    /// About how much text there is. A slice counts as all that it was cut from.
    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(|chunk| chunk.get_buffer_memory_size()).sum()
    }
}

/// A `Column` of Hugging Face `datasets` gives Arrow when its dataset is asked to.
fn of_dataset<'py>(column: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    let name = column.getattr("column_name").ok()?;
    let dataset = column.getattr("source").ok()?;
    // A transform would be lost.
    dataset.getattr("format").ok()?.get_item("type").ok()?.is_none().then_some(())?;
    dataset.call_method1("with_format", ("arrow",)).ok()?.get_item(name).ok()
}

#[expect(unsafe_code, reason = "the interface passes pointers")]
fn take_array(schema: &Bound<'_, PyCapsule>, array: &Bound<'_, PyCapsule>) -> PyResult<ArrayRef> {
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array = array.pointer_checked(Some(c"arrow_array"))?.cast();
    // SAFETY: capsules of these names hold these structs, and both capsules are alive. The array is
    // moved out of its capsule, which leaves that marked as released.
    let data = unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) };
    data.map(make_array).map_err(failed)
}

#[expect(unsafe_code, reason = "the interface passes pointers")]
fn take_stream(stream: &Bound<'_, PyCapsule>) -> PyResult<Vec<ArrayRef>> {
    let stream = stream.pointer_checked(Some(c"arrow_array_stream"))?.cast();
    // SAFETY: as in `take_array`.
    let reader = unsafe { ArrayStreamReader::from_raw(stream.as_ptr()) };
    reader.and_then(Iterator::collect).map_err(failed)
}

fn failed(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("the Arrow column cannot be read: {error}"))
}

/// Strings as bytes, since nothing has checked that they are UTF-8. `None` for another type.
fn as_bytes(chunk: ArrayRef) -> Option<ArrayRef> {
    Some(match chunk.data_type() {
        DataType::Utf8 => Arc::new(BinaryArray::from(chunk.as_string::<i32>().clone())),
        DataType::LargeUtf8 => Arc::new(LargeBinaryArray::from(chunk.as_string::<i64>().clone())),
        DataType::Utf8View => Arc::new(chunk.as_string_view().clone().to_binary_view()),
        DataType::Null => Arc::new(BinaryArray::new_null(chunk.len())),
        DataType::Dictionary(..) => {
            let dictionary = chunk.as_any_dictionary();
            dictionary.with_values(as_bytes(Arc::clone(dictionary.values()))?)
        }
        _ => return None,
    })
}

/// The values of what [`as_bytes`] gave.
fn values(chunk: &dyn Array) -> Vec<Option<&[u8]>> {
    match chunk.data_type() {
        DataType::Binary => chunk.as_binary::<i32>().iter().collect(),
        DataType::LargeBinary => chunk.as_binary::<i64>().iter().collect(),
        DataType::BinaryView => chunk.as_binary_view().iter().collect(),
        _ => {
            let dictionary = chunk.as_any_dictionary();
            let all = values(dictionary.values());
            if all.is_empty() {
                return vec![None; chunk.len()];
            }
            let keys = dictionary.normalized_keys().into_iter().enumerate();
            keys.map(|(row, key)| all[key].filter(|_| chunk.is_valid(row))).collect()
        }
    }
}
