//! A long line is handled in passages, which changes no count and no score.

use tallygram::*;

use crate::common::{SAMPLE, assert_near};
use crate::support::*;

/// Lines of several passages: with markers, uneven spaces, or no spaces at all.
fn long_lines() -> [String; 3] {
    let flat = SAMPLE.replace('\n', " ").repeat(9);
    let marked = SAMPLE.replace('\n', " </s> <s> ").replace(" the ", " \t THE  <unk> ").repeat(7);
    let unspaced = flat.replace(' ', "").replace('e', "E\u{301}").replace("th", "猫");
    [flat, marked, unspaced]
}

fn tokenizers() -> Vec<Tokenizer> {
    let mut all = vec![Tokenizer::whitespace(), Tokenizer::words(), Tokenizer::bytes()];
    all.push(Tokenizer::characters().lowercase(true).nfc(true));
    #[cfg(feature = "subword")]
    all.push(Tokenizer::default().train_bpe(&Vec::from_iter(SAMPLE.lines()), 300).unwrap());
    all
}

#[test]
fn reading_a_long_line_counts_what_adding_it_whole_does() {
    for tokenizer in tokenizers() {
        let text = long_lines().join("\n");
        let whole = written(|output| count_with(tokenizer.clone(), &text, 4).save(output));
        let record = serde_json::json!({ "text": text }).to_string();
        for input in [Input::from_text(text), Input::from_text(record).field("text")] {
            let counter = SparseCounter::<str>::new(4).unwrap().tokenizer(tokenizer.clone());
            let mut counter = counter.workspace(Workspace::with_memory(4 << 20).unwrap());
            counter.read(input).unwrap();
            assert!(written(|output| counter.finish()?.save(output)) == whole, "{tokenizer}");
        }
    }
}

/// A model that does not say how far back it looks.
struct Unbounded(Model);

impl LanguageModel for Unbounded {
    type State = State;

    fn vocabulary(&self) -> &Vocabulary {
        self.0.vocabulary()
    }

    fn start(&self) -> State {
        self.0.start()
    }

    fn no_context(&self) -> State {
        self.0.no_context()
    }

    fn step(&self, state: &State, id: Id) -> (Score, State) {
        self.0.step(state, id)
    }
}

#[test]
fn a_long_line_scores_as_its_tokens_do_in_one_batch() {
    for tokenizer in tokenizers() {
        let model: Model = Method::KneserNey.model(&count_with(tokenizer, SAMPLE, 4));
        for line in long_lines() {
            let mut whole = Metrics::new();
            whole.add_batch(&model, &model.vocabulary().encode_text(&line).unwrap());
            for found in [evaluate(&model, &line), evaluate(&Unbounded(model.clone()), &line)] {
                assert_eq!(found.counts(), whole.counts());
                assert_near(found.total_nll().unwrap(), whole.total_nll().unwrap(), 1e-5);
            }
            let mut scorer = Scorer::new();
            scorer.markers(false, false);
            let total = Score::total(scorer.line(&model, &line).unwrap().1).unwrap();
            assert_near(scorer.total(&model, &line).unwrap().unwrap(), total, 1e-5);
        }
    }
}

#[test]
fn a_long_line_has_the_words_and_bytes_of_its_text() {
    let model: Model = Method::KneserNey.model(&count_with(Tokenizer::bytes(), SAMPLE, 2));
    let [line, ..] = long_lines();
    let metrics = evaluate(&model, &line);
    let nll = metrics.total_nll().unwrap();
    let words = line.split_whitespace().count() + 1;
    assert_near(metrics.perplexity_per_word().unwrap().ln(), nll / words as f64, 1e-12);
    assert_near(metrics.bits_per_byte().unwrap() * 2f64.ln(), nll / line.len() as f64, 1e-12);
}

#[test]
fn a_filter_keeps_lines_of_megabytes_in_their_place() {
    let text = format!("{SAMPLE}{}\n{SAMPLE}", "the river ".repeat(500_000)).repeat(2);
    let model = train(SAMPLE, 2);
    let filter = |output: Output<'_>| Filter::default().run(&model, from_bytes(&*text), output);
    assert!(written(|output| filter(output).map(drop)) == text.as_bytes());
}
