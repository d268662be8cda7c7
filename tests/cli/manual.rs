//! The commands in the manual work as written.

use std::path::Path;
use std::process::Command;

use crate::common::SAMPLE;
use crate::shell::{PROGRAM, Shell};

/// A folder with the files that the manual speaks of.
fn folder() -> Shell {
    let shell = Shell::new();
    shell.write("corpus.txt", shell.read("train.txt"));
    shell.write("sample.txt", SAMPLE);
    shell
}

/// Runs a line that must succeed, and returns what it prints.
fn run(shell: &Shell, line: &str) -> String {
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-c", &line.replace("examples/", "")]).env("PATH", &path);
    let output = command.current_dir(shell.path("")).output().unwrap();
    assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs each line of the `sh` blocks of `page` that calls the program, and returns their number.
fn run_commands(page: &str) -> usize {
    let shell = folder();
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines =
        Vec::from_iter(blocks.flat_map(str::lines).filter(|line| line.contains("tallygram ")));
    lines.iter().for_each(|line| drop(run(&shell, line)));
    lines.len()
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let shell = folder();
    let mut printed = String::new();
    let mut checked = 0;
    for block in include_str!("../../docs/tutorial.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => printed = lines.lines().map(|line| run(&shell, line)).collect(),
            (_, shown) => {
                let mut rest = printed.lines();
                for line in shown.lines() {
                    assert!(rest.any(|own| own == line), "{line:?} is not next in:\n{printed}");
                }
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 5);
}

#[test]
fn the_commands_in_the_readme_succeed() {
    assert!(run_commands(include_str!("../../README.md")) >= 4);
}

#[test]
fn the_commands_in_the_command_line_manual_succeed() {
    assert!(run_commands(include_str!("../../docs/command-line.md")) >= 20);
}
