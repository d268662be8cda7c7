//! Cutting text into tokens, and joining them again.

use tallygram::*;

use crate::common::Folder;
use crate::support::{Method, assert_refused, count_with, totals};

#[test]
fn only_ascii_white_space_separates_by_default() {
    let tokens = Tokenizer::whitespace().tokenize(" A\ta,\u{a0}b \u{3000}\r\n").unwrap();
    assert_eq!(tokens, ["A", "a,\u{a0}b", "\u{3000}"]);
}

#[test]
fn words_are_parted_from_punctuation_and_joined_back() {
    let tokenizer = Tokenizer::words();
    let text = "She said \"don't\" (twice), 3.5 times: naïve!";
    let tokens = tokenizer.tokenize(text).unwrap();
    assert_eq!(tokens.join(" "), "She said \" don't \" ( twice ) , 3.5 times : naïve !");
    assert_eq!(tokenizer.join(&tokens).unwrap(), text);
}

#[test]
fn characters_and_bytes_keep_spaces_and_join_back_exactly() {
    assert_eq!(Tokenizer::characters().tokenize("é a").unwrap(), ["é", " ", "a"]);
    assert_eq!(Tokenizer::bytes().tokenize("é a").unwrap(), ["<0xC3>", "<0xA9>", "<0x20>", "a"]);
    for tokenizer in [Tokenizer::characters(), Tokenizer::bytes()] {
        let text = "a <0x41>\t猫  🚂 <b>";
        assert_eq!(tokenizer.join(&tokenizer.tokenize(text).unwrap()).unwrap(), text);
    }
}

#[test]
fn lower_casing_and_nfc_apply_only_when_asked() {
    let tokens = |tokenizer: Tokenizer| tokenizer.tokenize("CAFE\u{301}").unwrap();
    assert_eq!(tokens(Tokenizer::default()), ["CAFE\u{301}"]);
    assert_eq!(tokens(Tokenizer::default().nfc(true)), ["CAFÉ"]);
    assert_eq!(tokens(Tokenizer::default().nfc(true).lowercase(true)), ["café"]);
}

#[test]
fn every_tokenizer_reads_markers_as_markers() {
    for tokenizer in [Tokenizer::words(), Tokenizer::characters(), Tokenizer::bytes()] {
        let counts = count_with(tokenizer, "<s> <unk> </s>", 2);
        assert_eq!((counts.transitions(), counts.count(&[BOS, counts.vocabulary().unk()])), (2, 1));
    }
}

#[test]
fn a_model_keeps_its_tokenizer_in_every_kind_of_file() {
    let folder = Folder::new();
    let text = "Rain, at last!";
    for name in ["whitespace", "words", "characters", "bytes"] {
        let tokenizer = Tokenizer::named(name).unwrap().lowercase(true).nfc(true);
        let model: Model = Method::WittenBell.model(&count_with(tokenizer.clone(), text, 12));
        for path in ["model.tg", "model.arpa"].map(|name| folder.path(name)) {
            model.save(&path).unwrap();
            let opened: Model = Model::open(&path).unwrap();
            assert_eq!(opened.vocabulary().tokenizer(), &tokenizer);
            assert_eq!(totals(&opened, "RAIN, AT LAST!"), totals(&opened, text));
            assert_eq!(Sampler::new(&opened, 0).greedy().text("Rain, ").unwrap(), "rain, at last!");
        }
    }
}

#[test]
fn an_unknown_tokenizer_is_refused_with_the_choices() {
    assert_refused(Tokenizer::named("syllables"), &["syllables", "whitespace"]);
}

#[test]
fn a_string_is_scored_in_the_tokens_that_training_cut_from_it() {
    let text = "\u{feff}def f():\r\n\n    return  1 \n\tpass </s> <s> end\n";
    for name in ["whitespace", "words", "characters", "bytes"] {
        let tokenizer = Tokenizer::named(name).unwrap();
        let model: Model = Method::WittenBell.model(&count_with(tokenizer.clone(), text, 3));
        let mut scorer = Scorer::new();
        let (ids, scores) = scorer.line(&model, text).unwrap();
        let tokens = ids.iter().filter(|&&id| id != EOS).map(|&id| model.vocabulary().spell(id));
        assert_eq!(Vec::from_iter(tokens), tokenizer.tokenize(text).unwrap(), "{name}");
        assert_eq!(ids.len(), scores.len());
        let total = Score::total(scores);
        assert_eq!(scorer.totals(&model, &["", text]).unwrap()[1], total);
        let prefix = model.vocabulary().encode_prefix("def f():\n    return").unwrap();
        assert!(!prefix.contains(&model.vocabulary().unk()));
    }
}

#[test]
fn queries_read_strings_as_the_text_was_read() {
    let counts = count_with(Tokenizer::whitespace().lowercase(true), "The cat\nThe Dog sat", 2);
    let model: Model<str, f64> = Method::Mle.model(&counts);
    assert_eq!(model.prob(["THE"], "Cat"), Some(0.5));
    assert_eq!(model.prob(["cat"], "</s>"), Some(1.0));
    assert_eq!(model.prob(["<s>"], "The"), Some(1.0));
    assert_eq!(model.after(["<s>", "The"]), model.after(["the"]));
    assert_eq!(model.ln_prob(["<s>", "The", "Cat", "</s>"]), Some(0.5f64.ln()));
    assert_eq!(counts.count_of(["<s>", "The"]), 2);
    assert_eq!(model.complete(&model.after(["the"]), "D", 5).unwrap().len(), 1);
}

#[test]
fn tokens_that_were_counted_as_values_stay_data() {
    let counter = SparseCounter::<str>::new(2).unwrap();
    let mut counter = counter.tokenizer(Tokenizer::whitespace().lowercase(true));
    counter.add(["The", "</s>", "the"]).unwrap();
    let model: Model = Method::Mle.model(&counter.finish().unwrap());
    assert_eq!(model.prob(["The"], "</s>"), Some(1.0));
    assert_eq!(model.prob(["the"], "</s>"), Some(0.0));
}
