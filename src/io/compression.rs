//! The four kinds of compression: known by content when read, and by name when written.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use bzip2::bufread::BzDecoder;
use bzip2::write::BzEncoder;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use liblzma::read::XzDecoder;
use liblzma::write::XzEncoder;

pub(super) type Stream = Box<dyn Read + Send>;

/// Quick, and within a tenth or so of the size that the tools' own defaults give.
const LEVEL: u32 = 3;

/// The window of `zstd --long=31`, the largest there is.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    /// The compression of a stream that starts with `head`.
    pub(super) fn of_content(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// The compression that the ending of `name` asks for.
    pub(super) fn of_name(name: &Path) -> Option<Self> {
        match &*name.extension()?.to_str()?.to_ascii_lowercase() {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            "xz" => Some(Self::Xz),
            "bz2" => Some(Self::Bzip2),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }

    /// Decompresses all the streams that `packed` holds, one after another.
    pub(super) fn decoder(self, packed: Stream) -> io::Result<Stream> {
        let packed = BufReader::with_capacity(1 << 16, packed);
        Ok(match self {
            Self::Gzip => Members::stream(packed, GzDecoder::new, GzDecoder::into_inner),
            Self::Bzip2 => Members::stream(packed, BzDecoder::new, BzDecoder::into_inner),
            Self::Xz => Box::new(XzDecoder::new_multi_decoder(packed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }

    /// Compresses into `out` all that `write` writes.
    pub(super) fn encode<R>(
        self,
        out: &mut (dyn Write + Send),
        write: impl FnOnce(&mut (dyn Write + Send)) -> R,
    ) -> io::Result<R> {
        match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(out, flate2::Compression::new(LEVEL));
                let result = write(&mut encoder);
                encoder.finish().map(|_| result)
            }
            Self::Bzip2 => {
                let mut encoder = BzEncoder::new(out, bzip2::Compression::new(LEVEL));
                let result = write(&mut encoder);
                encoder.finish().map(|_| result)
            }
            Self::Xz => {
                let mut encoder = XzEncoder::new(out, LEVEL);
                let result = write(&mut encoder);
                encoder.finish().map(|_| result)
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, LEVEL as i32)?;
                let result = write(&mut encoder);
                encoder.finish().map(|_| result)
            }
        }
    }
}

/// The ending of `name` in lower case, before any compression ending.
pub(super) fn ending(name: &Path) -> String {
    let name = match Compression::of_name(name) {
        Some(_) => name.with_extension(""),
        None => name.to_owned(),
    };
    name.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Decodes member after member and passes over zeros between them, which tapes and block devices
/// add. The libraries' own decoders for several members refuse those.
struct Members<D> {
    /// `None` at the end.
    member: Option<D>,
    open: fn(BufReader<Stream>) -> D,
    close: fn(D) -> BufReader<Stream>,
}

impl<D: Read + Send + 'static> Members<D> {
    fn stream(
        packed: BufReader<Stream>,
        open: fn(BufReader<Stream>) -> D,
        close: fn(D) -> BufReader<Stream>,
    ) -> Stream {
        Box::new(Self { member: Some(open(packed)), open, close })
    }
}

impl<D: Read> Read for Members<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take() {
            let read = member.read(buffer);
            if !matches!(read, Ok(0)) || buffer.is_empty() {
                self.member = Some(member);
                return read;
            }
            let mut packed = (self.close)(member);
            while packed.fill_buf()?.first() == Some(&0) {
                packed.consume(1);
            }
            if !packed.fill_buf()?.is_empty() {
                self.member = Some((self.open)(packed));
            }
        }
        Ok(0)
    }
}
