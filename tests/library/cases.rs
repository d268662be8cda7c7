//! Files as people really produce them. `tests/cases/expected.tsv` gives the outcome of each.

use std::path::PathBuf;

use tallygram::*;

use crate::common::{Folder, assert_all_near, fixture};
use crate::support::{Method, assert_refused, case, count_input, encode, totals};

/// The file and the detail of each row that has this expectation.
fn rows(expectation: &str) -> Vec<(String, String)> {
    let table = case("expected.tsv");
    let rows = table.lines().map(|line| Vec::from_iter(line.split('\t')));
    let rows = rows.filter(|row| row[1] == expectation);
    rows.map(|row| (row[0].to_owned(), row[2].to_owned())).collect()
}

fn path(file: &str) -> PathBuf {
    fixture("cases").join(file)
}

/// A corpus is trained on at order 3, and an ARPA file is read.
fn model_of(file: &str, path: PathBuf) -> Result<Model> {
    match file.starts_with("corpus/") {
        true => count_input(path, 3)?.estimate(&KneserNey::new()),
        false => Model::open(path),
    }
}

fn probe(file: &str) -> Vec<f64> {
    println!("{file}");
    totals(&model_of(file, path(file)).unwrap(), &case("arpa/probe.txt"))
}

#[test]
fn every_row_has_an_expectation_that_is_tested() {
    let tested = ["trains", "same-as-clean", "scores", "error"].map(|kind| rows(kind).len());
    assert_eq!(tested, [5, 22, 8, 15]);
    assert_eq!(tested.iter().sum::<usize>(), case("expected.tsv").lines().count() - 1);
}

#[test]
fn awkward_corpora_train_at_orders_1_to_7_and_sum_to_one() {
    for (file, _) in rows("trains") {
        for order in 1..=7 {
            let model: Model = Method::KneserNey.model(&count_input(path(&file), order).unwrap());
            let ids = encode(model.vocabulary(), &case(&file));
            for end in 0..ids.len() {
                for len in 0..order.min(end + 1) {
                    laws::sums_to_one(&model, &ids[end - len..end]).unwrap();
                }
            }
        }
    }
}

#[test]
fn other_spellings_of_the_clean_files_score_the_same() {
    let clean = probe("arpa/clean.arpa");
    assert_all_near(&probe("corpus/clean.txt"), &clean, 1e-4);
    for (file, _) in rows("same-as-clean") {
        assert_all_near(&probe(&file), &clean, 1e-4);
    }
}

#[test]
fn pruned_and_incomplete_arpa_files_give_the_listed_scores() {
    for (file, detail) in rows("scores") {
        let expected = Vec::from_iter(detail.split(',').map(|score| score.parse().unwrap()));
        assert_all_near(&probe(&file), &expected, 1e-4);
    }
}

#[test]
fn bad_files_are_refused_with_the_file_the_line_and_the_cause() {
    let folder = Folder::new();
    for (file, _) in rows("error") {
        let name = file.split_once('/').unwrap().1;
        let mut path = path(&file);
        let causes: &[&str] = match name {
            // A counter can read many files, so it is the command line that names them.
            "bad-empty.txt" => {
                assert_refused(model_of(&file, path), &["the corpus is empty"]);
                continue;
            }
            "bad-latin1-line3.txt" => &["line 3", "invalid UTF-8", "--encoding"],
            "bad-arpa-as-corpus.txt" => &["ARPA model, not text"],
            "bad-binary-as-corpus.bin" => {
                path =
                    folder.write(name, b"mmap lm http://kheafield.com/code format version 5\n\0");
                assert_refused(Model::<str>::open(&path), &[name, "KenLM"]);
                &["binary", "KenLM model"]
            }
            "bad-truncated.txt.gz" => &["gzip stream is truncated"],
            "bad-records.jsonl" => &["it is JSON Lines", "--field"],
            "bad-table.csv" => &["it is a table, not one document a line"],
            "bad-counts-as-corpus.txt" => &["it holds counts", "--from-text-counts"],
            "bad-truncated.arpa" => &["ends early", "3-grams", "\\end\\"],
            "bad-count-too-high.arpa" => &["2-grams: header says 190, found 189"],
            "bad-count-huge.arpa" => &["2-grams: header says 1000000000000000000"],
            "bad-irstlm-intermediate.arpa" => &["IRSTLM's iARPA", "compile-lm --text=yes"],
            "bad-nan.arpa" => &["line 359", "probability is NaN"],
            "bad-duplicate.arpa" => &["line 360", "duplicate 3-gram 'the ferry leaves'"],
            "bad-word-not-in-unigrams.arpa" => &["line 291", "'walrus' is not among the unigrams"],
            _ => panic!("no message is expected for {name}"),
        };
        assert_refused(model_of(&file, path), &[causes, &[name]].concat());
    }
}
