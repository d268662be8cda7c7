//! `train` and `count`.

use serde_json::json;

use crate::common::{Format, assert_mentions, assert_near, babble, compress};
use crate::shell::{PERPLEXITY, Shell};

#[test]
fn training_needs_no_flags_and_prints_nothing() {
    let shell = Shell::new();
    for model in ["model.tg", "model.arpa", "model.arpa.gz"] {
        let printed = shell.run(&format!("train train.txt -o {model}"));
        assert_eq!(printed.out + &printed.err, "");
        assert_near(shell.perplexity(model), PERPLEXITY, 1e-3);
    }
}

#[test]
fn a_dash_reads_standard_input_and_writes_arpa_to_standard_output() {
    let shell = Shell::new();
    shell.run("train train.txt -o model.arpa --threads 1");
    let piped =
        shell.pipe(compress(Format::Zstd, shell.read("train.txt")), "train - -o - --threads 3");
    assert!(
        piped.out.starts_with("\\data\\\n") && piped.out.into_bytes() == shell.read("model.arpa")
    );
}

#[test]
fn no_line_runs_from_one_file_into_the_next() {
    let shell = Shell::new();
    shell.write("first", "a b");
    shell.write("second", "c d");
    assert_eq!(
        shell.run("train first second -o -").out,
        shell.pipe("a b\nc d", "train - -o -").out
    );
}

#[test]
fn a_fallback_is_told_in_one_line() {
    let printed = Shell::new().pipe("a b\na b\n", "train - --order 5 -o model.tg");
    assert_eq!(printed.err.lines().count(), 1);
    assert_mentions(&printed.err, &["fall back"]);
}

#[test]
fn each_smoother_takes_its_parameters() {
    let shell = Shell::new();
    for (options, method) in [
        ("mle", "mle"),
        ("add-alpha --alpha 0.5", "add-alpha (alpha 0.5)"),
        ("interpolated --weights 0.9,0.5,0.25", "interpolated (weights [0.9000, 0.5000, 0.2500])"),
        ("witten-bell", "witten-bell"),
        ("absolute-discount --discounts 0.7", "absolute-discount (discount 0.7)"),
        ("kneser-ney --discounts 0.7", "kneser-ney (discounts [0.7, 0.7, 0.7])"),
        ("katz --katz-threshold 3", "katz (threshold 3)"),
    ] {
        shell.run(&format!("train train.txt -o model.tg --smoother {options}"));
        assert_eq!(shell.json("info model.tg")["method"], method);
    }
}

#[test]
fn tuning_beats_the_default_parameters() {
    let shell = Shell::new();
    for smoother in ["add-alpha", "interpolated"] {
        let train = format!("train train.txt --smoother {smoother}");
        shell.run(&format!("{train} -o plain.tg"));
        assert_mentions(
            &shell.run(&format!("{train} --tune test.txt -o tuned.tg")).err,
            &["fitted"],
        );
        assert!(shell.perplexity("tuned.tg") < shell.perplexity("plain.tg"));
    }
}

#[test]
fn vocabulary_options_and_count_pruning_set_the_number_of_ngrams() {
    let shell = Shell::new();
    shell.write("words", "the\ntrain\n");
    // Each has the three markers. The pruned figures are lmplz's.
    for (options, ngrams) in [
        ("--order 1 --vocab words", json!([5])),
        ("--order 1 --max-vocab 100", json!([103])),
        ("--order 1 --min-count 2", json!([622])),
        ("--prune 0,1,1", json!([1066, 926, 730])),
    ] {
        shell.run(&format!("train train.txt -o model.tg {options}"));
        assert_eq!(shell.json("info model.tg")["ngrams"], ngrams);
    }
}

#[test]
fn json_lines_and_other_encodings_give_the_same_model() {
    let shell = Shell::new();
    let plain = shell.pipe("un café\n", "train - -o -").out;
    assert_eq!(shell.pipe(b"un caf\xe9\n", "train - -o - --encoding latin1").out, plain);
    assert_eq!(shell.pipe(r#"{"body": "un café"}"#, "train - -o - --field body").out, plain);
}

#[test]
#[cfg(feature = "subword")]
fn a_bpe_is_learned_from_a_pipe_and_kept_in_the_model() {
    let shell = Shell::new();
    shell.pipe(
        shell.read("train.txt"),
        "train - --tokenizer bpe --bpe-size 400 --lowercase -o m.tg",
    );
    assert_eq!(shell.json("info m.tg")["tokenizer"], "subword, lower-cased");
    assert_eq!(shell.json("eval m.tg train.txt")["oov"], 0);
}

#[test]
fn shards_merge_and_train_as_their_texts_do() {
    let shell = Shell::new();
    shell.run("count train.txt --order 4 --tokenizer words -o a.counts");
    shell.run("count test.txt --order 4 --tokenizer words -o b.counts");
    shell.run("count a.counts b.counts -o merged.counts");
    shell.run("count a.counts test.txt -o a.counts");
    assert!(shell.read("a.counts") == shell.read("merged.counts"));
    for order in [2, 4] {
        let whole =
            shell.run(&format!("train train.txt test.txt --order {order} --tokenizer words -o -"));
        assert!(shell.run(&format!("train merged.counts --order {order} -o -")).out == whole.out);
    }
}

#[test]
fn text_counts_train_as_their_text_does() {
    let shell = Shell::new();
    shell.run("count train.txt --to-text-counts -o counts.txt.gz");
    shell.run("train counts.txt.gz --from-text-counts -o model.tg");
    assert_near(shell.perplexity("model.tg"), PERPLEXITY, 1e-3);
    assert_eq!(shell.pipe("a a", "count - --order 1 -o -").out, "<s>\t1\n</s>\t1\na\t2\n");
}

#[test]
fn a_memory_budget_changes_no_byte_and_leaves_no_file() {
    let shell = Shell::new();
    shell.write("big.txt", babble(1, 20_000, 500));
    shell.run("train big.txt -o roomy.tg");
    shell.run("train big.txt --memory 1M --temp-dir . -o tight.tg");
    assert!(shell.read("tight.tg") == shell.read("roomy.tg"));
    assert_eq!(shell.names(), ["big.txt", "roomy.tg", "test.txt", "tight.tg", "train.txt"]);
}

#[test]
fn the_fitted_smoother_needs_no_other_flag_and_its_parameters_serve_again() {
    let shell = Shell::with_model();
    assert_eq!(
        shell.run("train train.txt --smoother fitted --save-parameters p.json -o fitted.arpa").err,
        ""
    );
    assert!(shell.perplexity("fitted.arpa") < 0.98 * shell.perplexity("model.tg"));

    shell.run("count train.txt -o plain.counts");
    shell.run("count train.txt --hold-out -o held.counts");
    for source in ["plain.counts --parameters p.json", "held.counts --save-parameters p.json"] {
        let arpa = shell.run(&format!("train {source} --smoother fitted -o -")).out;
        assert!(arpa.as_bytes() == shell.read("fitted.arpa"));
    }
    shell.run("train plain.counts --smoother fitted --tune test.txt -o tuned.tg");
    assert_eq!(shell.json("info tuned.tg")["method"], "fitted");

    shell.assert_fails("train plain.counts --smoother fitted -o m.tg", &["--tune", "--hold-out"]);
    shell.assert_fails("train train.txt --parameters p.json -o m.tg", &["--smoother fitted"]);
    shell.assert_fails(
        "train train.txt --smoother fitted --save-parameters test.txt -o m.tg",
        &["is a text"],
    );
}
