//! Parquet files. To the rest of the library, a column of text reads as JSON Lines, a row a line.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::json::ascii_string;
use crate::error::{Error, Result};

/// Few enough that a batch of long documents is small.
pub(crate) const BATCH_ROWS: usize = 256;

/// Damage that makes the library panic is reported as any other is.
pub(crate) fn guarded<R, E: ToString>(
    path: &Path,
    read: impl FnOnce() -> Result<R, E>,
) -> Result<R> {
    let result = catch_unwind(AssertUnwindSafe(|| read().map_err(|error| error.to_string())));
    let result = result.unwrap_or_else(|_| Err("its data is inconsistent".into()));
    result.map_err(|why| damaged(path, &why))
}

pub(crate) fn damaged(path: &Path, why: &str) -> Error {
    Error::file(path, format!("the Parquet file is truncated or damaged ({why})"))
}

/// The records that have the columns `fields`, of which the first is the text.
pub(super) fn json_lines(
    path: PathBuf,
    fields: Vec<String>,
) -> Result<impl Iterator<Item = Result<String>> + Send> {
    let file = File::open(&path).map_err(|error| Error::io("read", &path, error))?;
    let builder = guarded(&path, || ParquetRecordBatchReaderBuilder::try_new(file))?;
    let names = Vec::from_iter(builder.schema().fields().iter().map(|field| &**field.name()));
    let root = |field: &String| {
        let holds =
            |name: &&str| field.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        let place =
            names.iter().position(|name| name == field).or_else(|| names.iter().position(holds));
        place.ok_or_else(|| {
            Error::file(&path, format!("it has no column '{field}', only {}", names.join(", ")))
        })
    };
    let roots = fields.iter().map(root).collect::<Result<Vec<_>>>()?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), roots);
    let builder = builder.with_projection(mask).with_batch_size(BATCH_ROWS);
    let mut batches = guarded(&path, || builder.build())?;
    Ok(std::iter::from_fn(move || {
        let batch = guarded(&path, || batches.next().transpose()).transpose()?;
        Some(batch.and_then(|batch| {
            as_json(&batch.into(), &fields).map_err(|problem| Error::file(&path, problem))
        }))
    }))
}

fn as_json(batch: &StructArray, fields: &[String]) -> Result<String, String> {
    let mut columns = Vec::new();
    for field in fields {
        let column = nested(batch, field).ok_or_else(|| format!("it has no column '{field}'"))?;
        let values = json_values(&column, !columns.is_empty()).ok_or_else(|| {
            let wanted = if columns.is_empty() { "text" } else { "numbers" };
            format!("the column '{field}' holds {}, not {wanted}", column.data_type())
        })?;
        columns.push((ascii_string(field), values));
    }
    let mut lines = String::new();
    for row in 0..batch.len() {
        for (at, (name, values)) in columns.iter().enumerate() {
            lines.extend([if at == 0 { "{" } else { "," }, name, ":", &values[row]]);
        }
        lines.push_str("}\n");
    }
    Ok(lines)
}

/// The column `name`, in which a dot may lead into a struct.
fn nested(columns: &StructArray, name: &str) -> Option<ArrayRef> {
    columns.column_by_name(name).cloned().or_else(|| {
        name.match_indices('.').find_map(|(dot, _)| {
            let outer = columns.column_by_name(&name[..dot])?;
            let inner = nested(outer.as_struct_opt()?, &name[dot + 1..])?;
            let is_null = Vec::from_iter((0..outer.len()).map(|row| outer.is_null(row)));
            arrow_select::nullif::nullif(&inner, &is_null.into()).ok()
        })
    })
}

fn json_values(column: &ArrayRef, takes_numbers: bool) -> Option<Vec<String>> {
    fn each(values: impl IntoIterator<Item: serde::Serialize>) -> Option<Vec<String>> {
        values.into_iter().map(|value| serde_json::to_string(&value).ok()).collect()
    }
    match column.data_type() {
        DataType::Utf8 => each(column.as_string::<i32>()),
        DataType::LargeUtf8 => each(column.as_string::<i64>()),
        DataType::Utf8View => each(column.as_string_view()),
        DataType::Null => each(vec![(); column.len()]),
        DataType::Dictionary(..) => {
            let dictionary = column.as_any_dictionary();
            let values = arrow_select::take::take(dictionary.values(), dictionary.keys(), None);
            json_values(&values.ok()?, takes_numbers)
        }
        _ if !takes_numbers => None,
        DataType::Int32 => each(column.as_primitive::<Int32Type>()),
        DataType::Int64 => each(column.as_primitive::<Int64Type>()),
        DataType::Float32 => each(column.as_primitive::<Float32Type>()),
        DataType::Float64 => each(column.as_primitive::<Float64Type>()),
        _ => None,
    }
}
