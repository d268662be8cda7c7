//! Opening text as people save it: compressed, or in another encoding.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use same_file::Handle;

use super::compression::{Compression, Stream};
use super::content::{Content, HEAD_BYTES};
use super::encoding::{self, Undecoded};
use super::prose::{ProseCheck, Purpose};
use super::reader::{Reader, Source, read_error, read_some};
use super::table::Table;
use super::weighting::{LineWeights, Weighting};
use crate::error::{Error, Result};
use crate::weight::Weight;

/// A source of text: a corpus, a test set or an ARPA file. Paths convert into one.
///
/// gzip, zstd, xz and bzip2 are recognised by content, and UTF-16 by its byte-order mark. All
/// other text must be UTF-8 unless [`encoding`](Self::encoding) says otherwise. Where documents
/// are expected, JSON Lines, tables and counts are refused; see [`plain_text`](Self::plain_text).
///
/// ```
/// use tallygram::Input;
///
/// let records = Input::from_text(r#"{"id": 1, "text": "the tide is out"}"#).field("text");
/// assert_eq!(records.documents()?, ["the tide is out"]);
/// assert_eq!(Input::from("examples/sample.txt").documents()?.len(), 1000);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Input {
    name: Arc<Path>,
    /// `None` for the file at `name`.
    stream: Option<Stream>,
    encoding: Option<&'static Encoding>,
    /// For a model: the encoding to use only if it is not UTF-8.
    second_encoding: Option<&'static Encoding>,
    field: Option<Arc<str>>,
    /// Whether the stream is UTF-8 from a program, rather than the bytes of a file.
    is_decoded: bool,
    is_stdin: bool,
    is_plain_text: bool,
    is_running_text: bool,
    /// If the text is token ids: their separator, if they had one.
    pub(crate) ids: Option<Option<u32>>,
    weighting: Weighting,
    /// Where the lines have weights, once those have been taken.
    weights_on_lines: Option<LineWeights>,
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self {
            name: path.as_ref().into(),
            stream: None,
            encoding: None,
            second_encoding: None,
            field: None,
            is_decoded: false,
            is_stdin: false,
            is_plain_text: false,
            is_running_text: false,
            ids: None,
            weighting: Weighting::default(),
            weights_on_lines: None,
        }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Input {
    /// Text from any reader. `name` stands for it in error messages. If it is the path of a file,
    /// that file is taken to be what is read, and no job replaces it.
    pub fn from_reader(name: impl AsRef<Path>, reader: impl Read + Send + 'static) -> Self {
        Self { stream: Some(Box::new(reader)), ..Self::from(name) }
    }

    /// Standard input.
    pub fn stdin() -> Self {
        Self { is_stdin: true, ..Self::from_reader("standard input", io::stdin()) }
    }

    /// Text that is in memory. It is taken as it is, without the checks that catch a wrong file.
    pub fn from_text(text: impl Into<String>) -> Self {
        let input = Self::from_reader("the text", Cursor::new(text.into()));
        Self { is_decoded: true, is_plain_text: true, ..input }
    }

    /// Text that a program hands over piece by piece, as it is needed. The pieces are joined as
    /// they are, so lines need their line ends. `name` is as for [`from_reader`](Self::from_reader).
    pub fn from_pieces(
        name: impl AsRef<Path>,
        pieces: impl Iterator<Item = Result<String>> + Send + 'static,
    ) -> Self {
        let joined = Joined { pieces: pieces.fuse(), piece: Cursor::default() };
        Self { is_decoded: true, ..Self::from_reader(name, joined) }
    }

    /// Decodes with the encoding that has this WHATWG label or Python codec name, such as
    /// `latin1`, `koi8-r` or `cp932`.
    ///
    /// # Errors
    /// If no encoding has that name.
    pub fn encoding(self, label: &str) -> Result<Self> {
        Ok(Self { encoding: Some(encoding::named(label)?), ..self })
    }

    /// [`encoding`](Self::encoding) for a model that may as well be UTF-8, as its words show. That
    /// suits a label that was given for a text and its model together.
    ///
    /// # Errors
    /// If no encoding has that name.
    pub fn encoding_unless_utf8(self, label: &str) -> Result<Self> {
        Ok(Self { second_encoding: Some(encoding::named(label)?), ..self })
    }

    /// The encoding of a model's words, if their bytes are not UTF-8.
    pub(crate) fn word_encoding(&self) -> Option<&'static Encoding> {
        self.encoding
            .or(self.second_encoding)
            .filter(|encoding| encoding.output_encoding() != UTF_8)
    }

    /// Takes each record's text from the member `name` of JSON Lines, or from that column of a
    /// CSV, TSV or Parquet file. `doc.text` reaches into an object. Parquet needs the `parquet` feature.
    #[must_use]
    pub fn field(self, name: &str) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Takes each line as a document even if the input looks like JSON Lines, a table, counts or a
    /// list of files, or is Chinese or Japanese that would be split on spaces it does not have.
    #[must_use]
    pub fn plain_text(self) -> Self {
        Self { is_plain_text: true, ..self }
    }

    /// Takes all lines as one document, so that n-grams cross line ends. Each line end, with the
    /// white space around it, becomes one space. In JSON Lines, each record is one document.
    #[must_use]
    pub fn running_text(self) -> Self {
        Self { is_running_text: true, ..self }
    }

    /// Says that the lines are token ids, so that training takes
    /// [`Tokenizer::ids`](crate::Tokenizer::ids) with this `separator`.
    #[must_use]
    pub fn token_ids(self, separator: Option<u32>) -> Self {
        Self { ids: Some(separator), ..self.plain_text() }
    }

    /// Has everything in the input count for `weight`. Only counting takes weights.
    #[must_use]
    pub fn weight(mut self, weight: impl Into<Weight>) -> Self {
        self.weighting.all = weight.into();
        self
    }

    /// Has each line count for the number that it holds in `place`, as in a log of queries. Only
    /// counting takes weights.
    #[must_use]
    pub fn line_weights(mut self, place: LineWeights) -> Self {
        self.weighting.lines = Some(place);
        self
    }

    /// Whether the weight of the whole input is a fraction.
    pub(crate) fn has_fraction(&self) -> bool {
        self.weighting.all.whole().is_none()
    }

    /// Leaves the weights for the caller to apply. An input that still has some refuses to open.
    pub(crate) fn take_weighting(&mut self) -> Result<Weighting> {
        if matches!(self.weighting.lines, Some(LineWeights::Field(_))) && self.field.is_none() {
            return Err(Error::parameter("--weight-field", "it needs --field to name the text"));
        }
        if self.weighting.lines.is_some() && self.is_running_text && self.field.is_none() {
            return Err(Error::parameter("--line-weights", "a running text has no lines to weigh"));
        }
        self.weights_on_lines.clone_from(&self.weighting.lines);
        Ok(std::mem::take(&mut self.weighting))
    }

    /// [`Self::take_weighting`] for an input of counts, which has no documents on its lines.
    pub(crate) fn take_weight(&mut self) -> Weight {
        std::mem::take(&mut self.weighting).all
    }

    /// The path, or the name given to [`from_reader`](Self::from_reader).
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The path, unless the text comes from a reader.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.stream.is_none().then(|| self.name.to_path_buf())
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.stream.is_none() && self.name.is_dir()
    }

    pub(crate) fn is_parquet(&self) -> bool {
        self.stream.is_none() && Content::of_file(&self.name) == Some(Content::Parquet)
    }

    /// The file `name` in this folder, read in the same way.
    pub(crate) fn within(&self, name: &Path) -> Self {
        Self { name: self.name.join(name).into(), ..self.without_stream() }
    }

    fn without_stream(&self) -> Self {
        Self {
            name: Arc::clone(&self.name),
            stream: None,
            field: self.field.clone(),
            weighting: self.weighting.clone(),
            weights_on_lines: self.weights_on_lines.clone(),
            ..*self
        }
    }

    /// All that decides which records are read from a file.
    pub(crate) fn settings(&self) -> impl serde::Serialize {
        (self.encoding.map(Encoding::name), self.field.clone(), self.is_running_text)
    }

    /// Two inputs of the same text. A stream is copied to a temporary file for that.
    pub(crate) fn twice(mut self) -> Result<[Self; 2]> {
        let failed = |error| read_error(&self.name, None, error);
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None if self.name.is_file() => return Ok([self.without_stream(), self]),
            None => Box::new(File::open(&self.name).map_err(failed)?),
        };
        let unwritten = |error| Error::io("write", std::env::temp_dir(), error);
        let copy = tempfile::NamedTempFile::new().map_err(unwritten)?;
        let files = [copy.reopen().map_err(unwritten)?, copy.reopen().map_err(unwritten)?];
        // Without its name, the file goes even if the job is killed.
        let mut copy = copy.into_file();
        io::copy(&mut stream, &mut copy).map_err(failed)?;
        Ok(files.map(|file| Self { stream: Some(Box::new(file)), ..self.without_stream() }))
    }

    /// The regular file that is read, if there is one.
    pub(super) fn identity(&self) -> Option<Handle> {
        if self.is_stdin { regular(Handle::stdin()) } else { identity(&self.name) }
    }

    /// Opens the input without asking what its lines hold.
    pub(crate) fn open(self) -> Result<Reader> {
        self.open_with(None, None)
    }

    /// Opens an input that should have one document, or one JSON record, on each line.
    pub(crate) fn open_prose(self, purpose: Purpose) -> Result<Reader> {
        self.open_with(Some(purpose), None)
    }

    /// [`Self::open_prose`] for scoring, with each record's bytes kept as they came.
    pub(crate) fn open_to_copy(self, skips_bad: bool) -> Result<Reader> {
        self.open_with(Some(Purpose::Scoring), Some(Copying { skips_bad }))
    }

    fn open_with(mut self, purpose: Option<Purpose>, copying: Option<Copying>) -> Result<Reader> {
        if self.weighting != Weighting::default() {
            return Err(Error::file(
                self.name(),
                "it is given weights, but only counting takes those",
            ));
        }
        if self.is_parquet() {
            self.read_as_json_lines()?;
        }
        let unpacked = self.unpack()?;
        let mut stream = unpacked.stream;
        let mut undecoded = None;
        if copying.is_some() && unpacked.encoding != UTF_8 {
            let (watched, kept) = Undecoded::of(stream, unpacked.encoding);
            stream = watched;
            undecoded = Some(kept);
        }
        let mut stream = decoded(stream, unpacked.encoding);
        let table = match &self.field {
            Some(field) => Table::find(&mut stream, &self.name, field)
                .map_err(|error| read_error(&self.name, unpacked.compression, error))??,
            None => None,
        };
        let from_program = self.is_decoded;
        let purpose = purpose.filter(|_| !self.is_plain_text && self.field.is_none());
        let source = Source {
            name: self.name,
            field: self.field,
            table,
            is_copied: copying.is_some(),
            skips_bad: copying.is_some_and(|copying| copying.skips_bad),
            is_running_text: self.is_running_text,
            encoding: unpacked.encoding,
            is_file: !self.is_decoded,
        };
        let mut reader = Reader::new(source, stream);
        reader.mark = unpacked.mark;
        reader.compression = unpacked.compression;
        reader.size = unpacked.size;
        reader.undecoded = undecoded;
        reader.prose_check = purpose.map(|purpose| ProseCheck {
            purpose,
            from_program,
            weights: self.weights_on_lines,
            head: Vec::new(),
        });
        if reader.source.is_running_text && reader.source.field.is_none() {
            return reader.into_one_line();
        }
        Ok(reader)
    }

    /// Has a Parquet file read as its columns of text and of any weights.
    #[cfg(feature = "parquet")]
    fn read_as_json_lines(&mut self) -> Result<()> {
        let Some(field) = &self.field else { return Ok(()) };
        let mut fields = vec![field.to_string()];
        if let Some(LineWeights::Field(weights)) = &self.weights_on_lines {
            fields.push(weights.clone());
        }
        self.stream =
            Self::from_pieces("", super::parquet::json_lines(self.name.to_path_buf(), fields)?)
                .stream;
        self.is_decoded = true;
        Ok(())
    }

    #[cfg(not(feature = "parquet"))]
    fn read_as_json_lines(&mut self) -> Result<()> {
        Err(Error::file(
            self.name(),
            "Parquet needs tallygram's `parquet` feature, which the Python package has",
        ))
    }

    /// What the file at `path` holds, if any text in it is in `encoding` or has a byte-order mark.
    pub(crate) fn content_at(path: &Path, encoding: Option<&'static Encoding>) -> Content {
        let read_head = || {
            let unpacked = Self { encoding, ..Self::from(path) }.unpack().ok()?;
            let mut head = Vec::new();
            let mut stream = decoded(unpacked.stream, unpacked.encoding).take(HEAD_BYTES as u64);
            stream.read_to_end(&mut head).ok().map(|_| head)
        };
        read_head().map_or(Content::Other, |head| Content::of(&head))
    }

    fn unpack(&mut self) -> Result<Unpacked> {
        let name = &*self.name;
        let failed = |error| read_error(name, None, error);
        let mut size = None;
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => {
                let file = File::open(name).map_err(failed)?;
                size = Some(file.metadata().map_err(failed)?.len()).filter(|&size| size > 0);
                Box::new(file)
            }
        };
        if self.is_decoded {
            return Ok(Unpacked { stream, compression: None, encoding: UTF_8, mark: vec![], size });
        }
        let (mut head, mut stream) = peek(stream).map_err(failed)?;
        let compression = Compression::of_content(&head);
        if let Some(format) = compression {
            format.check_available(name)?;
            let unpacked = format.decoder(Box::new(Cursor::new(head).chain(stream)));
            (head, stream) =
                unpacked.and_then(peek).map_err(|e| read_error(name, compression, e))?;
            size = None;
        }
        // In UTF-16, ASCII has zero bytes.
        let second = self.second_encoding.filter(|_| head.contains(&0));
        let named = self.encoding.or(second).filter(|_| Content::of_magic(&head).is_none());
        let (encoding, mark_len) = Encoding::for_bom(&head).unwrap_or((named.unwrap_or(UTF_8), 0));
        let mark: Vec<u8> = head.drain(..mark_len).collect();
        let size =
            size.filter(|_| encoding == UTF_8).map(|size| size.saturating_sub(mark_len as u64));
        let stream = Box::new(Cursor::new(head).chain(stream));
        Ok(Unpacked { stream, compression, encoding, mark, size })
    }
}

/// How an input is opened to be copied.
#[derive(Clone, Copy)]
struct Copying {
    skips_bad: bool,
}

/// An input's bytes after any compression and byte-order mark.
struct Unpacked {
    stream: Stream,
    compression: Option<Compression>,
    encoding: &'static Encoding,
    mark: Vec<u8>,
    /// The size of the text in UTF-8, if it is known.
    size: Option<u64>,
}

/// `stream` as UTF-8. What should be UTF-8 already is checked later, where its line is known.
fn decoded(stream: Stream, encoding: &'static Encoding) -> Stream {
    if encoding == UTF_8 {
        return stream;
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    Box::new(decoder.encoding(Some(encoding)).bom_sniffing(false).build(stream))
}

/// The first bytes of `stream`, and the rest of it. A short first line is enough, so that a
/// program feeding one line at a time is not kept waiting.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::new();
    let mut buffer = [0; 1 << 14];
    while head.len() < 32 && !head.ends_with(b"\n") {
        match read_some(&mut stream, &mut buffer)? {
            0 => return Ok((head, Box::new(io::empty()))),
            read => head.extend(&buffer[..read]),
        }
    }
    Ok((head, stream))
}

/// The regular file at `path`. Nothing else is opened, as opening a pipe could wait or lose what
/// is in it.
pub(super) fn identity(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

pub(super) fn regular(handle: io::Result<Handle>) -> Option<Handle> {
    handle.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|file| file.is_file()))
}

/// Strings as one stream.
struct Joined<I> {
    pieces: I,
    piece: Cursor<String>,
}

impl<I: Iterator<Item = Result<String>>> Read for Joined<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            let Some(next) = self.pieces.next() else { return Ok(0) };
            self.piece = Cursor::new(next.map_err(io::Error::other)?);
        }
        self.piece.read(buffer)
    }
}
