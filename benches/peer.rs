//! The headline jobs on any corpus, in turn with KenLM if `KENLM_BIN` names the folder of its
//! programs. Needs `sh`, `awk` and GNU `time`. A ratio is given only if both sides' models give the
//! test text the same perplexity.
//!
//!     cargo bench --bench peer -- TRAIN TEST [--order N] [--runs N] [--only JOB,...]

mod common;

use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;

use clap::Parser;
use common::{Options, median, seconds};
use tallygram::{BOS, Id, LanguageModel, Model};

/// One run: seconds, and peak memory in MB for a whole process.
type Run = (f64, Option<f64>);

/// Scripts that print each side's perplexity, once its job has run.
struct Answers {
    ours: String,
    theirs: String,
    /// The range that ours may be in, as a multiple of theirs.
    allowed: RangeInclusive<f64>,
    needs: &'static [&'static str],
}

impl Answers {
    /// Of two models that the jobs leave or need.
    fn of(ours: &str, theirs: &str) -> Self {
        Self {
            ours: format!(
                r#""$T" eval {ours} "$TEST" 2>/dev/null | awk '$1 == "perplexity" {{ print $2 }}'"#
            ),
            // The summary of `query` adds up a line in 32 bits, which is wrong for a long one.
            theirs: format!(
                r#""$K/query" -v word {theirs} <"$TEST" 2>/dev/null | awk -v RS='\t' 'NF > 2 {{ sum += $NF; n++ }} END {{ print 10 ^ (-sum / n) }}'"#
            ),
            allowed: 0.999..=1.001,
            needs: &[],
        }
    }

    /// From the rows of `score`.
    fn of_scores() -> Self {
        let sum = "awk '{ sum += $1; n += $3 } END { print 10 ^ (-sum / n) }'";
        let ours = format!(r#""$T" score model.tg "$TEST" | {sum}"#);
        Self { ours, ..Self::of("model.tg", "model.probing") }
    }

    /// For jobs that keep nothing: ours is run again into a file.
    fn of_training(options: &str) -> Self {
        let answers = Self::of("again.arpa", "model.probing");
        let ours = format!(
            "{TRAIN} {options} -o again.arpa 2>/dev/null && {} && rm again.arpa",
            answers.ours
        );
        Self { ours, needs: &["model.probing"], ..answers }
    }

    /// Each side quantises in its own way, which can move a perplexity by some percent.
    fn quantised() -> Self {
        Self {
            allowed: 0.95..=1.05,
            needs: &["model.trie"],
            ..Self::of("model.compact", "model.trie")
        }
    }
}

struct Bench {
    options: Options,
    folder: tempfile::TempDir,
    kenlm: Option<PathBuf>,
}

fn main() {
    let options = Options::parse();
    let folder = tempfile::tempdir().expect("a temporary folder");
    let bench = Bench { options, folder, kenlm: std::env::var_os("KENLM_BIN").map(PathBuf::from) };
    println!("| Job | tallygram | KenLM | Ratio |\n|---|---|---|---|");
    bench.commands();
    bench.queries();
}

const LMPLZ: &str = r#""$K/lmplz" -o $ORDER -T . --discount_fallback <"$TRAIN""#;
const TRAIN: &str = r#""$T" train "$TRAIN" --order $ORDER"#;
const QUANTISE: &str = r#""$K/build_binary" -q 8 -b 8 -a 22 trie"#;

impl Bench {
    fn commands(&self) {
        let lmplz = format!("{LMPLZ} -S {}", self.lmplz_memory());
        self.both(
            "text to ARPA",
            Answers::of_training(""),
            &[],
            &format!("{TRAIN} -o - >/dev/null"),
            &format!("{lmplz} >/dev/null"),
        );
        self.both(
            "text to ARPA within 1 GiB",
            Answers::of_training("--memory 1G --temp-dir ."),
            &[],
            &format!("{TRAIN} --memory 1G --temp-dir . -o - >/dev/null"),
            &format!("{LMPLZ} -S 1G >/dev/null"),
        );
        self.both(
            "fitted, text to ARPA",
            Answers { allowed: 0.0..=1.001, ..Answers::of_training("--smoother fitted") },
            &[],
            &format!("{TRAIN} --smoother fitted -o - >/dev/null"),
            &format!("{lmplz} >/dev/null"),
        );
        self.both(
            "text to a queryable file",
            Answers::of("model.tg", "model.probing"),
            &[],
            &format!("{TRAIN} -o model.tg"),
            &format!(r#"{lmplz} >model.arpa && "$K/build_binary" model.arpa model.probing"#),
        );
        self.both(
            "text to a KenLM binary",
            Answers::of("model.klm", "model.probing"),
            &[],
            &format!("{TRAIN} -o model.klm"),
            &format!(r#"{lmplz} >model.arpa && "$K/build_binary" model.arpa model.probing"#),
        );
        self.both(
            "convert from ARPA",
            Answers::of("model.tg", "model.probing"),
            &["model.arpa"],
            r#""$T" convert model.arpa -o model.tg"#,
            r#""$K/build_binary" model.arpa model.probing"#,
        );
        self.both(
            "convert from ARPA to compact",
            Answers::quantised(),
            &["model.arpa"],
            r#""$T" convert model.arpa --compact -o model.compact"#,
            &format!("{QUANTISE} model.arpa model.trie"),
        );
        let models = ["model.tg", "model.probing", "test5"];
        self.both(
            "eval, test text five times",
            Answers::of("model.tg", "model.probing"),
            &models,
            r#""$T" eval model.tg test5"#,
            r#""$K/query" -v summary model.probing <test5"#,
        );
        self.both(
            "eval on one thread, test text five times",
            Answers::of("model.tg", "model.probing"),
            &models,
            r#""$T" eval model.tg test5 --threads 1"#,
            r#""$K/query" -v summary model.probing <test5"#,
        );
        self.both(
            "score each line, test text five times",
            Answers::of_scores(),
            &models,
            r#""$T" score model.tg test5 >/dev/null"#,
            r#""$K/query" -v sentence model.probing <test5 >/dev/null"#,
        );
        for file in ["model.probing", "model.trie"].into_iter().filter(|_| self.kenlm.is_some()) {
            self.both(
                &format!("eval on KenLM's {file}, one thread"),
                Answers::of(file, file),
                &[file, "test5"],
                &format!(r#""$T" eval {file} test5 --threads 1"#),
                &format!(r#""$K/query" -v summary {file} <test5"#),
            );
        }
        self.both(
            "compare, against lmplz at orders 1 to 3",
            // It holds text out, so the check is of the training that it shares.
            Answers::of_training(""),
            &[],
            r#""$T" compare "$TRAIN""#,
            &format!("for ORDER in 1 2 3; do {lmplz} >/dev/null; done"),
        );
    }

    /// lmplz is quickest on a small corpus when it has little memory to set up.
    fn lmplz_memory(&self) -> &str {
        if fs::metadata(&self.options.train).expect("the corpus").len() < 10 << 20 {
            "200M"
        } else {
            "2G"
        }
    }

    fn queries(&self) {
        type Job = fn(&Model, &[Id]) -> f64;
        let jobs: [(_, Job, _, _); 5] = [
            ("batch of ids, one thread", batch, "model.tg", "model.probing"),
            ("one token at a time", steps, "model.tg", "model.probing"),
            ("beam of 64, against single steps", beam, "model.tg", "model.probing"),
            ("compact: batch of ids, one thread", batch, "model.compact", "model.trie"),
            ("compact: one token at a time", steps, "model.compact", "model.trie"),
        ];
        for (name, job, ours, theirs) in jobs.into_iter().filter(|job| self.options.wants(job.0)) {
            self.prepare(&[ours, theirs]);
            let open = || Model::open(self.folder.path().join(ours)).expect("our model");
            let model = open();
            let ids = model.vocabulary().encode_all(&self.options.test).expect("the test text");
            let tokens = ids.iter().filter(|&&id| id != BOS).count() as f64;
            let peer = format!(
                r#""$K/kenlm_benchmark" -v -m {theirs} <"$TEST" >ids && "$K/kenlm_benchmark" -q -t 1 -b 65536 -m {theirs} <ids"#
            );
            let peer = || {
                let report = self.shell(&peer).1;
                let line = report.lines().find(|line| line.starts_with("Seconds per query"));
                (
                    line.and_then(|line| line.rsplit(' ').next()?.parse().ok())
                        .expect("a time per query"),
                    None,
                )
            };
            // Like the peer, each run starts by loading the model, which is not timed.
            let own = || {
                let model = open();
                (seconds(|| job(&model, &ids)) / tokens, None)
            };
            let answers =
                if ours == "model.tg" { Answers::of(ours, theirs) } else { Answers::quantised() };
            self.in_turn(name, own, peer, || {
                self.check(&answers, (-job(&model, &ids) / tokens).exp())
            });
            if name.contains("batch") {
                let ngrams = model.ngrams().iter().sum::<usize>() as f64;
                let size = |file| {
                    fs::metadata(self.folder.path().join(file))
                        .map_or("".into(), |m| format!("{:.2}", m.len() as f64 / ngrams))
                };
                println!("| bytes per n-gram, {ours} | {} | {} | |", size(ours), size(theirs));
            }
        }
    }

    /// Makes those of `files` that are not there yet.
    fn prepare(&self, files: &[&str]) {
        for &file in files.iter().filter(|file| !self.folder.path().join(file).exists()) {
            let recipe = match file {
                "test5" => r#"for i in 1 2 3 4 5; do cat "$TEST"; done >test5"#.to_owned(),
                "model.tg" => format!("{TRAIN} -o {file}"),
                "model.compact" => format!("{TRAIN} --compact -o {file}"),
                "model.arpa" if self.kenlm.is_none() => format!("{TRAIN} -o {file}"),
                "model.arpa" => format!("{LMPLZ} -S {} >{file}", self.lmplz_memory()),
                _ if self.kenlm.is_none() => continue,
                "model.probing" => format!(r#""$K/build_binary" model.arpa {file}"#),
                _ => format!("{QUANTISE} model.arpa {file}"),
            };
            if recipe.contains("build_binary") {
                self.prepare(&["model.arpa"]);
            }
            self.shell(&recipe);
        }
    }

    fn both(&self, name: &str, answers: Answers, needs: &[&str], ours: &str, theirs: &str) {
        if self.options.wants(name) {
            self.prepare(needs);
            self.in_turn(
                name,
                || self.shell(ours).0,
                || self.shell(theirs).0,
                || self.check(&answers, self.figure(&answers.ours)),
            );
        }
    }

    fn figure(&self, script: &str) -> f64 {
        self.shell(script).1.lines().next().and_then(|line| line.parse().ok()).unwrap_or(f64::NAN)
    }

    /// What to print in place of a ratio, unless `ours` agrees with their answer.
    fn check(&self, answers: &Answers, ours: f64) -> Option<String> {
        self.prepare(answers.needs);
        let theirs = self.figure(&answers.theirs);
        (!answers.allowed.contains(&(ours / theirs)))
            .then(|| format!("none: perplexity {ours} against {theirs}"))
    }

    fn in_turn(
        &self,
        name: &str,
        ours: impl Fn() -> Run,
        theirs: impl Fn() -> Run,
        check: impl Fn() -> Option<String>,
    ) {
        let runs = (0..self.options.runs).map(|_| (ours(), self.kenlm.as_ref().map(|_| theirs())));
        let (ours, theirs): (Vec<_>, Vec<_>) = runs.unzip();
        let summary = |runs: Vec<Run>| {
            let time = median(runs.iter().map(|run| run.0).collect());
            match runs.iter().filter_map(|run| run.1).reduce(f64::max) {
                Some(memory) => (time, format!("{time:.3} s, {memory:.0} MB")),
                None => (time, format!("{:.1} ns", time * 1e9)),
            }
        };
        let ours = summary(ours);
        let theirs = theirs.into_iter().collect::<Option<_>>().map(summary);
        let peer = theirs.map_or(" |".into(), |theirs| {
            let ratio = check().unwrap_or_else(|| format!("{:.2}×", theirs.0 / ours.0));
            format!("{} | {ratio}", theirs.1)
        });
        println!("| {name} | {} | {peer} |", ours.1);
    }

    /// Runs `script` in the folder, and gives its cost and everything it printed.
    fn shell(&self, script: &str) -> (Run, String) {
        let absolute = |path| std::path::absolute(path).expect("a path");
        let mut command = Command::new("time");
        command.args(["-f", "%M", "sh", "-c", script]).current_dir(self.folder.path());
        command
            .env("T", env!("CARGO_BIN_EXE_tallygram"))
            .envs(self.kenlm.iter().map(|folder| ("K", absolute(folder))));
        command
            .env("TRAIN", absolute(&self.options.train))
            .env("TEST", absolute(&self.options.test));
        let mut output = None;
        let time =
            seconds(|| output = command.env("ORDER", self.options.order.to_string()).output().ok());
        let output = output.expect("GNU time is installed");
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{script}\n{printed}");
        let kilobytes = printed.lines().last().and_then(|line| line.parse::<f64>().ok());
        ((time, Some(kilobytes.unwrap_or(f64::NAN) * 1024.0 / 1e6)), printed)
    }
}

/// This and the next two give the log probability of `ids`.
fn batch(model: &Model, ids: &[Id]) -> f64 {
    let mut total = 0.0;
    let mut scores = Vec::new();
    let mut rest = ids;
    while !rest.is_empty() {
        let end =
            rest.iter().skip(4096).position(|&id| id == BOS).map_or(rest.len(), |at| 4096 + at);
        model.score_batch(rest.split_off(..end).unwrap_or_default(), &mut scores);
        total += tallygram::Score::total(&scores).unwrap_or(f64::NAN);
    }
    total
}

fn steps(model: &Model, ids: &[Id]) -> f64 {
    let mut state = model.start();
    let mut total = 0.0;
    for &id in ids {
        if id == BOS {
            state = model.start();
        } else {
            let score;
            (score, state) = model.step(&state, id);
            total += score.ln_prob().map_or(0.0, f64::from);
        }
    }
    total
}

/// Each hypothesis goes through a document, and then takes the next that is left.
fn beam(model: &Model, ids: &[Id]) -> f64 {
    let mut documents = ids.split(|&id| id == BOS).filter(|document| !document.is_empty());
    let mut rests = Vec::from_iter(documents.by_ref().take(64));
    let mut steps = Vec::from_iter(rests.iter().map(|rest| (model.start(), rest[0])));
    let mut results = Vec::new();
    let mut total = 0.0;
    while !steps.is_empty() {
        model.step_many(&steps, &mut results);
        for (at, (score, state)) in results.iter().enumerate().rev() {
            total += score.ln_prob().map_or(0.0, f64::from);
            rests[at] = &rests[at][1..];
            if let Some(&id) = rests[at].first() {
                steps[at] = (*state, id);
            } else if let Some(document) = documents.next() {
                rests[at] = document;
                steps[at] = (model.start(), document[0]);
            } else {
                rests.swap_remove(at);
                steps.swap_remove(at);
            }
        }
    }
    total
}
