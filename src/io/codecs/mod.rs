//! Compressing and decompressing.

use std::io::{self, BufRead, BufReader, Read, Write};

use bzip2::bufread::BzDecoder;
use bzip2::write::BzEncoder;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use liblzma::read::XzDecoder;
use liblzma::write::XzEncoder;

use super::compression::{Compression, Stream};

/// Quick, and within a tenth or so of the size that the tools' own defaults give.
const LEVEL: u32 = 3;

/// The window of `zstd --long=31`, the largest there is.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

impl Compression {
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
