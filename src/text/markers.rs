//! BOS, EOS and UNK as they are written in text.

use std::ops::Range;

use crate::io::lines::is_white_space;

/// How BOS, EOS and UNK are written in text and in ARPA files, in the order of their ids.
pub(crate) const MARKERS: [&str; 3] = ["<s>", "</s>", "<unk>"];

pub(crate) const BOS_MARKER: &str = MARKERS[0];
pub(crate) const EOS_MARKER: &str = MARKERS[1];
pub(crate) const UNK_MARKER: &str = MARKERS[2];

/// The first place where one of `markers` stands in `text` as a word of its own.
#[inline]
pub(crate) fn find_marker(text: &str, markers: &[&str], any_case: bool) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let parts_words = |byte: Option<&u8>| byte.is_none_or(|&byte| is_white_space(byte.into()));
    memchr::memchr_iter(b'<', bytes).find_map(|start| {
        let is_here = |marker: &&&str| {
            let end = start + marker.len();
            let word = bytes.get(start..end).unwrap_or_default();
            let marker = marker.as_bytes();
            let same = word == marker || any_case && word.eq_ignore_ascii_case(marker);
            same && parts_words(bytes[..start].last()) && parts_words(bytes.get(end))
        };
        markers.iter().find(is_here).map(|marker| start..start + marker.len())
    })
}

/// The stretches of `line` between its `markers`, without the white space beside those.
/// A line without markers is one stretch, and a stretch may be empty.
#[inline]
pub(crate) fn between_markers<'a>(
    line: &'a str,
    markers: &'static [&str],
    any_case: bool,
) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(marker) = find_marker(text, markers, any_case) else {
            return Some(text);
        };
        rest = Some(text[marker.end..].trim_start_matches(is_white_space));
        Some(text[..marker.start].trim_end_matches(is_white_space))
    })
}
