//! The normalisers and SentencePiece models of web filtering.
//!
//! The models in `tests/cases/sentencepiece` were trained on the sample by Google's `sentencepiece`
//! 0.2.3, with five replacement rules, and `pieces.jsonl` has what it cuts. The Python tests compare
//! with that package and with datatrove on much more text.

use tallygram::tasks::{Opening, Tokenizing};
use tallygram::*;

use crate::common::{Dice, Folder, SAMPLE, assert_all_near, assert_near, fixture, sample_parts};
use crate::support::*;

fn pieces(name: &str) -> Tokenizer {
    Tokenizer::from_file(fixture("cases/sentencepiece").join(name)).unwrap()
}

fn recipe() -> Tokenizer {
    pieces("unigram.model").normalizer(Normalizer::Ccnet)
}

#[test]
fn the_pieces_are_googles() {
    for line in case("sentencepiece/pieces.jsonl").lines() {
        let (name, text, expected): (String, String, Vec<String>) =
            serde_json::from_str(line).unwrap();
        assert_eq!(pieces(&name).tokenize(&text).unwrap(), expected, "{name}");
    }
    let bpe = pieces("bpe.model");
    assert_eq!(bpe.join(&bpe.tokenize("the 🚢 is late").unwrap()).unwrap(), "the 🚢 is late");
}

#[test]
fn the_normalisers_follow_their_tools() {
    let cases = [
        (" Déjà VU\n\tnow ", "deja vunow", "deja vunow"),
        ("1,024.50 or ٣٤", "0,000.00 or 00", "0.0 or 0"),
        ("“Yes”—it’s…", "\"yes\" - it's...", "\"yes\" - it's..."),
        ("ΟΔΟΣ １。", "οδος 0.", "οδος 0."),
        ("a <s> b </s>", "a <s> b </s>", "a <s> b </s>"),
        ("\u{301} a", " a", "a"),
    ];
    for (text, ccnet, datatrove) in cases {
        let normal =
            |tool| Tokenizer::characters().normalizer(tool).tokenize(text).unwrap().concat();
        assert_eq!([Normalizer::Ccnet, Normalizer::Datatrove].map(normal), [ccnet, datatrove]);
    }
}

#[test]
fn a_record_is_one_document_however_long() {
    let model: Model = Method::KneserNey.model(&count_with(recipe(), SAMPLE, 3));
    for text in [head(SAMPLE, 3), SAMPLE.repeat(8)] {
        let record =
            || Input::from_text(serde_json::json!({"text": text}).to_string()).field("text");
        let metrics = Metrics::of_text(&model, record()).unwrap();
        let joined = text.replace('\n', "");
        assert_eq!(
            (metrics.lines(), metrics.tokens()),
            (1, recipe().tokenize(&joined).unwrap().len() as u64 + 1)
        );
        let ranked = Scorer::new().perplexity(&model, &text).unwrap();
        assert_near(ranked.unwrap(), metrics.perplexity().unwrap(), 1e-6);

        let workspace = Workspace::with_memory(2 << 20).unwrap();
        let mut counter = SparseCounter::new(2).unwrap().tokenizer(recipe()).workspace(workspace);
        counter.read(record()).unwrap();
        assert_eq!(counter.finish().unwrap().documents(), 1);
    }
}

#[test]
fn a_model_without_a_tokenizer_is_given_one_and_keeps_it() {
    let (text, test) = sample_parts();
    let model: Model = Method::KneserNey.model(&count_with(recipe(), &text, 3));
    let test = test.to_uppercase();
    let folder = Folder::new();
    model.save(folder.path("m.klm")).unwrap();
    let given = |name: &str| {
        let name = Some(fixture("cases/sentencepiece").join(name).display().to_string());
        let tokenizing =
            Tokenizing { name, normalizer: Some(Normalizer::Ccnet), ..Tokenizing::default() };
        Opening { tokenizing, ..Opening::default() }
    };
    let opened: Model =
        given("unigram.model").model(folder.path("m.klm")).unwrap().into_precision().unwrap();
    assert_all_near(&totals(&opened, &test), &totals(&model, &test), 1e-4);
    for name in ["m.tg", "m.arpa"] {
        given("unigram.model")
            .convert(folder.path("m.klm"), tasks::Destination::new(folder.path(name)))
            .unwrap();
        let stored = Model::load(folder.path(name)).unwrap();
        assert_all_near(&totals(&stored, &test), &totals(&model, &test), 1e-4);
    }
    assert_refused(given("bpe.model").model(folder.path("m.tg")), &["trained with another"]);
}

#[test]
fn a_damaged_model_is_refused_or_cuts_without_a_panic() {
    let folder = Folder::new();
    let mut dice = Dice::new(1);
    let mut opened = 0;
    for name in ["unigram.model", "bpe.model"] {
        let whole = std::fs::read(fixture("cases/sentencepiece").join(name)).unwrap();
        let cut = folder.write("cut.model", &whole[..whole.len() / 2]);
        assert_refused(Tokenizer::from_file(cut), &["SentencePiece"]);
        for _ in 0..200 {
            let mut bytes = whole.clone();
            bytes[dice.below(whole.len())] = dice.below(256) as u8;
            let tokenizer = Tokenizer::from_file(folder.write("bad.model", bytes));
            opened += usize::from(
                tokenizer.and_then(|bad| bad.tokenize("the \u{fb01}ne\0 渡<br>")).is_ok(),
            );
        }
    }
    assert!(opened > 50, "{opened}");
}
