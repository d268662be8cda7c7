//! Filtering a whole corpus: shares of it, bad records, and folders.

use std::fs;

use serde_json::{Value, json};
use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_near, compress, sample_parts};
use crate::support::{assert_refused, from_bytes, train, written};

fn model() -> Model {
    train(&sample_parts().0, 3)
}

fn records(lines: &[&str]) -> String {
    lines.iter().map(|line| json!({"text": line}).to_string() + "\n").collect()
}

const SHARDS: [&str; 3] = ["a.jsonl", "b.jsonl.gz", "sub/c.jsonl"];

/// The sample in three shards of uneven size, beside files that are not data.
fn corpus() -> Folder {
    let folder = Folder::new();
    let lines = Vec::from_iter(SAMPLE.lines());
    fs::create_dir_all(folder.path("in/sub")).unwrap();
    folder.write("in/a.jsonl", records(&lines[..100]));
    folder.write("in/b.jsonl.gz", compress(niffler::Format::Gzip, records(&lines[100..700])));
    folder.write("in/sub/c.jsonl", records(&lines[700..]));
    folder.write("in/_SUCCESS", "");
    folder.write("in/.a.jsonl.crc", "\0");
    folder
}

fn run(folder: &Folder, filter: &Filter, model: &Model) -> Result<Filtered> {
    let outputs =
        Outputs { rejected: Some(folder.path("rest").into()), ..folder.path("out").into() };
    filter.run_corpus(model, Input::from(folder.path("in")).field("text"), outputs)
}

fn read(folder: &Folder, name: &str) -> Vec<Value> {
    let lines =
        |shard| Input::from(folder.path(name).join(shard)).plain_text().documents().unwrap();
    SHARDS.into_iter().flat_map(lines).map(|line| serde_json::from_str(&line).unwrap()).collect()
}

fn best(fraction: f64) -> Filter {
    Filter::default().annotate(true).keep_fraction(fraction).unwrap()
}

#[test]
fn the_best_of_all_shards_are_kept_and_put_in_buckets() {
    let folder = corpus();
    let done = run(&folder, &best(0.4).buckets(Buckets::OfCorpus).unwrap(), &model()).unwrap();
    assert_eq!((done.records, done.kept, done.shards), (1000, 400, 3));
    let [kept, rest] = ["out", "rest"].map(|name| read(&folder, name));
    let figure = |record: &Value| record["perplexity"].as_f64().unwrap();
    let worst = kept.iter().map(figure).fold(0.0, f64::max);
    assert!(rest.len() == 600 && rest.iter().all(|record| figure(record) >= worst));
    let count = |records: &[Value], bucket| {
        records.iter().filter(|record| record["bucket"] == bucket).count()
    };
    assert_eq!(
        [count(&kept, "head"), count(&kept, "middle"), count(&rest, "tail")],
        [300, 100, 400]
    );
    assert!(folder.read("out/b.jsonl.gz").starts_with(&[0x1f, 0x8b]));
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 4);
}

#[test]
fn a_share_is_met_among_equal_figures_and_from_a_stream() {
    let text = "the train is late .\n\n".repeat(1000);
    for (fraction, expected) in [(0.0, 0), (0.3, 300), (1.0, 1000)] {
        let kept =
            written(|output| best(fraction).run(&model(), from_bytes(&*text), output).map(drop));
        assert_eq!(String::from_utf8(kept).unwrap().lines().count(), expected);
    }
}

#[test]
fn a_second_run_does_only_what_is_missing_or_has_changed() {
    let folder = corpus();
    let model = model();
    let finished = |filter: &Filter, model| run(&folder, filter, model).unwrap().finished_before;
    for filter in [best(0.3), Filter::new(None, Some(9.0)).unwrap()] {
        assert_eq!(finished(&filter, &model), 0);
        let first = read(&folder, "out");
        assert_eq!(finished(&filter, &model), 3);
        fs::remove_file(folder.path("out/a.jsonl")).unwrap();
        folder.write("rest/sub/c.jsonl", "edited");
        let again = run(&folder, &filter, &model).unwrap();
        assert_eq!((again.finished_before, again.records), (1, 1000));
        assert_eq!(read(&folder, "out"), first);
    }
    // Other settings have replaced this one's output since it finished.
    assert_eq!(finished(&best(0.3), &model), 0);
    let other = train(SAMPLE, 3);
    assert_eq!(finished(&best(0.3), &other), 0);
    folder.write("in/a.jsonl", records(&["the train is late ."; 500]));
    assert_eq!(finished(&best(0.3), &other), 0);
    fs::remove_file(folder.path("in/a.jsonl")).unwrap();
    assert_refused(run(&folder, &best(0.5), &other), &["a.jsonl", "other settings"]);
}

#[test]
fn a_folder_that_no_filter_wrote_is_not_replaced() {
    let folder = corpus();
    fs::create_dir(folder.path("rest")).unwrap();
    folder.write("rest/a.jsonl", "mine");
    assert_refused(run(&folder, &best(0.3), &model()), &["a.jsonl", "--force"]);
    assert_eq!(folder.read("rest/a.jsonl"), b"mine");
    let input = || Input::from(folder.path("in")).field("text");
    assert_refused(
        best(0.3).run_corpus(&model(), input(), folder.path("in")),
        &["holds the input"],
    );
    for finished in [0, 3] {
        let done = best(0.3).run_corpus(&model(), input(), folder.path("in/out")).unwrap();
        assert_eq!((done.shards, done.finished_before), (3, finished));
    }
}

#[test]
fn a_bad_record_stops_the_job_or_is_set_aside() {
    let folder = corpus();
    let bad: &[u8] = b"{\"text\": \n{\"body\": \"a\"}\n{\"text\": \"caf\xe9\"}\n{\"text\": 5}\n";
    folder.write("in/a.jsonl", [records(&["the train"]).as_bytes(), bad].concat());
    for filter in [Filter::default().annotate(true), best(1.0)] {
        assert_refused(run(&folder, &filter, &model()), &["a.jsonl, line"]);
        let done = run(&folder, &filter.skip_bad(true), &model()).unwrap();
        assert_eq!((done.records, done.kept, done.bad), (905, 901, 4));
        assert_eq!(folder.read("out.bad/a.jsonl"), bad);
    }
    let wrong = Input::from(folder.path("in/sub/c.jsonl")).field("body");
    let skipping = best(0.5).skip_bad(true);
    assert_refused(skipping.run(&model(), wrong, folder.path("none.jsonl")), &["no field 'body'"]);
    assert!(!folder.path("none.jsonl").exists());
}

#[test]
fn against_a_general_model_the_text_of_the_domain_wins() {
    let domain = train("the quay is wet\nthe boat is in\nthe train is late .", 2);
    let general = model();
    let figure =
        |model: &Model| Scorer::new().perplexity(model, "the quay is wet").unwrap().unwrap();
    let filter = best(0.5).against(AnyModel::Single(general.clone()));
    let input =
        Input::from_text(records(&["the train is late .", "the quay is wet"])).field("text");
    let kept: Value =
        serde_json::from_slice(&written(|output| filter.run(&domain, input, output).map(drop)))
            .unwrap();
    assert_near(
        kept["cross_entropy_difference"].as_f64().unwrap(),
        figure(&domain).ln() - figure(&general).ln(),
        1e-9,
    );
}

#[test]
fn a_folder_is_trained_on_and_evaluated() {
    let folder = corpus();
    let input = || Input::from(folder.path("in")).field("text");
    let model = Model::train(input(), 3, &KneserNey::new()).unwrap();
    assert_eq!(model.ngrams(), train(SAMPLE, 3).ngrams());
    assert_eq!(
        tasks::Corpus::from(input()).evaluate(&model, Metrics::new()).unwrap().lines(),
        1000
    );
}
