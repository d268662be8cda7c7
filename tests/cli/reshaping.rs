//! `prune` and `mix`.

use crate::common::{assert_mentions, assert_near};
use crate::shell::{PERPLEXITY, Shell};

#[test]
fn prune_keeps_a_number_or_what_passes_a_threshold() {
    let shell = Shell::with_model();
    let printed = shell.run("prune model.tg --keep 3000 -o kept.arpa");
    assert_mentions(&printed.err, &["kept 3000 of 10046"]);
    assert_eq!(shell.json("info kept.arpa")["total_ngrams"], 3000);
    // No n-gram is worth half the perplexity, so only the unigrams stay.
    shell.run("prune kept.arpa --threshold 0.5 -o unigrams.tg");
    assert_eq!(shell.json("info unigrams.tg")["total_ngrams"], 1066);
    assert!(shell.perplexity("kept.arpa") < shell.perplexity("unigrams.tg"));
}

#[test]
fn mix_takes_weights_or_tunes_them() {
    let shell = Shell::with_model();
    shell.run("train train.txt --order 2 --smoother katz -o katz.arpa");
    shell.run("mix model.tg katz.arpa --weights 1,0 -o first.tg");
    assert_near(shell.perplexity("first.tg"), PERPLEXITY, 1e-3);

    // Two models of one vocabulary, each trained on half of the text.
    let text = String::from_utf8(shell.read("train.txt")).unwrap();
    let lines = Vec::from_iter(text.lines());
    for (half, name) in lines.chunks(375).zip(["a.tg", "b.tg"]) {
        shell.pipe(half.join("\n"), &format!("train - --vocab train.txt -o {name}"));
    }
    let printed = shell.run("mix a.tg b.tg --tune test.txt -o tuned.tg");
    assert_mentions(&printed.err, &["fitted weights"]);
    assert!(shell.perplexity("tuned.tg") < shell.perplexity("a.tg").min(shell.perplexity("b.tg")));
}

#[test]
fn train_and_prune_keep_what_fits_a_file_of_each_form() {
    let shell = Shell::new();
    shell.run("train train.txt --order 4 -o model.tg");
    for command in ["train train.txt --order 4", "prune model.tg"] {
        for (output, most) in [
            ("m.arpa", 100_000),
            ("m.arpa.gz", 50_000),
            ("m.tg", 80_000),
            ("c.tg --compact", 50_000),
        ] {
            shell.run(&format!("{command} --keep {}kB -o {output}", most / 1000));
            let bytes = shell.read(output.split(' ').next().unwrap()).len();
            assert!((most / 100 * 99..=most).contains(&bytes), "{output} has {bytes} bytes");
        }
    }
    shell.run("train train.txt --smoother fitted --keep 3000 -o m.tg");
    assert_eq!(shell.json("info m.tg")["total_ngrams"], 3000);
}

#[test]
fn a_size_that_cannot_be_kept_is_refused() {
    let shell = Shell::new();
    for (options, parts) in [
        ("--keep 10", &["unigrams always stay"][..]),
        ("--keep 1kB", &["1000 bytes", "unigrams always stay"]),
        ("--keep 5M", &["number of n-grams", "50MB"]),
        ("--keep 3000 --smoother mle", &["MLE"]),
        ("--keep 3000 --order 8 --memory 1M", &["memory budget", "--prune"]),
    ] {
        shell.assert_fails(&format!("train train.txt {options} -o m.tg"), parts);
    }
}
