//! Copying the rows of a Parquet file whose figures are known.
//!
//! Values are copied as Parquet stores them. A way through Arrow would change some types, and wrap
//! Spark's timestamps round outside the years 1677 to 2262.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;

use super::ranking::FigureFile;
use super::shard::write_both;
use super::verdict::{Cuts, Figures, has_own};
use super::{Filter, Filtered, Outputs};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::io::content::Content;
use crate::io::parquet::{BATCH_ROWS, damaged, guarded};

struct Copying<'a> {
    filter: &'a Filter,
    cuts: &'a Cuts,
    input: &'a Path,
    output: &'a Path,
}

pub(super) fn copy(
    filter: &Filter,
    input: &Path,
    mut figures: FigureFile,
    cuts: &Cuts,
    outputs: Outputs<'_>,
) -> Result<Filtered> {
    let file = File::open(input).map_err(|error| Error::io("read", input, error))?;
    let reader = guarded(input, || SerializedFileReader::new(file))?;
    let output = &outputs.kept.name().to_owned();
    let copying = Copying { filter, cuts, input, output };
    let failed = |error| copying.failed(error);
    let schema = Arc::new(copying.schema(reader.metadata().file_metadata().schema())?);
    let properties = Arc::new(copying.properties(reader.metadata()));
    write_both(outputs.kept, outputs.rejected, Content::Parquet, |kept, rejected| {
        let outs = [Some(kept.writer()), rejected.map(|sink| sink.writer())];
        let open =
            |out| SerializedFileWriter::new(out, Arc::clone(&schema), Arc::clone(&properties));
        let mut writers =
            outs.into_iter().flatten().map(open).collect::<Result<Vec<_>, _>>().map_err(failed)?;
        let mut counts = Filtered::default();
        for index in 0..reader.num_row_groups() {
            let group = guarded(input, || reader.get_row_group(index))?;
            let rows = (0..group.metadata().num_rows()).map(|_| figures.of_next(input));
            let rows = rows.collect::<Result<Vec<_>>>()?;
            rows.iter().for_each(|row| counts.count(row, filter.admits(row, cuts)));
            for (writer, is_kept) in writers.iter_mut().zip([true, false]) {
                let chosen =
                    Vec::from_iter(rows.iter().map(|row| filter.admits(row, cuts) == is_kept));
                if chosen.contains(&true) {
                    let mut out = writer.next_row_group().map_err(failed)?;
                    copying.columns(&*group, &chosen, &mut out)?;
                    let rows = rows.iter().zip(chosen).filter(|(_, is_chosen)| *is_chosen);
                    copying
                        .annotate(&Vec::from_iter(rows.map(|(row, _)| row)), &mut out)
                        .map_err(failed)?;
                    out.close().map_err(failed)?;
                }
            }
        }
        writers.into_iter().try_for_each(|writer| writer.close().map(drop)).map_err(failed)?;
        Ok(counts)
    })
}

impl Copying<'_> {
    fn failed(&self, error: ParquetError) -> Error {
        let problem = match error {
            ParquetError::External(source) => match source.downcast() {
                Ok(source) => return Error::io("write", self.output, *source),
                Err(source) => source.to_string(),
            },
            other => other.to_string(),
        };
        Error::file(self.input, format!("its rows cannot be copied ({problem})"))
    }

    fn schema(&self, own: &Type) -> Result<Type> {
        let mut fields = own.get_fields().to_vec();
        let kinds = [(Physical::DOUBLE, None), (Physical::BYTE_ARRAY, Some(LogicalType::String))];
        for (key, (physical, logical)) in self.filter.keys().into_iter().zip(kinds) {
            if fields.iter().any(|field| field.name() == key) {
                return Err(Error::file(self.input, has_own("table", key)));
            }
            let field = Type::primitive_type_builder(key, physical)
                .with_logical_type(logical)
                .with_repetition(Repetition::OPTIONAL);
            fields.push(field.build().map_err(|error| self.failed(error))?.into());
        }
        Type::group_type_builder(own.name())
            .with_fields(fields)
            .build()
            .map_err(|error| self.failed(error))
    }

    /// The input's compression and metadata.
    fn properties(&self, own: &ParquetMetaData) -> WriterProperties {
        let first = own.row_groups().first().and_then(|group| group.columns().first());
        let mut pairs = own.file_metadata().key_value_metadata().cloned();
        for pair in pairs.iter_mut().flatten().filter(|pair| pair.key == ARROW_SCHEMA_META_KEY) {
            pair.value = pair.value.take().map(|own| self.arrow_schema(&own).unwrap_or(own));
        }
        WriterProperties::builder()
            .set_compression(first.map_or(Compression::SNAPPY, |column| column.compression()))
            .set_key_value_metadata(pairs)
            .build()
    }

    /// Arrow's own description of the columns, which it ignores unless the new ones are in it.
    fn arrow_schema(&self, own: &str) -> Option<String> {
        let own = BASE64_STANDARD.decode(own).ok()?;
        let Schema { fields, metadata } =
            arrow_ipc::convert::try_schema_from_ipc_buffer(&own).ok()?;
        let new = self.filter.keys().into_iter().zip([ArrowType::Float64, ArrowType::Utf8]);
        let new = new.map(|(key, kind)| Arc::new(Field::new(key, kind, true)));
        let fields = Vec::from_iter(fields.iter().cloned().chain(new));
        Some(encode_arrow_schema(&Schema::new_with_metadata(fields, metadata)))
    }

    fn columns(
        &self,
        group: &dyn RowGroupReader,
        chosen: &[bool],
        out: &mut SerializedRowGroupWriter<'_, impl Write + Send>,
    ) -> Result<()> {
        for index in 0..group.num_columns() {
            let column = out.next_column().map_err(|error| self.failed(error))?;
            let mut column = column.expect("the output has the input's columns");
            match guarded(self.input, || group.get_column_reader(index))? {
                ColumnReader::BoolColumnReader(own) => self.values(own, chosen, column.typed()),
                ColumnReader::Int32ColumnReader(own) => self.values(own, chosen, column.typed()),
                ColumnReader::Int64ColumnReader(own) => self.values(own, chosen, column.typed()),
                ColumnReader::Int96ColumnReader(own) => self.values(own, chosen, column.typed()),
                ColumnReader::FloatColumnReader(own) => self.values(own, chosen, column.typed()),
                ColumnReader::DoubleColumnReader(own) => self.values(own, chosen, column.typed()),
                ColumnReader::ByteArrayColumnReader(own) => {
                    self.values(own, chosen, column.typed())
                }
                ColumnReader::FixedLenByteArrayColumnReader(own) => {
                    self.values(own, chosen, column.typed())
                }
            }?;
            column.close().map_err(|error| self.failed(error))?;
        }
        Ok(())
    }

    /// Copies the chosen rows of one column. A row has one entry or more, and begins at one whose
    /// repetition level is 0. An entry has a value if its definition level is the highest.
    fn values<T: DataType>(
        &self,
        mut reader: ColumnReaderImpl<T>,
        chosen: &[bool],
        writer: &mut ColumnWriterImpl<'_, T>,
    ) -> Result<()> {
        let highest = writer.get_descriptor().max_def_level();
        let deepest = writer.get_descriptor().max_rep_level();
        for chosen in chosen.chunks(BATCH_ROWS) {
            workers::checkpoint()?;
            let mut definitions = Vec::new();
            let mut repetitions = Vec::new();
            let mut values = Vec::new();
            let (_, _, entries) = guarded(self.input, || {
                reader.read_records(
                    chosen.len(),
                    Some(&mut definitions),
                    Some(&mut repetitions),
                    &mut values,
                )
            })?;
            definitions.resize(entries, 0);
            repetitions.resize(entries, 0);
            // The reader passes on any level, and the writer would panic.
            let are_within =
                |levels: &[i16], most| levels.iter().all(|level| (0..=most).contains(level));
            if !are_within(&definitions, highest) || !are_within(&repetitions, deepest) {
                return Err(damaged(self.input, "a level is out of range"));
            }

            let mut rows = chosen.iter();
            let mut is_chosen = false;
            let mut values = values.into_iter();
            let mut kept_values = Vec::new();
            let mut kept_definitions = Vec::new();
            let mut kept_repetitions = Vec::new();
            for (definition, repetition) in definitions.into_iter().zip(repetitions) {
                if repetition == 0 {
                    is_chosen = rows.next() == Some(&true);
                }
                let value = if definition == highest { values.next() } else { None };
                if is_chosen {
                    kept_values.extend(value);
                    kept_definitions.push(definition);
                    kept_repetitions.push(repetition);
                }
            }
            let write = || {
                Ok::<_, String>(writer.write_batch(
                    &kept_values,
                    Some(&kept_definitions),
                    Some(&kept_repetitions),
                ))
            };
            guarded(self.input, write)?.map_err(|error| self.failed(error))?;
        }
        Ok(())
    }

    /// Writes as many of the figures and the buckets as the schema has columns left for.
    fn annotate(
        &self,
        rows: &[&Figures],
        out: &mut SerializedRowGroupWriter<'_, impl Write + Send>,
    ) -> Result<(), ParquetError> {
        let figures = rows.iter().map(|row| Some(row.figure).filter(|figure| figure.is_finite()));
        write_optional::<DoubleType>(figures.collect(), out)?;
        let buckets =
            rows.iter().map(|row| self.filter.bucket(row, self.cuts).map(ByteArray::from));
        write_optional::<ByteArrayType>(buckets.collect(), out)
    }
}

fn write_optional<T: DataType>(
    values: Vec<Option<T::T>>,
    out: &mut SerializedRowGroupWriter<'_, impl Write + Send>,
) -> Result<(), ParquetError> {
    let Some(mut column) = out.next_column()? else { return Ok(()) };
    let definitions = Vec::from_iter(values.iter().map(|value| i16::from(value.is_some())));
    let values = Vec::from_iter(values.into_iter().flatten());
    column.typed::<T>().write_batch(&values, Some(&definitions), None)?;
    column.close()
}
