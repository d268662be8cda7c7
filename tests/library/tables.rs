//! Text in a nested member of JSON, or in a column of CSV or TSV.

use tallygram::*;

use crate::support::{assert_refused, train, written};

fn named(name: &str, text: &str) -> Input {
    Input::from_reader(name, std::io::Cursor::new(text.to_owned())).field("text")
}

fn texts(input: Input) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    input.for_each(|text| {
        texts.push(text.to_owned());
        Ok(())
    })?;
    Ok(texts)
}

#[test]
fn a_dot_leads_into_an_object_unless_a_member_has_that_name() {
    let records = r#"{"doc": {"text": "a"}}
        {"doc.text": "b", "doc": {"text": "x"}}
        {"doc": null}"#;
    assert_eq!(texts(named("in", records).field("doc.text")).unwrap(), ["a", "b", ""]);
    assert_refused(
        texts(named("in", r#"{"doc": 1}"#).field("doc.text")),
        &["line 1", "no field 'doc.text'"],
    );
}

#[test]
fn tables_as_people_save_them_give_the_same_texts() {
    let tables = [
        ("t.csv", "id,text\n1,\"a, \"\"b\"\"\nc\"\n2,d\n"),
        ("t.csv", "\u{feff}\"text\",id\r\n\"a, \"\"b\"\"\nc\",1\r\nd,2"),
        ("t.csv", "sep=;\nA title\n\nid; text\n1;\"a, \"\"b\"\"\nc\"\nid; text\n2;d\n"),
        ("t.tsv", "text\tid\n\"a, \"\"b\"\"\nc\"\t1\nd\t2\n"),
        ("standard input", "text\n\"a, \"\"b\"\"\nc\"\nd\n"),
    ];
    for (name, table) in tables {
        assert_eq!(texts(named(name, table)).unwrap(), ["a, \"b\"\nc", "d"], "{table}");
    }
}

#[test]
fn a_tsv_file_without_quoting_keeps_its_quotes_and_rows() {
    let expected = ["\"No,\" she said", "\"It goes on", "and ends\"", "\"never closed"];
    let rows = String::from_iter(expected.map(|text| format!("1\t{text}\n")));
    assert_eq!(texts(named("t.tsv", &format!("id\ttext\n{rows}"))).unwrap(), expected);
}

#[test]
fn rows_of_many_lines_cross_chunks_and_a_bad_one_is_named_by_its_line() {
    let long = "x\n".repeat(200_000) + "y";
    let table = format!("id,text\n{}2,\"{long}\"\n", "1,\"a\nb\"\n".repeat(40_000));
    let found = texts(named("t.csv", &table)).unwrap();
    assert!(found.len() == 40_001 && found[..40_000].iter().all(|text| text == "a\nb"));
    assert!(found[40_000] == long);
    assert_refused(
        texts(named("t.csv", &(table + "3,a,b\n"))),
        &["t.csv, line 280003", "3 cell(s)"],
    );
    assert_refused(texts(named("t.csv", "id,text\n1,\"a\n")), &["line 2", "never closed"]);
    assert_refused(texts(named("t.csv", "id,body\n1,a\n")), &["(id,body) has no column 'text'"]);
}

#[test]
fn a_column_gives_weights() {
    let mut counter = SparseCounter::new(2).unwrap();
    counter
        .read(named("t.csv", "text,n\na b,3\n").line_weights(LineWeights::Field("n".into())))
        .unwrap();
    assert_eq!(counter.finish().unwrap().count_of(["a", "b"]), 3);
}

#[test]
fn a_filter_keeps_the_header_and_the_rows_as_they_came() {
    let model = train("the cat sat", 2);
    let figure = Scorer::new().perplexity(&model, "the cat sat").unwrap().unwrap();
    let table = "\u{feff}id;text\r\n\"01\";\"the cat sat\n\"\r\n2;dogs bark\r\n";
    let expected = format!("\u{feff}id;text;perplexity\r\n\"01\";\"the cat sat\n\";{figure}\r\n");
    let filter = Filter::new(None, Some(3.0)).unwrap().annotate(true);
    let run = |input: Input| written(|output| filter.run(&model, input, output).map(drop));
    assert_eq!(run(named("t.csv", table)), expected.as_bytes());
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(
        run(Input::from_reader("t.csv", std::io::Cursor::new(utf16(table))).field("text")),
        utf16(&expected)
    );
    let nowhere = Output::to_writer("nowhere", std::io::sink());
    assert_refused(
        filter.run(&model, named("t.csv", "text,perplexity\na,1\n"), nowhere),
        &["--key"],
    );
}
