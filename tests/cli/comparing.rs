//! `compare`.

use crate::common::{assert_mentions, assert_near};
use crate::shell::{PERPLEXITY, Shell};

const SMOOTHERS: [&str; 7] =
    ["mle", "add-alpha", "interpolated", "witten-bell", "absolute-discount", "katz", "kneser-ney"];

#[test]
fn the_table_and_the_plot_show_every_smoother_on_a_75_25_split() {
    let shell = Shell::new();
    let table = shell.run("compare test.txt --plot plot.svg").out;
    assert_mentions(&table, &["187 lines", "tested on 63", "order 1", "order 3", "unseen"]);
    assert_mentions(&table, &SMOOTHERS);
    let plot = String::from_utf8(shell.read("plot.svg")).unwrap();
    assert!(plot.starts_with("<svg") && !plot.contains("NaN"));
    assert_mentions(&plot, &SMOOTHERS);
}

#[test]
fn json_has_the_figures_of_training_and_evaluating_apart() {
    let report = Shell::new().json("compare train.txt --test test.txt --orders 3");
    let row =
        report.as_array().unwrap().iter().find(|row| row["smoother"] == "kneser-ney").unwrap();
    assert_near(row["perplexity"].as_f64().unwrap(), PERPLEXITY, 1e-3);
    assert!(
        row["order"] == 3 && row["mean_line_perplexity"].is_f64() && row["unseen_ngrams"].is_f64()
    );
}

#[test]
fn the_seed_chooses_the_split() {
    let shell = Shell::new();
    let table = |seed| shell.run(&format!("compare test.txt --orders 2 --seed {seed}")).out;
    assert_eq!(table(1), table(1));
    assert_ne!(table(1), table(2));
}

#[test]
fn a_tiny_corpus_at_one_order_can_be_plotted() {
    let shell = Shell::new();
    shell.pipe("a\na\na\n", "compare - --orders 1 --plot plot.svg");
    assert!(shell.read("plot.svg").starts_with(b"<svg"));
}
