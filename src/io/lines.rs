//! Lines, and what around a line's content is not part of it.

/// The longest line, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 30;

/// The lines of `text`, each with its line end.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let (line, rest) = text.split_at(end);
        text = rest;
        (end > 0).then_some(line)
    })
}

/// [`lines`] for bytes.
pub(crate) fn byte_lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        bytes.split_off(..end).filter(|line| !line.is_empty())
    })
}

/// Space, tab, line feed, vertical tab, form feed and carriage return.
#[inline]
pub(crate) fn is_white_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// `line` without a byte-order mark. Files joined by `cat` have one at the start of each part.
#[inline]
pub(crate) fn without_mark(line: &str) -> &str {
    line.trim_start_matches('\u{feff}')
}

/// `line` without a byte-order mark or white space at its ends. It is empty if the line is blank.
#[inline]
pub(crate) fn content(line: &str) -> &str {
    without_mark(line).trim_matches(is_white_space)
}
