//! Bad input gets a message that names it, a failing exit code, no panic and no new file.

use crate::common::fixture;
use crate::shell::Shell;

/// Each line of `table` is a command, then `=>`, then what its message mentions, between commas.
#[track_caller]
fn assert_all_fail(shell: &Shell, table: &str) {
    for line in table.lines().filter(|line| !line.trim().is_empty()) {
        let (command, parts) = line.split_once(" => ").unwrap();
        shell.assert_fails(command, &Vec::from_iter(parts.split(", ")));
    }
}

#[test]
fn a_missing_empty_or_wrong_file_is_named() {
    let shell = Shell::with_model();
    shell.write("empty.txt", "\n");
    shell.write("one.txt", "a line\n");
    shell.write("cut.tg", &shell.read("model.tg")[..5000]);
    assert_all_fail(
        &shell,
        "train absent.txt -o m.tg => absent.txt, check the path
         train empty.txt -o m.tg => empty.txt, the corpus is empty
         train - -o m.tg => standard input, the corpus is empty
         train model.tg -o m.tg => model.tg, not text
         train train.txt -o absent/m.tg => absent/m.tg
         train train.txt -o train.txt => train.txt, both an input and the output
         train train.txt --vocab absent.txt -o m.tg => absent.txt
         train train.txt --field text -o m.tg => train.txt, line 1, JSON
         train train.txt --smoother add-alpha --tune empty.txt -o m.tg => empty
         count empty.txt -o m.counts => empty.txt, the corpus is empty
         eval absent.tg test.txt => absent.tg, check the path
         eval model.tg absent.txt => absent.txt
         eval model.tg empty.txt => empty.txt, empty
         eval test.txt model.tg => test.txt, not a model
         score cut.tg test.txt => cut.tg, damaged
         score --lazy cut.tg test.txt => cut.tg, damaged
         filter model.tg test.txt --annotate -o test.txt => both an input and the output
         compare one.txt => one.txt, too small to split
         compare train.txt --test empty.txt => empty.txt, empty
         info empty.txt => empty.txt, not a model",
    );
}

#[test]
fn each_bad_case_file_is_named() {
    let shell = Shell::new();
    for (folder, command) in [("cases/corpus", "train"), ("cases/arpa", "convert")] {
        for entry in fixture(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if name.starts_with("bad-") {
                std::fs::copy(entry.path(), shell.path(&name)).unwrap();
                shell.assert_fails(&format!("{command} {name} -o m.tg"), &[&name]);
            }
        }
    }
}

#[test]
fn a_bad_training_parameter_is_named() {
    assert_all_fail(
        &Shell::new(),
        "train train.txt -o m.tg --order 0 => order
         train train.txt -o m.tg --order 1000 => order
         train train.txt -o m.tg --threads 0 => threads
         train train.txt -o m.tg --smoother good => --smoother, kneser-ney
         train train.txt -o m.tg --smoother add-alpha --alpha -1 => alpha, above 0
         train train.txt -o m.tg --smoother add-alpha --alpha nan => alpha
         train train.txt -o m.tg --alpha 1 => --alpha, --smoother add-alpha
         train train.txt -o m.tg --smoother interpolated --weights 0.5,0.5 => weights, order 3
         train train.txt -o m.tg --discounts 0.5,1 => --discounts
         train train.txt -o m.arpa --smoother mle => MLE, native file
         train train.txt -o m.arpa --compact => --compact
         train train.txt -o m.tg.gz => m.tg.gz, cannot be compressed
         train train.txt -o m.tg --prune 1,0 => prune
         train train.txt -o m.tg --max-vocab 0 => vocabulary
         train train.txt -o m.tg --memory 10K => memory, too small
         train train.txt -o m.tg --memory lots => --memory
         train train.txt -o m.tg --temp-dir absent => absent, temporary folder
         train train.txt -o m.tg --encoding klingon => encoding, klingon
         train train.txt -o m.tg --tokenizer syllables => tokenizer, syllables
         train train.txt -o m.tg --tokenizer test.txt => tokenizer",
    );
}

#[test]
fn a_bad_query_parameter_is_named() {
    assert_all_fail(
        &Shell::with_model(),
        "eval model.tg test.txt --floor 2 => floor
         sample model.tg --temperature 0 => temperature
         sample model.tg --temperature -1 => temperature
         sample model.tg --top-k 0 => top-k
         sample model.tg --top-p 1.5 => top-p
         predict model.tg the --top 0 => --top
         compare train.txt --test-ratio 1.5 => ratio
         compare train.txt --test-ratio 0 => ratio
         compare train.txt --orders 0,1 => order
         filter model.tg test.txt => --max-perplexity
         filter model.tg test.txt --min-perplexity 9 --max-perplexity 2 => perplexity bounds
         prune model.tg -o m.tg => --keep
         prune model.tg -o m.tg --keep 5 => 1066 unigrams
         prune model.tg -o m.tg --threshold -1 => threshold",
    );
}

#[test]
fn shards_and_models_that_do_not_fit_together_are_refused() {
    let shell = Shell::with_model();
    shell.run("count test.txt --order 2 -o two.counts");
    shell.run("count test.txt --order 3 -o three.counts");
    shell.run("count test.txt --order 3 --tokenizer bytes -o bytes.counts");
    shell.run("train bytes.counts -o bytes.tg");
    assert_all_fail(
        &shell,
        "count three.counts two.counts -o m.counts => two.counts, order 2, order 3
         train three.counts bytes.counts -o m.tg => bytes.counts, tokenizer
         train two.counts --order 3 -o m.tg => order
         eval two.counts test.txt => two.counts, count shard
         mix model.tg bytes.tg -o m.tg => different tokenizers
         mix model.tg model.tg --weights 0.5,0.6 -o m.tg => weights, sum to one
         mix model.tg model.tg --weights 1 -o m.tg => weights, 2 models",
    );
}

#[test]
fn every_parameter_is_checked_before_the_corpus_is_read() {
    let shell = Shell::with_model();
    shell.write("bad.txt", b"\xff");
    shell.write("empty.txt", "");
    assert_all_fail(
        &shell,
        "train bad.txt -o m.tg --order 5 --smoother interpolated --weights .1,.2,.3 => order 5
         train bad.txt -o m.tg --smoother add-alpha --prune 0,1 => no lower order
         train bad.txt -o m.tg --smoother add-alpha --alpha 1e300 => alpha
         train bad.txt -o m.tg --smoother add-alpha --tune empty.txt => empty.txt
         train bad.txt -o m.tg --tokenizer bpe --bpe-size 3 => BPE size
         train bad.txt -o m.tg --max-vocab 0 => vocabulary
         train bad.txt -o m.tg --vocab empty.txt => word list
         train bad.txt absent.txt -o m.tg => absent.txt
         count bad.txt -o m.counts --order 0 => order
         compare bad.txt --orders 0 => order
         compare bad.txt --test-ratio 2 => ratio
         compare bad.txt --tokenizer syllables => syllables
         mix bad.txt bad.txt --weights 1 -o m.tg => weights
         prune bad.txt --threshold -1 -o m.tg => threshold
         filter bad.txt test.txt --min-perplexity 9 --max-perplexity 2 => bounds
         eval bad.txt test.txt --floor 2 => floor",
    );
}
