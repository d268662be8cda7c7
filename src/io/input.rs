//! Opening text as people save it: compressed, or in another encoding.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use liblzma::read::XzDecoder;
use niffler::send::compression::Format;

use super::reader::{Reader, Source, Stream, read_error, read_some};
use crate::error::{Error, Result};

/// The longest line, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 30;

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
        let source =
            Source { name: self.name, field: self.field, encoding, is_file: !self.is_text };
        Ok(Reader::new(
            source,
            marked.is_some(),
            stream,
            format,
            size.filter(|_| format == Format::No),
        ))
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
