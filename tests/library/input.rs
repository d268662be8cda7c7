//! Text as people save it.

use std::io::Read;

use tallygram::*;

use crate::common::{Folder, Format, SAMPLE, compress, fixture};
use crate::support::{arpa_text, assert_refused, case, count, count_input, from_bytes, listing};

const COMPRESSED: [(Format, &str); 4] =
    [(Format::Gzip, "gzip"), (Format::Zstd, "zstd"), (Format::Lzma, "xz"), (Format::Bzip, "bzip2")];

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// Gives one byte at a time, as a slow pipe may.
struct Trickle(std::io::Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

/// Checks that a corpus and an ARPA file read the same after `save`, whole or byte by byte.
#[track_caller]
fn assert_reads_the_same(save: impl Fn(&str) -> Vec<u8>) {
    let trickle = |bytes| Input::from_reader("pipe", Trickle(std::io::Cursor::new(bytes)));
    let corpus = case("corpus/clean.txt");
    let arpa = case("arpa/clean.arpa");
    let open = |input| arpa_text(&Model::<str>::open(input).unwrap());
    for input in [from_bytes, trickle] {
        assert!(
            listing(&count_input(input(save(&corpus)), 3).unwrap()) == listing(&count(&corpus, 3))
        );
        assert!(open(input(save(&arpa))) == open(Input::from_text(&*arpa)));
    }
}

#[test]
fn utf16_is_recognised_by_its_byte_order_mark() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_reads_the_same(|text| utf16(&windows(text), u16::to_le_bytes));
    assert_reads_the_same(|text| utf16(&windows(text), u16::to_be_bytes));
    assert_reads_the_same(|text| compress(Format::Gzip, utf16(&windows(text), u16::to_le_bytes)));
    assert_reads_the_same(|text| windows(text).into_bytes());
}

#[test]
fn compression_is_recognised_by_content() {
    for (format, _) in COMPRESSED {
        assert_reads_the_same(|text| compress(format, text));
    }
}

#[test]
fn concatenated_streams_are_read_to_the_end() {
    for (format, name) in COMPRESSED {
        println!("{name}");
        assert_reads_the_same(|text| {
            text.as_bytes().chunks(500).flat_map(|part| compress(format, part)).collect()
        });
    }
}

#[test]
fn a_truncated_stream_is_refused_wherever_it_is_cut() {
    for (format, name) in COMPRESSED {
        let packed = compress(format, SAMPLE);
        for len in [8, packed.len() / 2, packed.len() - 1] {
            assert_refused(count_input(from_bytes(&packed[..len]), 2), &["memory", name]);
        }
    }
}

#[test]
fn text_that_starts_like_a_compressed_file_is_text() {
    for text in ["BZ is a country code", "BZhang wrote this", "a"] {
        assert_eq!(from_bytes(text).documents().unwrap(), [text]);
    }
}

#[test]
fn no_dialect_of_arpa_is_taken_for_a_corpus() {
    for name in ["bom.arpa", "crlf.arpa", "gzip.arpa.gz", "irstlm-header.arpa", "preamble.arpa"] {
        assert_refused(count_input(fixture("cases/arpa").join(name), 2), &[name, "ARPA model"]);
    }
}

#[test]
fn a_named_encoding_is_decoded() {
    let latin1 = from_bytes(*b"caf\xe9\n").encoding("latin1").unwrap();
    assert_eq!(latin1.documents().unwrap(), ["café"]);
    let unmarked = utf16("café\n", u16::to_le_bytes);
    assert_refused(from_bytes(&*unmarked).documents(), &["--encoding"]);
    assert_eq!(from_bytes(unmarked).encoding("utf-16le").unwrap().documents().unwrap(), ["café"]);
    assert_refused(Input::from_text("").encoding("klingon"), &["encoding", "klingon"]);
}

#[test]
fn invalid_utf8_far_into_a_file_is_reported_with_its_line() {
    let bytes =
        [SAMPLE.repeat(9).as_bytes(), b"caf\xe9\n", SAMPLE.repeat(9).as_bytes(), b"\xff"].concat();
    assert_refused(count_input(from_bytes(bytes), 2), &["line 9001:", "invalid UTF-8"]);
}

#[test]
fn a_line_of_megabytes_is_one_document() {
    let text = "ab ".repeat(700_000) + &"x".repeat(300_000);
    let counts = count_input(Input::from_text(text), 3).unwrap();
    assert_eq!((counts.documents(), counts.count_of(["ab"; 3])), (1, 700_000 - 2));
}

#[test]
fn json_lines_give_the_text_of_one_field() {
    let records = r#"{"id": 1, "text": "caf\u00e9 \"noir\"", "more": {"text": "no"}}

{"te\u0078t": "two\nlines"}
{"text": ""}"#;
    let counts = count_input(Input::from_text(records).field("text"), 2).unwrap();
    assert_eq!(listing(&counts), listing(&count("café \"noir\"\ntwo\nlines", 2)));
}

#[test]
fn a_bad_json_record_is_refused_with_its_line() {
    for (record, cause) in
        [("plain", "JSON"), ("{}", "no field 'text'"), (r#"{"text": 3}"#, "string")]
    {
        let input = Input::from_text(format!("{{\"text\": \"a\"}}\n{record}\n")).field("text");
        assert_refused(count_input(input, 2), &["line 2", cause]);
    }
}

#[test]
fn a_missing_file_or_a_folder_is_refused_with_a_remedy() {
    let folder = Folder::new();
    assert_refused(count_input(folder.path("absent.txt"), 2), &["absent.txt", "check the path"]);
    assert_refused(count_input(folder.path(""), 2), &["cannot read"]);
}

#[test]
fn zeros_after_a_compressed_stream_are_padding() {
    for format in [Format::Gzip, Format::Bzip, Format::Lzma] {
        assert_reads_the_same(|text| {
            let padded = |part| [compress(format, part), vec![0; 512]].concat();
            text.as_bytes().chunks(3000).flat_map(padded).collect()
        });
    }
    let trailing_text = [compress(Format::Gzip, "a b\n"), b"\0\0c d e f g h i j\n".into()].concat();
    assert_refused(from_bytes(trailing_text).documents(), &["gzip", "damaged"]);
}

#[test]
fn the_mark_of_each_joined_file_is_no_part_of_a_word() {
    let marked = |text: &str| format!("\u{feff}{text}\n\u{feff}\n\u{feff}{text}\n");
    let expected = listing(&count("a b\na b", 2));
    let counted = |input| listing(&count_input(input, 2).unwrap());
    assert_eq!(counted(from_bytes(utf16(&marked("a b"), u16::to_le_bytes))), expected);
    assert_eq!(counted(from_bytes(marked(r#"{"text": "a b"}"#)).field("text")), expected);
    assert_eq!(from_bytes(marked("a b")).documents().unwrap(), ["a b", "a b"]);
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_but_a_stray_cr_is_a_space() {
    for end in ["", "\r", "\n", "\r\n", "\n\n"] {
        assert_refused(count_input(from_bytes(format!("a b\rc d\re f{end}")), 2), &["CR alone"]);
    }
    assert_eq!(count_input(from_bytes("a\rb\r\r\nc d\n"), 2).unwrap().documents(), 2);
}

#[test]
fn python_names_its_encodings_its_own_way() {
    let cases: [(&str, &[u8], &str); 7] = [
        ("latin-1", b"caf\xe9", "café"),
        ("ISO8859_5", b"\xd4\xd0", "да"),
        ("utf-8-sig", b"\xef\xbb\xbfa", "a"),
        ("utf_16_le", b"a\0", "a"),
        ("cp932", b"\x94\x4c", "猫"),
        ("euc_jp", b"\xc7\xad", "猫"),
        ("iso2022_jp", b"\x1b$BG-\x1b(B", "猫"),
    ];
    for (name, bytes, text) in cases {
        assert_eq!(from_bytes(bytes).encoding(name).unwrap().documents().unwrap(), [text]);
    }
}

#[test]
fn nan_and_infinity_in_a_record_are_read_as_python_writes_them() {
    let records = r#"{"a": NaN, "text": "NaN \\\" Infinity\\", "b": [-Infinity, Infinity]}
{"text": NaN}"#;
    let documents = Input::from_text(records).field("text").documents().unwrap();
    assert_eq!(documents, [r#"NaN \" Infinity\"#]);
}
