//! A run that fails or is killed leaves the old output, and nothing else.

use std::io::Write;
use std::process::{Command, Output};

use crate::common::babble;
use crate::shell::{PROGRAM, Shell, assert_error};

const WRITERS: [(&str, &str); 5] = [
    ("train train.txt --force -o", "old.tg"),
    ("train train.txt --force -o", "old.arpa"),
    ("train train.txt --force -o", "old.arpa.xz"),
    ("count train.txt --force -o", "old.counts"),
    ("filter model.tg train.txt --annotate -o", "old.txt"),
];

/// Runs `check` with an old file at `name`, and checks that the folder is the same afterwards.
#[track_caller]
fn assert_untouched(shell: &Shell, name: &str, check: impl FnOnce()) {
    shell.write(name, "old");
    let before = shell.names();
    check();
    assert_eq!((shell.names(), shell.read(name)), (before, b"old".into()));
}

/// Runs the program where a write past a few kilobytes fails, or else kills it.
fn with_small_files(shell: &Shell, line: &str, kills: bool) -> Output {
    let trap = if kills { "" } else { "trap '' XFSZ;" };
    let script = format!("ulimit -c 0; ulimit -f 8; {trap} exec \"$0\" {line}");
    Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(shell.path("")).output().unwrap()
}

#[test]
fn bad_text_late_in_the_input_leaves_the_old_file() {
    let shell = Shell::with_model();
    shell.write("train.txt", [shell.read("train.txt").repeat(10), b"\xff".into()].concat());
    for (line, name) in WRITERS {
        let run = || shell.assert_fails(&format!("{line} {name}"), &["line 7501"]);
        assert_untouched(&shell, name, run);
    }
}

#[test]
fn a_write_that_fails_is_an_error_and_leaves_the_old_file() {
    let shell = Shell::with_model();
    for (line, name) in WRITERS {
        assert_untouched(&shell, name, || {
            let output = with_small_files(&shell, &format!("{line} {name}"), false);
            assert_error(&output, &["cannot write", name]);
        });
    }
}

#[test]
fn a_run_killed_while_writing_leaves_the_old_file() {
    let shell = Shell::with_model();
    for (line, name) in WRITERS {
        assert_untouched(&shell, name, || {
            assert_eq!(
                with_small_files(&shell, &format!("{line} {name}"), true).status.code(),
                None
            );
        });
    }
}

#[test]
fn a_run_killed_while_spilling_leaves_no_temporary_file() {
    let shell = Shell::new();
    assert_untouched(&shell, "old.tg", || {
        let mut child = shell.spawn("train - --memory 1M --temp-dir . --force -o old.tg");
        // A pipe holds little, so most of this is counted by the time it is all written.
        child.stdin.as_mut().unwrap().write_all(babble(1, 60_000, 500).as_bytes()).unwrap();
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None);
    });
}

#[test]
fn a_full_temporary_folder_is_named_as_the_cause() {
    let shell = Shell::new();
    shell.write("big.txt", babble(1, 20_000, 500));
    assert_untouched(&shell, "old.tg", || {
        let output = with_small_files(
            &shell,
            "train big.txt --memory 1M --temp-dir . --force -o old.tg",
            false,
        );
        assert_error(&output, &["temporary folder"]);
    });
}

#[test]
fn a_full_disk_behind_standard_output_is_an_error_with_a_remedy() {
    let shell = Shell::with_model();
    for line in
        ["train train.txt -o -", "score model.tg test.txt", "info model.tg", "sample model.tg"]
    {
        let output = with_small_files(&shell, &format!("{line} > /dev/full"), false);
        assert_error(&output, &["standard output", "free some space"]);
    }
}

#[test]
fn ctrl_c_ends_a_run_that_waits_for_input_and_leaves_the_old_file() {
    use std::os::unix::process::ExitStatusExt;
    let shell = Shell::with_model();
    // SIGTERM is handled as SIGINT is, and unlike it is never ignored in a background job.
    assert_untouched(&shell, "old.txt", || {
        let mut child = shell.spawn("filter model.tg - --annotate -o old.txt");
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(&shell.read("train.txt").repeat(10)).unwrap();
        Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(15));
    });
}
