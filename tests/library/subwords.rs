//! Subword tokenizers: from a `tokenizer.json`, and learned.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near};
use crate::support::{Method, assert_refused, count_with, evaluate, head, totals};

/// Its truncation and padding must not be applied.
const WORD_PIECES: &str = r###"{
  "version": "1.0",
  "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
  "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[UNK]"},
  "added_tokens": [],
  "pre_tokenizer": {"type": "Whitespace"},
  "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
  "model": {
    "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
    "max_input_chars_per_word": 100,
    "vocab": {"[UNK]": 0, "rain": 1, "##ing": 2, "##s": 3, "it": 4}
  }
}"###;

fn bpe(size: usize) -> Tokenizer {
    Tokenizer::default().train_bpe(&Vec::from_iter(SAMPLE.lines().take(200)), size).unwrap()
}

#[test]
fn a_tokenizer_file_cuts_and_joins_its_subwords() {
    let tokenizer =
        Tokenizer::from_file(Folder::new().write("tokenizer.json", WORD_PIECES)).unwrap();
    let tokens = tokenizer.tokenize("it rains raining").unwrap();
    assert_eq!(tokens, ["it", "rain", "##s", "rain", "##ing"]);
    assert_eq!(tokenizer.join(&tokens).unwrap(), "it rains raining");
}

#[test]
fn a_bad_tokenizer_file_or_size_is_refused_by_name() {
    let folder = Folder::new();
    assert_refused(Tokenizer::from_file(folder.write("bad.json", "{}")), &["bad.json"]);
    assert_refused(Tokenizer::from_file(folder.path("absent.json")), &["absent.json"]);
    assert_refused(Tokenizer::default().train_bpe(&["a"], 10), &["BPE size"]);
}

#[test]
fn a_learned_bpe_merges_frequent_words_and_can_spell_any_text() {
    let tokenizer = bpe(400);
    assert_eq!(tokenizer.tokenize("the the").unwrap().len(), 2);
    let text = "the zeppelin, 猫 and 🚂";
    assert_eq!(tokenizer.join(&tokenizer.tokenize(text).unwrap()).unwrap(), text);
}

#[test]
fn learning_a_bpe_twice_gives_the_same_one() {
    assert!(bpe(400) == bpe(400));
    assert!(bpe(400) != bpe(300));
}

#[test]
fn a_subword_model_needs_no_other_file() {
    let (folder, text) = (Folder::new(), head(SAMPLE, 50));
    let model: Model = Method::KneserNey.model(&count_with(bpe(400), &text, 3));
    for path in ["model.tg", "model.arpa"].map(|name| folder.path(name)) {
        model.save(&path).unwrap();
        let opened: Model = Model::open(&path).unwrap();
        assert_eq!(evaluate(&opened, &text).oov(), 0);
        assert_all_near(&totals(&opened, &text), &totals(&model, &text), 1e-4);
    }
}
