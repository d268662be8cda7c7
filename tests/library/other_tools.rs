//! ARPA files pass to and from other toolkits.
//!
//! IRSTLM and `sphinx_lm_convert` must be installed if `CI` is set, and are otherwise skipped when
//! absent. KenLM is tried if `KENLM_BIN` names the folder of its programs.

use std::env;
use std::f64::consts::LOG10_E;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tallygram::*;

use crate::common::{Folder, assert_all_near, assert_near, sample_parts};
use crate::support::{Method, assert_refused, count, count_with, perplexity, totals, train};

/// Writes past the test harness, which would hide the reason.
fn skip(reason: &str) {
    std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).unwrap();
}

fn installed(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    // Debian keeps IRSTLM's programs out of the path.
    let folders = env::split_paths(&path).chain(["/usr/lib/irstlm/bin".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    if found.is_none() {
        assert!(env::var_os("CI").is_none(), "{name} must be installed in CI");
        skip(&format!("{name} is not installed"));
    }
    found
}

/// Runs `program` in `folder`, and returns all that it prints.
fn run(program: &Path, folder: &Folder, arguments: &str) -> String {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(&folder.0);
    if let Ok(input) = std::fs::File::open(folder.path("stdin")) {
        command.stdin(input);
    }
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{printed}");
    printed
}

/// The numbers that follow each `label`.
fn figures(printed: &str, label: &str) -> Vec<f64> {
    let rests = printed.split(label).skip(1);
    rests.map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap()).collect()
}

/// The test lines that have no unknown word, since each toolkit has its own rule for those.
fn known_lines(model: &Model) -> String {
    let known = |line: &&str| line.split_whitespace().all(|w| model.vocabulary().get(w).is_some());
    sample_parts().1.split_inclusive('\n').filter(known).collect()
}

fn with_markers(text: &str) -> String {
    text.lines().map(|line| format!("<s> {line} </s>\n")).collect()
}

/// Plain, backed-off, pruned and mixed models of order 3.
fn models() -> [Model; 4] {
    let counts = count(&sample_parts().0, 3);
    let plain: Model = Method::KneserNey.model(&counts);
    let katz: Model = Method::Katz.model(&counts);
    let pruned = plain.prune(Prune::Keep(4000)).unwrap().into_model().unwrap();
    let mixed = Model::mix(&[&pruned, &katz], &[0.5, 0.5]).unwrap().into_model().unwrap();
    [plain, katz, pruned, mixed]
}

#[test]
fn irstlm_loads_our_arpa_and_we_read_what_it_writes_back() {
    let Some(compile_lm) = installed("compile-lm") else { return };
    for model in models() {
        let folder = Folder::new();
        let test = known_lines(&model);
        model.save(folder.path("ours.arpa")).unwrap();
        folder.write("test.txt", with_markers(&test));
        let printed = run(&compile_lm, &folder, "ours.arpa --eval=test.txt");
        assert_all_near(&figures(&printed, " PP="), &[perplexity(&model, &test)], 0.01);

        run(&compile_lm, &folder, "ours.arpa --text=yes theirs.arpa");
        let theirs: Model = Model::open(folder.path("theirs.arpa")).unwrap();
        assert_all_near(&totals(&theirs, &test), &totals(&model, &test), 1e-3);
    }
}

#[test]
fn a_model_trained_by_irstlm_has_the_perplexity_that_it_reports() {
    let Some((tlm, compile_lm)) = installed("tlm").zip(installed("compile-lm")) else { return };
    let folder = Folder::new();
    folder.write("train.txt", with_markers(&sample_parts().0));
    run(&tlm, &folder, "-tr=train.txt -n=3 -lm=wb -o=theirs.arpa");
    let model = Model::open(folder.path("theirs.arpa")).unwrap();
    let test = known_lines(&model);
    folder.write("test.txt", with_markers(&test));
    let printed = run(&compile_lm, &folder, "theirs.arpa --eval=test.txt");
    assert_near(perplexity(&model, &test), figures(&printed, " PP=")[0], 0.01);
}

#[test]
fn sphinx_loads_our_arpa_and_we_read_what_it_writes_back() {
    let Some(convert) = installed("sphinx_lm_convert") else { return };
    for model in models() {
        let folder = Folder::new();
        let test = sample_parts().1;
        model.save(folder.path("ours.arpa")).unwrap();
        run(&convert, &folder, "-i ours.arpa -o theirs.arpa -ofmt arpa");
        let theirs: Model = Model::open(folder.path("theirs.arpa")).unwrap();
        assert_eq!(theirs.ngrams(), model.ngrams());
        // It keeps four decimals.
        assert_all_near(&totals(&theirs, &test), &totals(&model, &test), 0.005);
    }
}

#[test]
fn sphinx_and_irstlm_pass_over_our_settings_and_their_binaries_are_refused_by_name() {
    let Some((convert, compile_lm)) = installed("sphinx_lm_convert").zip(installed("compile-lm"))
    else {
        return;
    };
    let folder = Folder::new();
    let counts = count_with(Tokenizer::characters().lowercase(true), &sample_parts().0, 3);
    let model: Model = Method::KneserNey.model(&counts);
    model.save(folder.path("ours.arpa")).unwrap();
    run(&convert, &folder, "-i ours.arpa -o sphinx.arpa -ofmt arpa");
    run(&compile_lm, &folder, "ours.arpa --text=yes irstlm.arpa");
    for name in ["sphinx.arpa", "irstlm.arpa"] {
        let theirs = Model::load(folder.path(name)).unwrap();
        assert_all_near(&totals(&theirs, "t h e %20 e n d"), &totals(&model, "The end"), 0.005);
    }
    run(&convert, &folder, "-i ours.arpa -o sphinx.bin -ofmt bin");
    run(&compile_lm, &folder, "ours.arpa irstlm.blm");
    assert_refused(Model::load(folder.path("sphinx.bin")), &["Sphinx binary"]);
    assert_refused(Model::load(folder.path("irstlm.blm")), &["IRSTLM binary"]);
}

#[test]
fn kenlm_gives_our_scores_from_our_files_and_we_give_its_scores_from_its_binaries() {
    let Some(programs) = env::var_os("KENLM_BIN") else { return skip("KENLM_BIN is not set") };
    let [query, build] = ["query", "build_binary"].map(|name| Path::new(&programs).join(name));
    let folder = Folder::new();
    let (text, test) = sample_parts();
    folder.write("stdin", &test);
    let their_totals = |arguments: &str| {
        figures(&run(&query, &folder, &format!("-v sentence {arguments}")), "Total: ")
    };
    let add_one = Method::AddAlpha.model(&count(&text, 3));
    let lowering =
        Method::KneserNey.model(&count_with(Tokenizer::whitespace().lowercase(true), &text, 3));
    for model in models().into_iter().chain([train(&text, 2), train(&text, 6), add_one, lowering]) {
        for format in [Format::KenlmTrie, Format::Kenlm, Format::Arpa] {
            model.save(Output::from(folder.path("ours")).format(format)).unwrap();
            assert_all_near(&their_totals("ours"), &totals(&model, &test), 1e-4);
        }
        let fragment =
            |line: &str| WithoutMarkers(&model).ln_prob(line.split(' ')).unwrap() * LOG10_E;
        assert_all_near(
            &their_totals("-n ours"),
            &Vec::from_iter(test.lines().map(fragment)),
            1e-4,
        );
        for kind in [
            "probing",
            "-p 3 -v probing",
            "trie",
            "-q 6 -b 5 trie",
            "-a 9 trie",
            "-q 8 -a 64 -v trie",
        ] {
            run(&build, &folder, &format!("{kind} ours theirs"));
            let theirs = Model::load(folder.path("theirs")).unwrap();
            assert_all_near(&totals(&theirs, &test), &their_totals("theirs"), 1e-4);
        }
    }
}
