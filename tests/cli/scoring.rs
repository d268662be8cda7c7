//! `eval`, `score` and `filter`.

use crate::common::{assert_all_near, assert_mentions, assert_near};
use crate::shell::{PERPLEXITY, Shell, column, rows};

#[test]
fn eval_reports_the_figures_of_kenlm() {
    let shell = Shell::with_model();
    let report = shell.json("eval model.tg test.txt");
    assert_eq!([&report["lines"], &report["tokens"], &report["oov"]], [250, 2544, 142]);
    let figure = |name: &str| report[name].as_f64().unwrap();
    assert_near(figure("nll"), PERPLEXITY.ln(), 1e-5);
    assert_near(figure("perplexity_excluding_oov"), 35.12616, 1e-3);
    assert!(figure("mean_line_perplexity") > figure("perplexity"));
    assert_mentions(&shell.run("eval --lazy model.tg test.txt").out, &["perplexity", "47.32"]);
}

#[test]
fn eval_warns_only_when_most_tokens_are_unknown() {
    let shell = Shell::with_model();
    assert_eq!(shell.run("eval model.tg test.txt").err, "");
    assert_mentions(
        &shell.pipe("THE TRAIN IS LATE", "eval model.tg -").err,
        &["unknown", "tokenizer"],
    );
}

#[test]
fn eval_of_mle_is_finite_only_with_a_floor() {
    let shell = Shell::new();
    shell.run("train train.txt --smoother mle -o mle.tg");
    assert!(shell.json("eval mle.tg test.txt")["perplexity"].is_null());
    assert!(shell.json("eval mle.tg test.txt --floor 1e-50")["perplexity"].is_f64());
    assert_eq!(column(&shell.pipe("walrus", "score mle.tg").out, 0), [f64::NEG_INFINITY]);
}

#[test]
fn score_begins_each_row_with_the_log10_total_of_kenlm() {
    let totals = column(&Shell::with_model().run("score model.tg test.txt").out, 0);
    assert_eq!(totals.len(), 250);
    assert_all_near(&totals[..3], &[-12.7085, -17.436234, -13.914934], 1e-4);
}

#[test]
fn score_keeps_a_row_for_each_blank_line() {
    let printed = Shell::with_model().pipe("\nthe walrus\r\n \n\nthe", "score model.tg");
    assert_eq!(column(&printed.out, 2), [1.0, 3.0, 1.0, 1.0, 2.0]);
    assert_eq!(column(&printed.out, 3), [0.0, 1.0, 0.0, 0.0, 0.0]);
}

#[test]
fn score_takes_the_files_of_a_folder_in_the_order_of_their_names() {
    let shell = Shell::with_model();
    std::fs::create_dir(shell.path("parts")).unwrap();
    shell.write("parts/b.txt", "the river\n");
    shell.write("parts/a.txt", "the train is late\n\n");
    let joined = shell.pipe("the train is late\n\nthe river\n", "score model.tg").out;
    assert_eq!(rows(&joined).len(), 3);
    assert_eq!(shell.run("score model.tg parts").out, joined);
}

#[test]
fn buckets_are_added_without_the_flag_to_annotate() {
    let shell = Shell::with_model();
    let record = r#"{"text": "the train is late ."}"#;
    let out = shell.pipe(record, "filter model.tg - --field text --buckets=0,1e9").out;
    assert_mentions(&out, &["\"perplexity\"", "\"bucket\"", "\"middle\""]);
}

#[test]
fn token_shares_add_up_to_the_total_and_show_the_matched_order() {
    let printed = Shell::with_model().pipe("the train walrus", "score model.tg --tokens");
    let cells =
        Vec::from_iter(rows(&printed.out)[0][4..].iter().map(|c| Vec::from_iter(c.split(' '))));
    let matched = Vec::from_iter(cells.iter().map(|cell| (cell[0], cell[2])));
    assert_eq!(matched, [("the", "2"), ("train", "3"), ("walrus", "1"), ("</s>", "1")]);
    let shares = cells.iter().map(|cell| cell[1].parse::<f64>().unwrap());
    assert_near(shares.sum(), column(&printed.out, 0)[0], 1e-5);
}

#[test]
fn filter_keeps_the_lines_that_score_puts_within_bounds() {
    let shell = Shell::with_model();
    let perplexities = column(&shell.run("score model.tg test.txt").out, 1);
    let text = String::from_utf8(shell.read("test.txt")).unwrap();
    let lines = text.split_inclusive('\n').zip(&perplexities);
    let kept =
        Vec::from_iter(lines.filter(|(_, p)| (20.0..=50.0).contains(*p)).map(|(line, _)| line));
    let printed =
        shell.run("filter model.tg test.txt -o kept --min-perplexity 20 --max-perplexity 50");
    assert_eq!(shell.read("kept"), kept.concat().as_bytes());
    assert_mentions(&printed.err, &[&format!("kept {} of 250", kept.len())]);

    let annotated = shell.run("filter model.tg test.txt --annotate");
    assert_all_near(&column(&annotated.out, 0), &perplexities, 1e-5);
}

#[test]
fn filter_annotates_json_lines() {
    let record = r#"{"id": 7, "text": "the train is late ."}"#;
    let printed = Shell::with_model().pipe(record, "filter model.tg - --field text --annotate");
    let annotated: serde_json::Value = serde_json::from_str(&printed.out).unwrap();
    assert!(annotated["id"] == 7 && annotated["perplexity"].is_f64(), "{annotated}");
}
