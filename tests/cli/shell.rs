//! Running the program in a folder of its own.

use std::io::Write;
use std::ops::Deref;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

use crate::common::{Folder, assert_mentions, sample_parts};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tallygram");

/// The perplexity of `test.txt` under the order-3 model that lmplz makes of `train.txt`.
pub const PERPLEXITY: f64 = 47.32642;

/// A folder that holds the sample as `train.txt` and `test.txt`.
pub struct Shell(Folder);

/// What a command printed.
#[derive(Debug)]
pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Deref for Shell {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.0
    }
}

impl Shell {
    pub fn new() -> Self {
        let folder = Folder::new();
        let (train, test) = sample_parts();
        folder.write("train.txt", train);
        folder.write("test.txt", test);
        Self(folder)
    }

    /// The same, with `model.tg` trained on `train.txt`.
    pub fn with_model() -> Self {
        let shell = Self::new();
        shell.run("train train.txt -o model.tg");
        shell
    }

    /// Starts the program with all three streams piped. Single quotes group words in `line`.
    pub fn spawn(&self, line: &str) -> Child {
        let mut command = Command::new(PROGRAM);
        for (part, quoted) in line.split('\'').zip([false, true].into_iter().cycle()) {
            command.args(if quoted { vec![part] } else { part.split_whitespace().collect() });
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.current_dir(self.path("")).spawn().unwrap()
    }

    fn output(&self, line: &str, input: &[u8]) -> Output {
        let mut child = self.spawn(line);
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    /// Runs a command that must succeed, with `input` on its standard input.
    #[track_caller]
    pub fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Printed {
        let Output { status, stdout, stderr } = self.output(line, input.as_ref());
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{line}: {status}: {err}");
        Printed { out, err }
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Printed {
        self.pipe("", line)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).out).unwrap()
    }

    /// The perplexity of `test.txt` under `model`.
    #[track_caller]
    pub fn perplexity(&self, model: &str) -> f64 {
        self.json(&format!("eval {model} test.txt"))["perplexity"].as_f64().unwrap()
    }

    /// Runs a command that must fail, mention `parts`, and leave no new file.
    #[track_caller]
    pub fn assert_fails(&self, line: &str, parts: &[&str]) {
        let before = self.names();
        let output = self.output(line, b"");
        assert_error(&output, parts);
        assert_eq!((self.names(), output.stdout), (before, vec![]), "{line}");
    }
}

/// Checks for an orderly failure, as opposed to a panic or a signal.
#[track_caller]
pub fn assert_error(output: &Output, parts: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(1 | 2)),
        "{} for {parts:?}: {message}",
        output.status
    );
    assert_mentions(&message, parts);
}

/// The tab-separated cells of each line.
pub fn rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split('\t').collect()).collect()
}

pub fn column(text: &str, index: usize) -> Vec<f64> {
    rows(text).iter().map(|row| row[index].parse().unwrap()).collect()
}
