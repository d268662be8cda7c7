//! Without the `compression` feature, a compressed file is recognised and refused.

use std::io::{self, Write};

use super::compression::{Compression, Stream};

impl Compression {
    pub(super) fn decoder(self, _: Stream) -> io::Result<Stream> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn encode<R>(
        self,
        _: &mut (dyn Write + Send),
        _: impl FnOnce(&mut (dyn Write + Send)) -> R,
    ) -> io::Result<R> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use crate::io::input::Input;
    use crate::io::output::Output;

    #[test]
    fn a_compressed_file_is_refused_by_the_name_of_the_feature() {
        let read = Input::from("tests/cases/arpa/gzip.arpa.gz").documents().unwrap_err();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("text.gz");
        let written = Output::from(&path).write_text("a b").unwrap_err();
        for error in [read, written] {
            assert!(
                error.to_string().contains("gzip needs tallygram's `compression` feature"),
                "{error}"
            );
        }
        assert!(!path.exists());
    }
}
