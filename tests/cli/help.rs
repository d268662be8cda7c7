//! What the program says about itself.

use crate::common::assert_mentions;
use crate::shell::Shell;

#[test]
fn the_help_of_every_command_has_its_description_and_an_example_of_it() {
    let shell = Shell::new();
    let overview = shell.run("--help").out;
    assert_mentions(&overview, &["Example"]);
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let commands = Vec::from_iter(listed.filter_map(|line| line.split_whitespace().next()));
    assert!(commands.len() > 12, "{commands:?}");
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = shell.run(&format!("{command} --help")).out;
        let row = overview.lines().find(|row| row.trim_start().starts_with(command)).unwrap();
        let description = row.trim_start()[command.len()..].trim_start();
        assert!(help.starts_with(description), "{command}: {help}");
        let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
        assert_mentions(examples, &[&format!("tallygram {command} ")]);
    }
}

#[test]
fn the_version_and_completions_are_printed() {
    let shell = Shell::new();
    assert_mentions(&shell.run("--version").out, &[env!("CARGO_PKG_VERSION")]);
    assert_mentions(&shell.run("completions bash").out, &["tallygram", "--smoother"]);
}

#[test]
fn no_arguments_give_the_usage() {
    Shell::new().assert_fails("", &["Usage"]);
}
