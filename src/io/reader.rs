//! An open input, read in chunks of whole lines.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::compression::{Compression, Stream};
use super::content::Content;
use super::encoding::Undecoded;
use super::lines::MAX_LINE_BYTES;
use super::prose::ProseCheck;
use super::table::Table;
use crate::engine::runtime::workers;
use crate::error::{Error, Result};

/// The most that is read at a time. A chunk is longer only if a line is.
pub(crate) const CHUNK_BYTES: usize = 1 << 17;

const LEAST_CHUNK_BYTES: usize = 1 << 14;
const SMALL_FILE_CHUNKS: usize = 128;

pub(crate) const INVALID_UTF8: &str =
    "invalid UTF-8; name the file's encoding, as in --encoding latin1";

/// What every chunk of one input has in common.
pub(crate) struct Source {
    pub(crate) name: Arc<Path>,
    pub(crate) field: Option<Arc<str>>,
    /// The table that `field` is a column of, unless the records are JSON.
    pub(crate) table: Option<Table>,
    /// Whether the lines of a table's head are visited too.
    pub(super) is_copied: bool,
    /// Whether a bad record is visited, instead of being an error.
    pub(super) skips_bad: bool,
    /// Whether the lines of a record's field are joined.
    pub(super) is_running_text: bool,
    pub(crate) encoding: &'static Encoding,
    /// Whether the content could be something other than the text it is meant to be.
    pub(crate) is_file: bool,
}

/// Finds a place near the end of some text at which its line can be broken.
type FindBreak = Box<dyn Fn(&[u8]) -> Option<usize> + Send>;

pub(crate) struct Reader {
    pub(crate) source: Arc<Source>,
    /// The byte-order mark that the text began with, if any.
    pub(crate) mark: Vec<u8>,
    pub(super) compression: Option<Compression>,
    pub(super) size: Option<u64>,
    pub(super) undecoded: Option<Undecoded>,
    pub(super) prose_check: Option<ProseCheck>,
    /// Whether this reads the lines of another reader, joined.
    pub(super) is_joined: bool,
    /// Whether it reports its progress.
    pub(crate) reports: bool,
    find_break: Option<FindBreak>,
    stream: Stream,
    /// What has been read of the next chunk.
    rest: Vec<u8>,
    /// How much of the present line earlier chunks have held.
    line_bytes: usize,
    lines: u64,
    bytes: u64,
}

impl Reader {
    pub(super) fn new(source: Source, stream: Stream) -> Self {
        Self {
            source: Arc::new(source),
            mark: Vec::new(),
            compression: None,
            size: None,
            undecoded: None,
            prose_check: None,
            is_joined: false,
            reports: true,
            find_break: None,
            stream,
            rest: Vec::new(),
            line_bytes: 0,
            lines: 0,
            bytes: 0,
        }
    }

    /// Has a long line of plain text come in several chunks, so that it is never held whole.
    pub(crate) fn break_long_lines(&mut self, find_break: FindBreak) {
        self.find_break = self.source.field.is_none().then_some(find_break);
    }

    /// Fills `chunk` with the lines that have arrived, at least one. False at the end.
    pub(crate) fn fill(&mut self, chunk: &mut TextChunk) -> Result<bool> {
        let is_first = self.bytes == 0;
        chunk.first_line = self.lines + 1;
        chunk.starts_mid_line = self.line_bytes > 0;
        self.read_lines(chunk)?;
        self.line_bytes = if chunk.ends_mid_line { self.line_bytes + chunk.len } else { 0 };

        let bytes = chunk.bytes();
        let line_ends = memchr::memchr_iter(b'\n', bytes).count() as u64;
        if is_first && self.source.is_file && lone_returns(bytes) >= line_ends.max(1) {
            let problem = "its lines end in CR alone; save it with LF or CRLF";
            return Err(Error::file(&*self.source.name, problem));
        }
        let at_end = bytes.is_empty() || Some(self.bytes) == self.size && self.rest.is_empty();
        if let Some(check) = self.prose_check.take_if(|check| check.add(bytes) || at_end) {
            check.judge(&self.source.name)?;
        }
        if let Some(undecoded) = &mut self.undecoded {
            let unended = !bytes.ends_with(b"\n");
            chunk.undecoded = Some(undecoded.take_lines(line_ends + u64::from(unended)));
        }
        self.lines += line_ends;
        if self.reports {
            workers::report("Reading", self.bytes, self.size);
        }
        Ok(chunk.len > 0)
    }

    /// Reads up to the last line end that has arrived, a break, or the end of the input.
    fn read_lines(&mut self, chunk: &mut TextChunk) -> Result<()> {
        let name = &*self.source.name;
        let mut len = self.rest.len();
        chunk.buffer.truncate(2 * CHUNK_BYTES);
        chunk.buffer.shrink_to(4 * CHUNK_BYTES);
        chunk.grow(len).copy_from_slice(&self.rest);
        chunk.ends_mid_line = false;
        let mut searched = 0;
        chunk.len = loop {
            // A small file is read in small chunks, since fresh memory is most of its cost.
            let share = self.size().map_or(CHUNK_BYTES, |size| size / SMALL_FILE_CHUNKS);
            let wanted = share.clamp(LEAST_CHUNK_BYTES, CHUNK_BYTES);
            let space = &mut chunk.grow(len + wanted)[len..];
            let read = read_some(&mut self.stream, space)
                .map_err(|error| read_error(name, self.compression, error))?;
            if self.bytes == 0 && self.source.is_file {
                refuse_binary(name, &space[..read])?;
            }
            self.bytes += read as u64;
            let line_end = memchr::memrchr(b'\n', &space[..read]).map(|at| len + at + 1);
            len += read;
            match (line_end, &self.source.table) {
                _ if read == 0 => break len,
                (Some(end), None) => break end,
                // A long row is searched for its end only as often as it doubles.
                (Some(end), Some(table)) if end < CHUNK_BYTES || end >= 2 * searched => {
                    match table.whole_rows_len(&chunk.buffer[..end]) {
                        0 => searched = end,
                        rows => break rows,
                    }
                }
                _ => {}
            }
            if len + if self.is_joined { 0 } else { self.line_bytes } > MAX_LINE_BYTES {
                let problem = "the line is longer than the limit of 1 GiB; break it up";
                return Err(Error::line(name, self.lines + 1, problem));
            }
            let find_break = self.find_break.as_ref().filter(|_| len >= CHUNK_BYTES);
            if let Some(place) = find_break.and_then(|find| find(&chunk.buffer[..len])) {
                chunk.ends_mid_line = true;
                break place;
            }
            workers::checkpoint()?;
        };
        self.rest.clear();
        self.rest.extend(&chunk.buffer[chunk.len..len]);
        Ok(())
    }

    /// Keeps the first `len` bytes of the last `chunk`, and has the next one start at `resume`.
    pub(crate) fn cut_short(&mut self, chunk: &mut TextChunk, len: usize, resume: usize) {
        let unread = &chunk.bytes()[resume..];
        self.lines -= memchr::memchr_iter(b'\n', unread).count() as u64;
        let unread = Cursor::new([unread, &std::mem::take(&mut self.rest)].concat());
        self.bytes -= unread.get_ref().len() as u64;
        let stream = std::mem::replace(&mut self.stream, Box::new(io::empty()));
        self.stream = Box::new(unread.chain(stream));
        chunk.len = len;
    }

    /// The size of the text in bytes, if that is known.
    pub(crate) fn size(&self) -> Option<usize> {
        self.size.and_then(|size| size.try_into().ok())
    }
}

/// The carriage returns that more text follows on the same line.
fn lone_returns(bytes: &[u8]) -> u64 {
    let bytes = bytes.trim_ascii();
    let is_lone = |&at: &usize| !matches!(bytes[at + 1], b'\r' | b'\n');
    memchr::memchr_iter(b'\r', bytes).filter(is_lone).count() as u64
}

fn refuse_binary(name: &Path, head: &[u8]) -> Result<()> {
    let problem = match Content::of_magic(head) {
        Some(Content::NativeModel) => {
            "it is a tallygram model, not text; where a model is wanted, give its path, uncompressed"
        }
        Some(Content::Shard) => {
            "it is a count shard, not text or a model; train makes a model of it, given its path, uncompressed"
        }
        Some(Content::Parquet) => {
            "it is Parquet, which is read uncompressed, by its path, and with --field naming its text"
        }
        Some(Content::ForeignModel(problem)) => problem,
        Some(_) => {
            "it is binary (a KenLM model), not text; where a model is wanted, give its path, uncompressed"
        }
        None => return Ok(()),
    };
    Err(Error::file(name, problem))
}

/// Whole lines of an input, unless the reader was asked to break long ones.
#[derive(Default)]
pub(crate) struct TextChunk {
    buffer: Vec<u8>,
    len: usize,
    pub(crate) first_line: u64,
    pub(crate) starts_mid_line: bool,
    pub(crate) ends_mid_line: bool,
    /// The same lines before decoding, if the reader keeps those.
    pub(super) undecoded: Option<Vec<u8>>,
}

impl TextChunk {
    fn grow(&mut self, len: usize) -> &mut [u8] {
        if self.buffer.len() < len {
            self.buffer.resize(len, 0);
        }
        &mut self.buffer[..len]
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    pub(crate) fn text(&self, source: &Source) -> Result<&str> {
        simdutf8::compat::from_utf8(self.text_bytes(source)?)
            .map_err(|error| self.fault(source, error.valid_up_to(), INVALID_UTF8))
    }

    /// The bytes, which may be in any encoding that keeps ASCII as it is.
    pub(crate) fn text_bytes(&self, source: &Source) -> Result<&[u8]> {
        if let Some(at) = memchr::memchr(0, self.bytes()).filter(|_| source.is_file) {
            let problem = "it is binary (it has a NUL byte), not text; if it is UTF-16 with no \
                           byte-order mark, use --encoding utf-16le or utf-16be";
            return Err(self.fault(source, at, problem));
        }
        Ok(self.bytes())
    }

    fn fault(&self, source: &Source, at: usize, problem: &str) -> Error {
        let before = memchr::memchr_iter(b'\n', &self.bytes()[..at]).count() as u64;
        Error::line(&*source.name, self.first_line + before, problem)
    }
}

pub(super) fn read_some(stream: &mut Stream, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

pub(super) fn read_error(name: &Path, compression: Option<Compression>, error: io::Error) -> Error {
    let error = match error.downcast::<Error>() {
        Ok(own) => return own,
        Err(error) => error,
    };
    let Some(format) = compression.filter(|_| error.raw_os_error().is_none()) else {
        return Error::io("read", name, error);
    };
    let format = format.name();
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::file(name, format!("the {format} stream is truncated; copy the file again"))
        }
        _ => Error::file(name, format!("the {format} stream is damaged ({error})")),
    }
}
