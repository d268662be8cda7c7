//! `convert` and `info`.

use serde_json::json;

use crate::common::{assert_mentions, assert_near};
use crate::shell::{PERPLEXITY, Shell};

#[test]
fn a_model_keeps_its_perplexity_through_every_format() {
    let shell = Shell::with_model();
    shell.run("convert model.tg -o model.arpa.xz");
    shell.run("convert model.arpa.xz -o again.tg");
    shell.run("convert again.tg --compact -o small.tg");
    shell.pipe(shell.run("convert small.tg -o -").out, "convert - -o piped.tg");
    assert_near(shell.perplexity("again.tg"), PERPLEXITY, 1e-3);
    assert_near(shell.perplexity("small.tg"), PERPLEXITY, 0.002 * PERPLEXITY);
    assert_near(shell.perplexity("piped.tg"), shell.perplexity("small.tg"), 1e-3);
    assert!(shell.read("small.tg").len() < shell.read("again.tg").len());
}

#[test]
fn a_model_can_be_converted_in_place_and_keeps_its_precision() {
    let shell = Shell::new();
    shell.run("train train.txt --precision 64 -o model.tg");
    let before = shell.read("model.tg");
    shell.run("convert model.tg -o model.tg");
    assert!(shell.read("model.tg") == before);
    assert_eq!(shell.json("info model.tg")["precision"], 64);
}

#[test]
fn info_describes_native_and_arpa_files() {
    let shell = Shell::with_model();
    shell.run("convert model.tg -o model.arpa");
    let [native, arpa] = ["info model.tg", "info model.arpa"].map(|line| shell.json(line));
    assert_eq!([&native["format"], &arpa["format"]], ["native", "arpa"]);
    assert_eq!([&native["ngrams"], &arpa["ngrams"]], [&json!([1066, 3624, 5356]); 2]);
    assert_eq!(native["bytes"], shell.read("model.tg").len());
    assert_mentions(&shell.run("info model.tg").out, &["kneser-ney", "whitespace", "1066"]);
}

#[test]
fn info_shows_the_discounts_that_were_estimated() {
    let shell = Shell::new();
    shell.write("toy.txt", "a b\na b\na c");
    shell.run("train toy.txt --order 2 --smoother absolute-discount -o toy.tg");
    // Of the bigrams, two occur once and two twice. Of the unigrams, one does each.
    assert_eq!(
        shell.json("info toy.tg")["discounts"],
        serde_json::json!([[1.0 / 3.0], [1.0 / 3.0]])
    );
    shell.run("train train.txt -o model.tg");
    let shown = shell.run("info model.tg").out;
    assert!(shown.contains("order 3: 0.849119 1.03932 1.88245"), "lmplz has others: {shown}");
}
