//! Counts, word lists and JSON Lines as other programs leave them.

use crate::shell::{Shell, rows};

#[test]
fn text_counts_that_are_cut_off_bare_or_of_one_length_train() {
    let shell = Shell::with_model();
    let counts = shell.run("count train.txt -o -").out;
    let write = |name, keep: fn(&&str) -> bool| {
        shell.write(name, Vec::from_iter(counts.lines().filter(keep)).join("\n"));
        shell.run(&format!("train {name} --from-text-counts -o {name}.tg")).err
    };
    let whole = shell.perplexity("model.tg");

    assert!(write("cut", |line| !line.contains(' ') || !line.ends_with("\t1")).contains("cut-off"));
    assert!((whole..1.5 * whole).contains(&shell.perplexity("cut.tg")));

    assert_eq!(write("top", |line| line.split(' ').count() == 3), "");
    assert!((shell.perplexity("top.tg") - whole).abs() < 1e-4);

    assert_eq!(write("bare", |line| !line.contains("s>")), "");
    shell.run("train train.txt --no-markers -o direct.tg");
    assert_eq!(shell.perplexity("bare.tg"), shell.perplexity("direct.tg"));

    shell.assert_fails("train cut --from-text-counts --tokenizer bpe -o m.tg", &["--tokenizer"]);
}

#[test]
fn an_ngram_without_its_context_is_named_and_the_shard_stays_as_it_was() {
    let shell = Shell::new();
    shell.run("count train.txt --order 2 -o all.counts");
    let before = shell.read("all.counts");
    shell.write("bad", "rain\t2\nheavy rain\t2\n");
    let line = "count all.counts bad --from-text-counts -o all.counts";
    shell.assert_fails(line, &["bad", "'heavy' is not listed"]);
    assert!(shell.read("all.counts") == before);
}

#[test]
fn text_counts_are_lower_cased_like_text() {
    let shell = Shell::with_model();
    let counts = shell.run("count train.txt -o -").out;
    shell.write("upper", counts.replace("the", "The"));
    shell.run("train upper --from-text-counts --lowercase -o lower.tg");
    assert_eq!(shell.perplexity("lower.tg"), shell.perplexity("model.tg"));
}

#[test]
fn the_numbers_in_a_word_list_are_not_words() {
    let shell = Shell::new();
    shell.write("words", "the 900\nriver 40\n12\n");
    shell.run("train train.txt --vocab words -o m.tg");
    // Three words and three markers.
    assert_eq!(shell.json("info m.tg")["ngrams"][0], 6);
}

#[test]
fn null_text_is_blank_and_half_a_surrogate_pair_is_an_unknown_word() {
    let records = "{\"text\":null}\n{\"text\":\"the \\ud83d\"}\n";
    let scores = Shell::with_model().pipe(records, "score model.tg --field text").out;
    let counts: Vec<_> = rows(&scores).iter().map(|row| (row[2], row[3])).collect();
    assert_eq!(counts, [("1", "0"), ("3", "1")]);
}

#[test]
fn filter_warns_when_the_field_is_forgotten() {
    let printed = Shell::with_model().pipe("{\"text\":\"rain\"}\n", "filter model.tg - --annotate");
    assert!(printed.err.contains("--field"), "{printed:?}");
}

#[cfg(feature = "subword")]
#[test]
fn completion_takes_the_whole_partial_word_under_subwords() {
    let shell = Shell::new();
    shell.run("train train.txt --tokenizer bpe -o m.tg");
    let best = shell.run("predict m.tg 'the rive' --complete --top 1").out;
    assert_eq!(rows(&best)[0][0], "␠river");
}
