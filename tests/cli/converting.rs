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

#[test]
fn every_command_takes_and_writes_kenlm_binaries() {
    let shell = Shell::with_model();
    shell.run("train train.txt -o model.klm");
    shell.run("convert model.klm --format kenlm-trie -o trie.bin");
    shell.run("convert trie.bin -o model.lm");
    shell.run("prune trie.bin --keep 4000 --format kenlm -o small.arpa");
    shell.run("mix model.klm trie.bin -o mixed.binary");
    for (name, format) in [
        ("model.klm", "kenlm"),
        ("trie.bin", "kenlm-trie"),
        ("model.lm", "arpa"),
        ("mixed.binary", "kenlm"),
    ] {
        assert_eq!(shell.json(&format!("info {name}"))["format"], format);
        assert_near(shell.perplexity(name), PERPLEXITY, 1e-3);
    }
    assert_eq!(shell.json("info small.arpa")["total_ngrams"], 4000);
    let first_word = |line: &str| shell.run(line).out.split('\t').next().unwrap().to_owned();
    assert_eq!(first_word("predict trie.bin the"), first_word("predict model.tg the"));
    assert_eq!(
        shell.run("sample model.klm --greedy").out,
        shell.run("sample model.tg --greedy").out
    );
    assert_eq!(shell.run("explain model.klm late").out, shell.run("explain model.lm late").out);
    shell.assert_fails("train train.txt --order 7 -o high.klm", &["order 7", "up to 6"]);
    shell.assert_fails("convert model.tg --compact -o x.klm", &["no compact form"]);
}

#[test]
fn convert_repairs_and_restricts_and_says_so() {
    let shell = Shell::with_model();
    shell.write("broken.arpa", shell.run("convert model.tg -o -").out.replace("=3624", "=3000"));
    shell.assert_fails("convert broken.arpa -o whole.tg", &["header says 3000", "--repair"]);
    assert_mentions(
        &shell.run("convert broken.arpa --repair -o whole.tg").err,
        &["repaired", "found 3624"],
    );
    assert_near(shell.perplexity("whole.tg"), PERPLEXITY, 1e-3);

    shell.write("words.txt", "<eps> 0\nthe 1\ntrain 2\nwalrus 3\n");
    let printed = shell.run("convert model.tg --vocab words.txt --unk <UNK> -o -");
    assert_mentions(&printed.out, &["ngram 1=5\n", "\t<UNK>\t"]);
    assert_mentions(&printed.err, &["kept 2 of 1063 words", "1 in the list"]);
    shell.assert_fails(
        "convert model.tg --vocab words.txt --force -o words.txt",
        &["both an input"],
    );
}

#[test]
fn the_encoding_applies_to_the_model_in_every_command() {
    let shell = Shell::new();
    shell.write("text.txt", b"le caf\xe9 est pr\xeat\nle th\xe9 est froid\n");
    shell.run("train text.txt --encoding latin1 -o utf8.arpa");
    let arpa = String::from_utf8(shell.read("utf8.arpa")).unwrap();
    shell.write("latin1.arpa", Vec::from_iter(arpa.chars().map(|c| c as u8)));
    let lines = [
        "eval M text.txt",
        "score M text.txt",
        "filter M text.txt --max-perplexity 1 --min-perplexity 1",
        "explain M café",
        "predict M le",
        "sample M",
        "info M",
        "prune M --keep 12 -o -",
        "mix M utf8.arpa -o -",
    ];
    for line in lines {
        let run = |model| shell.run(&format!("{} --encoding latin1", line.replace('M', model))).out;
        assert_eq!(run("latin1.arpa"), run("utf8.arpa"), "{line}");
    }
    shell.assert_fails("info latin1.arpa", &["--encoding"]);
}
