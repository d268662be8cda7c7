//! `table` and `explain`, and the textbook settings that they are used with.

use serde_json::{Value, json};

use crate::common::{assert_all_near, assert_mentions, assert_near};
use crate::shell::{Shell, column};

const SQUARE: &str = "table toy.txt --vocab abc.txt --closed --bos-as-outcome";

fn with_toy() -> Shell {
    let shell = Shell::with_model();
    shell.write("toy.txt", "A A B\nA B\n");
    shell.write("abc.txt", "A\nB\nC\n");
    shell
}

fn numbers(row: &Value) -> Vec<f64> {
    serde_json::from_value(row.clone()).unwrap()
}

#[test]
fn the_square_bigram_table_has_whole_rows_as_on_paper() {
    let shell = with_toy();
    let mle = shell.json(SQUARE);
    assert_eq!(mle["tokens"], json!(["<s>", "</s>", "A", "B", "C"]));
    assert_eq!(numbers(&mle["counts"][2]), [0.0, 0.0, 1.0, 2.0, 0.0]);
    assert_all_near(&numbers(&mle["probs"][2]), &[0.0, 0.0, 1.0 / 3.0, 2.0 / 3.0, 0.0], 1e-12);
    assert!(mle["probs"][4].is_null());

    let half = shell.json(&format!("{SQUARE} --smoother add-alpha --alpha 0.5"));
    assert_all_near(
        &numbers(&half["probs"][2]),
        &[1.0, 1.0, 3.0, 5.0, 1.0].map(|n| n / 11.0),
        1e-12,
    );
    assert_all_near(&numbers(&half["probs"][4]), &[0.2; 5], 1e-12);

    assert_mentions(&shell.run(&format!("{SQUARE} --plot map.svg")).out, &["C     undefined"]);
    let map = String::from_utf8(shell.read("map.svg")).unwrap();
    assert_mentions(&map, &["<svg", ">undefined<", ">0.67<", ">&lt;s&gt;<"]);
}

#[test]
fn a_table_that_cannot_be_made_is_refused_and_replaces_nothing() {
    let shell = with_toy();
    shell.assert_fails("table missing.txt --top 5000", &["too large to print"]);
    shell.assert_fails("table toy.txt --plot map.png", &["SVG"]);
    shell
        .assert_fails("table train.txt --vocab abc.txt --closed", &["line 1", "closed vocabulary"]);
    shell.assert_fails("table toy.txt --closed --min-count 2", &["--closed"]);
    shell.write("words.svg", "A\nB\n");
    shell.assert_fails("table toy.txt --vocab words.svg --plot words.svg --force", &["an input"]);
}

#[test]
fn a_model_its_arpa_file_its_shard_and_its_corpus_are_explained_as_it_scores() {
    let shell = with_toy();
    shell.run("convert model.tg -o model.arpa.gz");
    shell.run("count train.txt -o train.counts");
    let expected = column(&shell.pipe("the river is zork", "score model.tg").out, 0)[0];
    shell.write("line.txt", "the river is zork\r\n");
    for (source, has_counts) in
        [("model.tg", false), ("model.arpa.gz", false), ("train.counts", true), ("train.txt", true)]
    {
        let explained = shell.json(&format!("explain {source} 'the river is zork'"));
        assert_near(explained["log10_prob"].as_f64().unwrap(), expected, 1e-5);
        let zork = &explained["tokens"][3];
        assert_eq!(zork["attempts"][0]["ngram"], json!(["river", "is", "<unk>"]));
        assert_eq!(zork["arithmetic"][2].is_object(), has_counts);
        assert_eq!(shell.json(&format!("explain {source} line.txt")), explained);
    }
    shell.assert_fails("explain model.tg the --smoother mle", &["is a model", "--smoother"]);
    shell.assert_fails("explain model.tg ' '", &["empty"]);
}

#[test]
fn a_running_text_without_markers_is_trained_on_and_scored() {
    let shell = with_toy();
    shell.run(
        "train toy.txt --order 2 --smoother mle --closed --running-text --no-markers -o toy.tg",
    );
    // In A A B A B, P(B) = 2/5, P(A | B) = 1 and P(B | A) = 2/3.
    let scored = shell.pipe("B\nA B\n", "score toy.tg --running-text --tokens").out;
    assert_all_near(&column(&scored, 0), &[f64::log10(0.4 * 2.0 / 3.0)], 1e-5);
    assert!(!scored.contains("</s>"));
    assert_eq!(shell.json("eval toy.tg toy.txt --running-text")["tokens"], 5);
    assert_eq!(shell.pipe("\n", "score toy.tg").out, "0.0\tNaN\t0\t0\n");

    let fragment = shell.pipe("is late", "score model.tg --no-markers").out;
    let explained = shell.json("explain model.tg 'is late' --no-markers");
    assert_near(explained["log10_prob"].as_f64().unwrap(), column(&fragment, 0)[0], 1e-5);
    assert_eq!(explained["tokens"][0]["attempts"][0]["ngram"], json!(["is"]));
}

#[test]
fn counts_with_and_without_markers_join_only_if_asked() {
    let shell = with_toy();
    shell.run("count toy.txt --no-markers -o bare.counts");
    shell.run("count train.txt -o all.counts");
    for inputs in ["bare.counts all.counts", "all.counts bare.counts", "toy.txt bare.counts"] {
        shell.assert_fails(&format!("count {inputs} -o all.counts"), &["--no-markers"]);
        assert!(!shell.run(&format!("count {inputs} --no-markers -o -")).out.contains("<s>"));
    }
    assert!(shell.run("count all.counts -o -").out.contains("<s>"));
}
