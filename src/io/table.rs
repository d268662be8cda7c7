//! The rows of a CSV or TSV file.
//!
//! A TSV file may or may not quote its cells, and the CSV libraries take any opening quote as one,
//! losing it or the rows after it. Here a cell is quoted only if it is so from end to end.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use super::compression::{Stream, ending};
use super::lines::{byte_lines, content, without_mark};
use crate::error::{Error, Result, excerpt};

const DELIMITERS: [u8; 4] = *b",\t;|";

/// How many lines are searched for the header of a file whose name says that it is a table.
const TITLE_LINES: u64 = 10;
const HEADER_BYTES: u64 = 1 << 20;

pub(crate) struct Table {
    pub(crate) delimiter: u8,
    columns: Vec<String>,
    pub(super) header_line: u64,
}

struct Cell {
    /// With its quotes, but without what ends it.
    len: usize,
    is_quoted: bool,
}

impl Table {
    /// Reads the start of `stream` and puts it back. If that is a header with a column `field`, it
    /// gives the table. The inner error is for a file that is named as a table and has none.
    pub(super) fn find(
        stream: &mut Stream,
        name: &Path,
        field: &str,
    ) -> io::Result<Result<Option<Self>>> {
        let ending = ending(name);
        let is_named = matches!(&*ending, "csv" | "tsv");
        let mut delimiters = DELIMITERS;
        delimiters.rotate_left(usize::from(ending == "tsv"));
        let mut rest = BufReader::new(std::mem::replace(stream, Box::new(io::empty())));
        let mut head = Vec::new();
        let mut first = None;
        let mut table = None;
        for header_line in 1..=TITLE_LINES {
            let start = head.len();
            (&mut rest).take(HEADER_BYTES).read_until(b'\n', &mut head)?;
            let line = String::from_utf8_lossy(&head[start..]);
            if content(&line).is_empty() || content(&line).trim_matches('"').starts_with("sep=") {
                continue;
            }
            if content(&line).starts_with('{') {
                break;
            }
            let tables = delimiters.map(|delimiter| Self::of_header(&line, delimiter, header_line));
            table = tables.into_iter().find(|table| table.column(field).is_some());
            first.get_or_insert_with(|| excerpt(content(&line)));
            if table.is_some() || !is_named {
                break;
            }
        }
        *stream = Box::new(Cursor::new(head).chain(rest));
        let problem = match (table, first) {
            (Some(table), _) if table.columns.iter().filter(|name| *name == field).count() > 1 => {
                format!("it has two columns called '{field}'; rename one")
            }
            (None, Some(first)) if is_named => {
                format!("its header ({first}) has no column '{field}'")
            }
            (table, _) => return Ok(Ok(table)),
        };
        Ok(Err(Error::file(name, problem)))
    }

    fn of_header(line: &str, delimiter: u8, header_line: u64) -> Self {
        let table = Self { delimiter, columns: Vec::new(), header_line };
        let columns = table.cells(line).map(|name| name.trim().to_owned()).collect();
        Self { columns, ..table }
    }

    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|own| own == name)
    }

    /// Whether `row` repeats the header, as in files that were joined.
    pub(super) fn is_header(&self, row: &str) -> bool {
        let mut cells = self.cells(row);
        self.columns.len() > 1
            && self.columns.iter().all(|name| cells.next().is_some_and(|cell| cell.trim() == name))
    }

    /// The cell of `row` in the column `name`.
    pub(super) fn get<'a>(&self, row: &'a str, name: &str) -> Result<Cow<'a, str>, String> {
        let column =
            self.column(name).ok_or_else(|| format!("the header has no column '{name}'"))?;
        let mut cells = Vec::from_iter(self.cells(row));
        let is_open = || memchr::memchr_iter(b'"', row.as_bytes()).count() % 2 == 1;
        if self.delimiter != b'\t' && cells.iter().any(|cell| cell.starts_with('"')) && is_open() {
            return Err("a quote in the row is never closed; the file may be cut short".into());
        }
        if cells.len() != self.columns.len() {
            let [found, expected] = [cells.len(), self.columns.len()];
            return Err(format!(
                "the row has {found} cell(s) and the header {expected}; check its quotes"
            ));
        }
        Ok(cells.swap_remove(column))
    }

    fn cells<'a>(&self, row: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        let mut rest = Some(without_mark(row).trim_end_matches(['\r', '\n']));
        std::iter::from_fn(move || {
            let text = rest?;
            let Cell { len, is_quoted } = self.cell(text.as_bytes(), true)?;
            rest = text.get(len + 1..);
            let cell = if is_quoted { &text[1..len - 1] } else { &text[..len] };
            Some(if is_quoted && cell.contains('"') {
                cell.replace("\"\"", "\"").into()
            } else {
                cell.into()
            })
        })
    }

    /// The first cell of `bytes`. `None` if that depends on what comes after them.
    fn cell(&self, bytes: &[u8], is_end: bool) -> Option<Cell> {
        if bytes.starts_with(b"\"") {
            match closing_quote(bytes) {
                None if !is_end => return None,
                Some(quote) if self.ends_cell(&bytes[quote + 1..]) => {
                    return Some(Cell { len: quote + 1, is_quoted: true });
                }
                _ => {}
            }
        }
        let len = memchr::memchr2(self.delimiter, b'\n', bytes).unwrap_or(bytes.len());
        Some(Cell { len, is_quoted: false })
    }

    fn ends_cell(&self, after: &[u8]) -> bool {
        matches!(after, [] | [b'\n', ..] | [b'\r'] | [b'\r', b'\n', ..])
            || after[0] == self.delimiter
    }

    /// The length of the first row of `bytes`, which are whole lines. `None` if it may go on after
    /// them, which it cannot at the end of the file.
    pub(super) fn row_len(&self, bytes: &[u8], is_end: bool) -> Option<usize> {
        let mut lines = byte_lines(bytes);
        let line = lines.next()?;
        if memchr::memchr(b'"', line).is_none() {
            return Some(line.len());
        }
        // In TSV, two lines that are each a whole row are that, whatever their quotes.
        let is_whole = |line: &[u8]| {
            let tabs = memchr::memchr_iter(b'\t', line).count();
            self.delimiter == b'\t'
                && tabs > 0
                && tabs + 1 == self.columns.len()
                && line[0] != b'\t'
        };
        if is_whole(line) && lines.next().is_some_and(is_whole) {
            return Some(line.len());
        }
        let mut end =
            bytes.len() - bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).len();
        loop {
            end += self.cell(&bytes[end..], is_end)?.len;
            if bytes.get(end) != Some(&self.delimiter) {
                return Some(end + byte_lines(&bytes[end..]).next().map_or(0, <[u8]>::len));
            }
            end += 1;
        }
    }

    /// How many of `bytes` are in rows that are sure to have ended.
    pub(super) fn whole_rows_len(&self, bytes: &[u8]) -> usize {
        let mut len = 0;
        while let Some(row) = self.row_len(&bytes[len..], false) {
            len += row;
        }
        len
    }

    /// `text` as a cell.
    pub(crate) fn quote(&self, text: &str) -> String {
        match text.contains([char::from(self.delimiter), '"', '\r', '\n']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.to_owned(),
        }
    }
}

/// The first quote after the opening one that is not doubled.
fn closing_quote(cell: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr(b'"', &cell[at..])?;
        if cell.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}
