//! No slip of the hand replaces a user's text.

use std::process::{Command, Output};

use crate::shell::{PROGRAM, Shell, assert_error};

fn sh(shell: &Shell, script: &str) -> Output {
    Command::new("sh").args(["-c", script, PROGRAM]).current_dir(shell.path("")).output().unwrap()
}

#[test]
fn an_input_is_never_the_output_however_it_is_named() {
    let shell = Shell::with_model();
    shell.run("count train.txt -o all.counts");
    std::fs::copy(shell.path("train.txt"), shell.path("corpus")).unwrap();
    for (script, file, cause) in [
        ("$0 train - -o corpus <corpus", "corpus", "both an input and the output"),
        ("$0 filter model.tg - --annotate -o corpus <corpus", "corpus", "both an input"),
        ("$0 filter model.tg corpus --annotate >>corpus", "corpus", "both an input"),
        ("$0 score model.tg corpus >>corpus", "corpus", "both an input"),
        ("$0 train corpus -o corpus/", "corpus", "name a file"),
        ("$0 train all.counts -o all.counts", "all.counts", "both an input"),
        ("$0 train -o *.txt", "test.txt", "it is a text"),
        ("$0 count -o *.txt", "test.txt", "it is a text"),
        ("$0 train -o corpus test.txt", "corpus", "--force"),
        ("cat corpus | $0 train - -o corpus", "corpus", "it is a text"),
        ("$0 train corpus -o corpus --force", "corpus", "both an input"),
        ("$0 train test.txt --vocab corpus -o corpus --force", "corpus", "both an input"),
        ("$0 mix model.tg model.tg --tune corpus -o corpus --force", "corpus", "both an input"),
        ("$0 compare corpus --plot corpus --force", "corpus", "both an input"),
        ("$0 compare test.txt --plot corpus", "corpus", "it is a text"),
        ("$0 convert model.tg -o all.counts", "all.counts", "counts"),
        ("$0 count all.counts --to-text-counts -o all.counts", "all.counts", "both an input"),
        ("$0 filter model.tg corpus --annotate -o model.tg --force", "model.tg", "both an input"),
    ] {
        let before = std::fs::read(shell.path(file)).unwrap();
        assert_error(&sh(&shell, script), &[cause]);
        assert_eq!(std::fs::read(shell.path(file)).unwrap(), before, "{script}");
    }
}

#[test]
fn dev_stdout_is_written_to_and_not_replaced() {
    let shell = Shell::with_model();
    let script =
        "echo first >log; echo the | $0 filter model.tg - --min-perplexity 0 -o /dev/stdout >>log";
    assert!(sh(&shell, script).status.success());
    assert_eq!(std::fs::read_to_string(shell.path("log")).unwrap(), "first\nthe\n");
}

#[test]
fn a_command_can_be_run_twice_and_force_replaces_another_kind_of_file() {
    let shell = Shell::with_model();
    for line in [
        "train train.txt -o out.arpa.gz",
        "train train.txt --tokenizer characters -o out.arpa",
        "count train.txt -o out.counts",
        "count train.txt --to-text-counts -o counts.zst",
        "filter model.tg test.txt --max-perplexity 0 -o none.gz",
        "filter model.tg test.txt --annotate -o kept",
        "compare test.txt --orders 1 --plot out.svg",
        "train train.txt --force -o test.txt",
    ] {
        shell.run(line);
        shell.run(line);
    }
}
