//! An open input, read in chunks of whole lines.

use super::container::Kind;
use super::input::MAX_LINE_BYTES;
use crate::error::{Error, Result};
use crate::runtime::workers;
use encoding_rs::Encoding;
use niffler::send::compression::Format;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

const CHUNK_BYTES: usize = 1 << 17;

pub(super) type Stream = Box<dyn Read + Send>;

/// What every chunk of one input has in common.
pub(crate) struct Source {
    pub(crate) name: Arc<Path>,
    pub(crate) field: Option<Arc<str>>,
    pub(crate) encoding: &'static Encoding,
    /// Whether the content could be something other than the text it is meant to be.
    pub(crate) is_file: bool,
}

pub(crate) struct Reader {
    pub(crate) source: Arc<Source>,
    /// Whether the text began with a byte-order mark.
    pub(crate) marked: bool,
    stream: Stream,
    format: Format,
    size: Option<u64>,
    /// The start of a line whose end has not been read.
    rest: Vec<u8>,
    lines: u64,
    bytes: u64,
}

impl Reader {
    pub(super) fn new(
        source: Source,
        marked: bool,
        stream: Stream,
        format: Format,
        size: Option<u64>,
    ) -> Self {
        Self {
            source: Arc::new(source),
            marked,
            stream,
            format,
            size,
            rest: Vec::new(),
            lines: 0,
            bytes: 0,
        }
    }

    /// Fills `chunk` with the lines that have arrived, at least one. False at the end.
    pub(crate) fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let name = &*self.source.name;
        let mut len = self.rest.len();
        chunk.grow(len)[..len].copy_from_slice(&self.rest);
        chunk.len = loop {
            // A small file gets a small buffer, since fresh memory is most of its cost.
            let left =
                self.size.map_or(u64::MAX, |size| size.saturating_sub(self.bytes) + (1 << 14));
            let space = &mut chunk.grow(len + left.min(CHUNK_BYTES as u64) as usize)[len..];
            let read =
                read_some(&mut self.stream, space).map_err(|e| read_error(name, self.format, e))?;
            if self.bytes == 0 && self.source.is_file {
                refuse_binary(name, &space[..read])?;
            }
            self.bytes += read as u64;
            let line_end = memchr::memrchr(b'\n', &space[..read]).map(|at| len + at + 1);
            len += read;
            match line_end {
                Some(end) => break end,
                None if read == 0 => break len,
                None if len > MAX_LINE_BYTES => {
                    let problem = "the line is longer than the limit of 1 GiB; break it up";
                    return Err(Error::line(name, self.lines + 1, problem));
                }
                None => workers::checkpoint()?,
            }
        };
        self.rest.clear();
        self.rest.extend(&chunk.buffer[chunk.len..len]);
        let bytes = &chunk.buffer[..chunk.len];
        let lines = memchr::memchr_iter(b'\n', bytes).count() as u64;
        if self.source.is_file && self.lines + lines == 0 && bytes.trim_ascii().contains(&b'\r') {
            return Err(Error::file(name, "its lines end in CR alone; save it with LF or CRLF"));
        }
        chunk.first_line = self.lines + 1;
        self.lines += lines;
        workers::report("Reading", self.bytes, self.size);
        Ok(chunk.len > 0)
    }

    /// Keeps the first `len` bytes of the last `chunk`, and has the next one start at `resume`.
    pub(crate) fn cut_short(&mut self, chunk: &mut Chunk, len: usize, resume: usize) {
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

fn refuse_binary(name: &Path, head: &[u8]) -> Result<()> {
    let problem = match Kind::of(head) {
        Some(Kind::Model) => {
            "it is a tallygram model, not text; a model must be opened uncompressed, by its path"
        }
        Some(Kind::Counts) => {
            "it is a count shard, not text; train and count take shards uncompressed, by path"
        }
        None if head.starts_with(b"mmap lm http://kheafield.com") => {
            "it is binary (a KenLM model), not text; use the corpus or ARPA file it was built from"
        }
        None => return Ok(()),
    };
    Err(Error::file(name, problem))
}

/// Whole lines of an input.
#[derive(Default)]
pub(crate) struct Chunk {
    buffer: Vec<u8>,
    len: usize,
    pub(crate) first_line: u64,
}

impl Chunk {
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
        let bytes = self.bytes();
        let fault = |at: usize, problem: &str| {
            let before = memchr::memchr_iter(b'\n', &bytes[..at]).count() as u64;
            Error::line(&*source.name, self.first_line + before, problem)
        };
        if let Some(at) = memchr::memchr(0, bytes).filter(|_| source.is_file) {
            let problem = "it is binary (it has a NUL byte), not text; if it is UTF-16 with no \
                           byte-order mark, use --encoding utf-16le or utf-16be";
            return Err(fault(at, problem));
        }
        simdutf8::compat::from_utf8(bytes).map_err(|error| {
            let problem = "invalid UTF-8; name the file's encoding, as in --encoding latin1";
            fault(error.valid_up_to(), problem)
        })
    }
}

/// The lines of `text`, each with its line end.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let (line, rest) = text.split_at(end);
        text = rest;
        (end > 0).then_some(line)
    })
}

pub(super) fn read_some(stream: &mut Stream, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

pub(super) fn read_error(name: &Path, format: Format, error: io::Error) -> Error {
    let format = match format {
        _ if error.raw_os_error().is_some() => return Error::io("read", name, error),
        Format::No => return Error::io("read", name, error),
        Format::Gzip => "gzip",
        Format::Bzip => "bzip2",
        Format::Lzma => "xz",
        Format::Zstd => "zstd",
    };
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::file(name, format!("the {format} stream is truncated; copy the file again"))
        }
        _ => Error::file(name, format!("the {format} stream is damaged ({error})")),
    }
}
