//! The program as one stage of a pipeline.

use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::shell::Shell;

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let shell = Shell::with_model();
    shell.write("long.txt", shell.read("train.txt").repeat(20));
    for line in [
        "train train.txt -o -",
        "count train.txt -o -",
        "convert model.tg -o -",
        "score model.tg long.txt",
        "filter model.tg long.txt --annotate",
        "sample model.tg --lines 1000000000000",
        "eval model.tg test.txt",
    ] {
        let mut child = shell.spawn(line);
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn each_line_is_answered_before_the_next_is_sent() {
    let shell = Shell::with_model();
    for (line, rows) in [
        ("score model.tg", 1),
        ("filter model.tg - --annotate", 1),
        ("predict model.tg --top 2", 3),
    ] {
        for threads in [1, 4] {
            let mut child = shell.spawn(&format!("{line} --threads {threads}"));
            let mut stdin = child.stdin.take().unwrap();
            let stdout = child.stdout.take().unwrap();
            let (sender, answers) = mpsc::channel();
            thread::spawn(move || {
                BufReader::new(stdout).lines().try_for_each(|row| sender.send(row))
            });
            let answered = ["a\n", "the train is\n", "\n", "the\n"].into_iter().all(|question| {
                stdin.write_all(question.as_bytes()).unwrap();
                (0..rows).all(|_| answers.recv_timeout(Duration::from_secs(30)).is_ok())
            });
            drop(stdin);
            assert!(child.wait().unwrap().success());
            assert!(answered, "{line} waits for more input on {threads} threads");
        }
    }
}
