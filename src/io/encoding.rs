//! Encodings other than UTF-8: their names, and keeping the bytes that text was decoded from.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, Sender};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::compression::Stream;
use crate::error::{Error, Result};

/// Python's names for encodings whose WHATWG labels differ by more than punctuation.
const PYTHON_NAMES: [(&str, &str); 10] = [
    ("utf8sig", "utf-8"),
    ("utf16le", "utf-16le"),
    ("utf16be", "utf-16be"),
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
];

/// The encoding with this WHATWG label or Python codec name.
pub(super) fn named(label: &str) -> Result<&'static Encoding> {
    let hyphenated = label.to_ascii_lowercase().replace('_', "-");
    let bare = hyphenated.replace('-', "");
    let python = PYTHON_NAMES.iter().find(|(name, _)| *name == bare).map(|(_, label)| *label);
    let iso = hyphenated.replacen("iso", "iso-", 1);
    let mut labels = [label, &hyphenated, &bare, &iso].into_iter().chain(python);
    labels.find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())).ok_or_else(|| {
        let problem = format!("'{label}' is unknown; use a label such as latin1 or utf-16le");
        Error::parameter("encoding", problem)
    })
}

/// `text` in `encoding`.
pub(crate) fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> Cow<'a, [u8]> {
    match encoding {
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0,
    }
}

/// The length of the first line of `bytes`, with its end, which is `line_feed`.
pub(super) fn line_len(bytes: &[u8], line_feed: &[u8]) -> usize {
    let units = bytes.chunks(line_feed.len()).position(|unit| unit == line_feed);
    units.map_or(bytes.len(), |before| (before + 1) * line_feed.len())
}

/// The bytes that a decoder has read. Encoding the text again would not give them back, because
/// some encodings spell a character in two ways, and none keeps an invalid sequence.
pub(super) struct Undecoded {
    arriving: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
    line_feed: Vec<u8>,
}

impl Undecoded {
    /// Returns `stream` again, and from now on keeps what is read from it.
    pub(super) fn of(stream: Stream, encoding: &'static Encoding) -> (Stream, Self) {
        let (copies, arriving) = mpsc::channel();
        let line_feed = encode("\n", encoding).into_owned();
        (Box::new(Copying { stream, copies }), Self { arriving, bytes: Vec::new(), line_feed })
    }

    /// Removes the first `count` lines, which must have been read.
    pub(super) fn take_lines(&mut self, count: u64) -> Vec<u8> {
        self.arriving.try_iter().for_each(|bytes| self.bytes.extend(bytes));
        let len = (0..count).fold(0, |len, _| len + line_len(&self.bytes[len..], &self.line_feed));
        let rest = self.bytes.split_off(len);
        std::mem::replace(&mut self.bytes, rest)
    }
}

struct Copying {
    stream: Stream,
    copies: Sender<Vec<u8>>,
}

impl Read for Copying {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.stream.read(buffer)?;
        // If nobody wants the copies any more, they are simply dropped.
        let _ = self.copies.send(buffer[..len].to_vec());
        Ok(len)
    }
}
