//! Keeping and annotating records by perplexity.

use tallygram::*;

use crate::common::{SAMPLE, assert_near, sample_parts};
use crate::support::{assert_refused, from_bytes, perplexity, train, written};

const GOOD: &str = "the cat sat";

fn run(filter: Filter, input: Input) -> Vec<u8> {
    written(|output| filter.run(&train(GOOD, 2), input, output).map(drop))
}

/// Keeps [`GOOD`], whose perplexity is 1.7, and drops any line of other words.
fn strict() -> Filter {
    Filter::new(None, Some(3.0)).unwrap()
}

#[test]
fn the_lines_within_bounds_are_kept_in_order_across_many_chunks() {
    let model = train(&sample_parts().0, 3);
    let text = SAMPLE.repeat(12);
    let within = |line: &&str| {
        let mut metrics = Metrics::new();
        metrics.add(&model, line.split_whitespace());
        (8.0..=40.0).contains(&metrics.perplexity().unwrap())
    };
    let expected = String::from_iter(text.split_inclusive('\n').filter(within));
    let mut kept = vec![];
    let filter = Filter::new(Some(8.0), Some(40.0)).unwrap();
    let done = filter.run(&model, Input::from_text(text), Output::to_writer("kept", &mut kept));
    let done = done.unwrap();
    assert_eq!((done.records, done.kept), (12_000, expected.lines().count() as u64));
    assert!(done.kept > 1000 && done.kept < 11_000 && kept == expected.as_bytes());
}

#[test]
fn kept_records_are_byte_for_byte_as_they_came() {
    let text = "\u{feff} the\tcat  sat \r\nx y\n\nthe cat sat";
    let kept = "\u{feff} the\tcat  sat \r\nthe cat sat";
    assert_eq!(run(strict(), from_bytes(text)), kept.as_bytes());
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(run(strict(), from_bytes(utf16(text))), utf16(kept));

    let record = b"{ \"by\":\"Ren\xe9\" ,\"text\": \"the c\\u0061t sat\", \"n\": 1.50 }\r\n";
    let input = from_bytes([&b"{\"text\": \"x\"}\n"[..], record].concat());
    assert_eq!(run(strict(), input.encoding("latin1").unwrap().field("text")), record);
}

#[test]
fn annotating_puts_the_perplexity_before_a_line() {
    let text = String::from_utf8(run(strict().annotate(true), Input::from_text(GOOD))).unwrap();
    let (figure, line) = text.split_once('\t').unwrap();
    assert_near(figure.parse().unwrap(), perplexity(&train(GOOD, 2), GOOD), 1e-6);
    assert_eq!(line, GOOD);
}

#[test]
fn kept_records_keep_bytes_that_their_encoding_could_spell_otherwise() {
    // The second spelling of a character, one that is only ever decoded, and an invalid byte.
    let lines: [(&str, &[u8]); 3] =
        [("shift_jis", b"\x87\x90 \xed\x40"), ("euc-jp", b"\x8f\xb0\xa1"), ("euc-kr", b"\xb0")];
    for (encoding, line) in lines {
        let text = [b"the cat sat\n", line, b"\n", line].concat().repeat(9000);
        let input = from_bytes(&*text).encoding(encoding).unwrap();
        assert!(run(Filter::default(), input) == text, "{encoding}");
    }
}

#[test]
fn annotating_json_adds_one_member() {
    let records = "{\"text\": \"the cat sat\", \"loss\": NaN} \n\n{\"text\": \"\"}";
    let figure = perplexity(&train(GOOD, 2), GOOD);
    let expected = format!(
        "{{\"text\": \"{GOOD}\", \"loss\": NaN,\"perplexity\":{figure}}} \n\n\
         {{\"text\": \"\",\"perplexity\":null}}"
    );
    let annotate = |input: Input| run(Filter::default().annotate(true), input.field("text"));
    assert_eq!(annotate(Input::from_text(records)), expected.as_bytes());
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    let input = from_bytes(utf16(records)).encoding("utf-16be").unwrap();
    assert_eq!(annotate(input), utf16(&expected));
}

#[test]
fn a_record_keeps_its_own_perplexity() {
    let annotate = Filter::default().annotate(true);
    for name in ["perplexity", "perplexit\\u0079"] {
        let record =
            || Input::from_text(format!(r#"{{"{name}": 9, "text": "cat"}}"#)).field("text");
        let nowhere = Output::to_writer("nowhere", std::io::sink());
        assert_refused(annotate.run(&train(GOOD, 2), record(), nowhere), &["line 1", "--key"]);

        let annotated = run(annotate.clone().key("né \"2\""), record());
        let annotated: serde_json::Value = serde_json::from_slice(&annotated).unwrap();
        assert!(annotated["perplexity"] == 9 && annotated["né \"2\""].is_f64(), "{annotated}");
    }
}

#[test]
fn bounds_out_of_order_are_refused() {
    for (min, max) in [(5.0, 2.0), (-1.0, 2.0), (1.0, f64::NAN)] {
        assert_refused(Filter::new(Some(min), Some(max)), &["perplexity bounds"]);
    }
}
