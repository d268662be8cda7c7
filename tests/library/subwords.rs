//! Subword tokenizers: from a `tokenizer.json`, and learned.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near};
use crate::support::{Method, assert_refused, count_with, evaluate, head, listing, totals};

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
    let folder = Folder::new();
    let text = head(SAMPLE, 50);
    let model: Model = Method::KneserNey.model(&count_with(bpe(400), &text, 3));
    for path in ["model.tg", "model.arpa"].map(|name| folder.path(name)) {
        model.save(&path).unwrap();
        let opened: Model = Model::open(&path).unwrap();
        assert_eq!(evaluate(&opened, &text).oov(), 0);
        assert_all_near(&totals(&opened, &text), &totals(&model, &text), 1e-4);
    }
}

fn from_json(json: &str) -> Tokenizer {
    Tokenizer::from_file(Folder::new().write("tokenizer.json", json)).unwrap()
}

#[test]
fn a_subword_that_training_never_met_is_not_unknown() {
    let model: Model = Method::KneserNey.model(&count_with(bpe(400), "the river", 2));
    assert_eq!(model.vocabulary().tokens().len(), 400);
    assert_eq!(evaluate(&model, "a zeppelin, 猫 and 🚂").oov(), 0);
}

#[test]
fn a_written_unk_leaves_the_spaces_beside_it() {
    let tokenizer = bpe(400);
    for text in ["the <unk> river", "<unk> <unk> the", "the  <unk>"] {
        let tokens = tokenizer.tokenize(text).unwrap();
        assert!(tokens.contains(&"<unk>".to_owned()));
        assert_eq!(tokenizer.join(&tokens).unwrap(), text);
    }
}

const UNIGRAM: &str = r#"{
  "version": "1.0",
  "added_tokens": [{"id": 3, "content": "[M]", "single_word": false, "lstrip": true,
                    "rstrip": false, "normalized": false, "special": true}],
  "model": {"type": "Unigram", "unk_id": 0, "vocab": [["[?]", 0.0], ["a", -1.0], [" ", -1.0]]}
}"#;

#[test]
fn the_ids_of_a_tokenizer_are_counted_with_its_unknown_token_as_unk() {
    let counts = count_with(from_json(WORD_PIECES), "it snows", 1);
    assert_eq!(listing(&counts), ["</s>\t1", "<s>\t1", "<unk>\t1", "it\t1"]);
    assert_eq!(Vec::from_iter(counts.vocabulary().tokens()), ["rain", "##ing", "##s", "it"]);
    assert_eq!(from_json(UNIGRAM).tokenize("axy  [M]").unwrap(), ["a", "[?]", "[M]"]);
}

#[test]
fn both_versions_of_a_tokenizer_file_are_read_without_dropout() {
    let model = r#""model": {"type": "BPE", "dropout": 0.5, "unk_token": "?", "byte_level": false,
        "vocab": {"?": 0, "a": 1, "b": 2, "ab": 3}, "merges": [["a", "b"]]}"#;
    for version in ["1.0", "2.0"] {
        let tokenizer = from_json(&format!(r#"{{"version": "{version}", {model}}}"#));
        assert_eq!(tokenizer.tokenize(&"ab".repeat(40)).unwrap(), ["ab"; 40]);
        let folder = Folder::new();
        let counts = count_with(tokenizer, "abc", 2);
        Method::WittenBell.model::<str, f32>(&counts).save(folder.path("m.tg")).unwrap();
        let opened: Model = Model::open(folder.path("m.tg")).unwrap();
        let metrics = evaluate(&opened, "abcb");
        assert_eq!((metrics.tokens(), metrics.oov()), (4, 1));
    }
}

#[test]
fn a_bpe_is_learned_from_text_without_spaces() {
    let text: String = SAMPLE.chars().filter(char::is_ascii_alphabetic).collect();
    let tokenizer = Tokenizer::default().train_bpe(&[&text], 1000).unwrap();
    let tokens = tokenizer.tokenize(&text).unwrap();
    assert!(2 * tokens.len() < text.len() && tokenizer.join(&tokens).unwrap() == text);
}

#[test]
fn every_subword_is_found_again_from_the_text_that_shows_it() {
    let lines = ["может быть <так>", "caf\u{e9} \u{120} \u{ad}\t\u{7f}"].repeat(3);
    let tokenizer = Tokenizer::default().train_bpe(&lines, 300).unwrap();
    let counts = count_with(tokenizer, &lines.join("\n"), 1);
    let vocabulary = counts.vocabulary();
    for id in 0..vocabulary.len() as Id {
        assert_eq!(vocabulary.shown_id(&vocabulary.show(id)), id);
    }
    assert_eq!(vocabulary.show(vocabulary.id("ĠÐ±ÑĭÑĤÑĮ")), " быть");
}
