//! Reading text as people save it, in chunks of whole lines.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use liblzma::read::XzDecoder;
use niffler::send::compression::Format;

use super::container::Kind;
use crate::error::{Error, Result};
use crate::runtime::workers;

/// The longest line, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 30;
const CHUNK_BYTES: usize = 1 << 17;

type Stream = Box<dyn Read + Send>;

/// A source of text: a corpus, a test set or an ARPA file. Paths convert into one.
///
/// gzip, zstd, xz and bzip2 are recognised by content, and UTF-16 by its byte-order mark. All
/// other text must be UTF-8 unless [`encoding`](Self::encoding) says otherwise.
pub struct Input {
    name: Arc<Path>,
    stream: Option<Stream>,
    encoding: Option<&'static Encoding>,
    field: Option<Arc<str>>,
    is_text: bool,
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self {
            name: path.as_ref().into(),
            stream: None,
            encoding: None,
            field: None,
            is_text: false,
        }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Input {
    /// Text from any reader. `name` stands for it in error messages.
    pub fn from_reader(name: impl AsRef<Path>, reader: impl Read + Send + 'static) -> Self {
        Self { stream: Some(Box::new(reader)), ..Self::from(name) }
    }

    /// Text that is in memory. It is taken as it is, without the checks that catch a wrong file.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { is_text: true, ..Self::from_reader("the text", Cursor::new(text.into())) }
    }

    /// Decodes with the encoding that has this WHATWG label, such as `latin1` or `koi8-r`.
    pub fn encoding(mut self, label: &str) -> Result<Self> {
        let problem = || format!("'{label}' is unknown; use a label such as latin1 or utf-16le");
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        self.encoding = Some(encoding.ok_or_else(|| Error::parameter("encoding", problem()))?);
        Ok(self)
    }

    /// Reads JSON Lines, taking each record's text from the string field `name`.
    pub fn field(mut self, name: &str) -> Self {
        self.field = Some(name.into());
        self
    }

    /// The path, or the name given to [`from_reader`](Self::from_reader).
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The path, unless the text comes from a reader.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.stream.is_none().then(|| self.name.to_path_buf())
    }

    pub(crate) fn open(self) -> Result<Reader> {
        let failed = |error| Error::io("read", &*self.name, error);
        let (stream, size): (Stream, _) = match self.stream {
            Some(stream) => (stream, None),
            None => {
                let file = File::open(&self.name).map_err(failed)?;
                let size = file.metadata().map_err(failed)?.len();
                (Box::new(file), Some(size).filter(|&size| size > 0))
            }
        };
        let (head, stream) = peek(stream).map_err(failed)?;
        let (stream, format) = if self.is_text {
            (stream, Format::No)
        } else {
            decompress(&head, stream).map_err(failed)?
        };
        let (head, mut stream) = peek(stream).map_err(|e| read_error(&self.name, format, e))?;
        let marked =
            Encoding::for_bom(&head).filter(|_| !self.is_text).map(|(encoding, _)| encoding);
        let encoding = marked.or(self.encoding.filter(|_| !self.is_text)).unwrap_or(UTF_8);
        if marked.is_some() || encoding != UTF_8 {
            let mut decoder = DecodeReaderBytesBuilder::new();
            decoder.encoding(Some(encoding).filter(|_| marked.is_none()));
            stream = Box::new(decoder.utf8_passthru(true).strip_bom(true).build(stream));
        }
        Ok(Reader {
            source: Arc::new(Source {
                name: self.name,
                field: self.field,
                encoding,
                is_file: !self.is_text,
            }),
            marked: marked.is_some(),
            stream,
            format,
            size: size.filter(|_| format == Format::No),
            rest: Vec::new(),
            lines: 0,
            bytes: 0,
        })
    }
}

/// The first bytes of `stream`, and the whole stream again. A short first line is enough, so
/// that a program feeding one line at a time is not kept waiting.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::new();
    let mut buffer = [0; 1 << 14];
    while head.len() < 32 && !head.ends_with(b"\n") {
        match read_some(&mut stream, &mut buffer)? {
            0 => return Ok((head.clone(), Box::new(Cursor::new(head)))),
            read => head.extend(&buffer[..read]),
        }
    }
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// Undoes the compression of a stream that starts with `head`.
fn decompress(head: &[u8], stream: Stream) -> io::Result<(Stream, Format)> {
    match niffler::sniff(Box::new(head)).map_or(niffler::Format::No, |(_, format)| format) {
        niffler::Format::No => Ok((stream, Format::No)),
        // niffler would take any text that starts with "BZ" for bzip2,
        niffler::Format::Bzip if !matches!(head, [_, _, b'h', b'1'..=b'9', b'1' | 0x17, ..]) => {
            Ok((stream, Format::No))
        }
        // and would stop after the first of several xz streams.
        niffler::Format::Lzma => Ok((Box::new(XzDecoder::new_multi_decoder(stream)), Format::Lzma)),
        _ => niffler::send::get_reader(stream).map_err(io::Error::other),
    }
}

fn read_some(stream: &mut Stream, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

fn read_error(name: &Path, format: Format, error: io::Error) -> Error {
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
    /// Fills `chunk` with the lines that have arrived, at least one. False at the end.
    pub(crate) fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let name = &*self.source.name;
        let mut len = self.rest.len();
        chunk.grow(len)[..len].copy_from_slice(&self.rest);
        chunk.len = loop {
            let space = &mut chunk.grow(len + CHUNK_BYTES)[len..];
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
