//! Memory stays within its bounds on skewed text.

use std::process::Command;

use crate::common::{SAMPLE, babble};
use crate::shell::{PROGRAM, Shell};

/// The peak resident memory of a command that must succeed, in MiB.
fn peak_memory(shell: &Shell, line: &str) -> u64 {
    let mut child = shell.spawn(line);
    let mut printed = child.stdout.take().unwrap();
    std::thread::spawn(move || std::io::copy(&mut printed, &mut std::io::sink()));
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = field.map_or(peak, |size| size.trim_end_matches("kB").trim().parse().unwrap());
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success() && peak > 0, "{line}");
    peak >> 10
}

#[test]
fn a_budget_holds_within_40_mib() {
    let shell = Shell::new();
    shell.write("repeated", "the cat sat on the mat\n".repeat(1_000_000));
    shell.write("one-line", babble(1, 200_000, 5000).replace('\n', " "));
    for options in ["repeated", "one-line --tokenizer characters", "one-line --max-vocab 2"] {
        let line = format!("train {options} --memory 10M --threads 64 --temp-dir . -o m.tg");
        assert!(peak_memory(&shell, &line) <= 10 + 40, "{options}");
    }
}

#[test]
fn scoring_a_long_line_takes_at_most_twice_its_size() {
    let shell = Shell::with_model();
    let line = SAMPLE.replace('\n', " ").repeat(600);
    shell.write("long", &line);
    for command in
        ["eval model.tg long", "score model.tg long --tokens", "filter model.tg long --annotate"]
    {
        assert!(peak_memory(&shell, command) <= 2 * (line.len() as u64 >> 20), "{command}");
    }
}

#[test]
fn the_default_budget_heeds_ulimit() {
    let shell = Shell::new();
    shell.write("big", babble(1, 300_000, 5000));
    let script = "ulimit -v 500000; exec $0 train big --order 5 --threads 2 --temp-dir . -o m.tg";
    let mut command = Command::new("sh");
    let output =
        command.args(["-c", script, PROGRAM]).current_dir(shell.path("")).output().unwrap();
    let notes = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && notes.contains("temporary files"), "{notes}");
}
