//! The commands in the manual work as written.

use std::path::Path;
use std::process::Command;

use crate::shell::{PROGRAM, Shell};

/// Runs each line of the `sh` blocks of `page` that calls the program, and returns their number.
fn run_commands(page: &str) -> usize {
    let shell = Shell::new();
    std::fs::copy(shell.path("train.txt"), shell.path("corpus.txt")).unwrap();
    let folder = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample.txt");
    std::fs::copy(sample, shell.path("sample.txt")).unwrap();

    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines =
        blocks.flat_map(str::lines).map(|line| line.replace("cargo run --release --", "tallygram"));
    let lines: Vec<_> = lines.filter(|line| line.contains("tallygram ")).collect();
    for line in &lines {
        let mut command = Command::new("sh");
        command.args(["-c", &line.replace("examples/", "")]).env("PATH", &path);
        let output = command.current_dir(shell.path("")).output().unwrap();
        assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
    }
    lines.len()
}

#[test]
fn the_commands_in_the_readme_succeed() {
    assert!(run_commands(include_str!("../../README.md")) >= 4);
}

#[test]
fn the_commands_in_the_command_line_manual_succeed() {
    assert!(run_commands(include_str!("../../docs/command-line.md")) >= 20);
}
