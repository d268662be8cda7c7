//! Writing ARPA, and reading it back.

use std::fmt::Debug;

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near, assert_near, babble, sample_parts};
use crate::support::*;

fn read(text: &str) -> Result<Model> {
    Model::open(Input::from_text(text))
}

#[test]
fn every_smoother_but_mle_survives_a_round_trip() {
    let (text, test) = sample_parts();
    for counts in [1, 2, 4, 10].map(|order| count(&text, order)) {
        for method in &Method::ALL[1..] {
            let model: Model = method.model(&counts);
            let opened = read(&arpa_text(&model)).unwrap();
            assert_eq!(opened.ngrams(), model.ngrams());
            assert_all_near(&totals(&opened, &test), &totals(&model, &test), 1e-4);
        }
    }
}

#[test]
fn a_large_section_may_be_in_any_order_and_a_repeat_in_it_is_named_by_its_line() {
    let arpa = arpa_text(&train(&babble(1, 4000, 500), 3));
    let mut lines = Vec::from_iter(arpa.lines());
    let first = lines.iter().position(|&line| line == "\\3-grams:").unwrap() + 1;
    let end = lines.iter().rposition(|line| line.contains('\t')).unwrap() + 1;
    assert!(end - first > 10_000);
    lines[first..end].sort_unstable();
    let sorted = read(&lines.join("\n")).unwrap();
    assert!(arpa_text(&sorted) == arpa_text(&read(&arpa).unwrap()));

    lines[end - 1] = lines[first + 5];
    assert_refused(read(&lines.join("\n")), &[&format!("line {end}"), "duplicate 3-gram"]);
}

#[test]
fn a_file_of_many_chunks_keeps_double_precision() {
    let text = babble(1, 4000, 500);
    let model: Model<str, f64> = Method::KneserNey.model(&count(&text, 3));
    let opened = Model::<str, f64>::open(Input::from_text(arpa_text(&model))).unwrap();
    assert_all_near(&totals(&opened, &text), &totals(&model, &text), 1e-11);
}

#[test]
fn mle_has_no_arpa_form_and_leaves_no_file() {
    let folder = Folder::new();
    let model = Method::Mle.model::<str, f32>(&count("a b", 2));
    assert_refused(model.save(folder.path("mle.arpa")), &["MLE", "native file"]);
    assert!(folder.names().is_empty());
}

#[test]
fn entries_are_tab_separated_and_the_top_order_has_no_back_off() {
    // Witten-Bell: a and EOS have (1 + 2/3) / 4 = 5/12, and UNK has (2/3) / 4 = 1/6.
    let model: Model = Method::WittenBell.model(&count("a", 1));
    let expected = "\\data\\\nngram 1=4\n\n\\1-grams:\n-99\t<s>\n-0.3802112\t</s>\n\
                    -0.7781513\t<unk>\n-0.3802112\ta\n\n\\end\\\n";
    let rounded = |text: &str| {
        let round = |field: &str| field.parse().map_or(field.into(), |n: f64| format!("{n:.5}"));
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split('\t').map(round))))
    };
    assert_eq!(rounded(&arpa_text(&model)), rounded(expected));
}

/// Checks that tokens and scores come back from an ARPA file and from a native one.
fn assert_round_trip<T: Spell + Clone + Debug>(vocabulary: Vocabulary<T>) {
    let forwards = Vec::from_iter(vocabulary.tokens().cloned());
    let documents = [forwards.clone(), forwards.iter().rev().cloned().collect()];
    let counter = SparseCounter::with_vocabulary(3, vocabulary).unwrap();
    let model: Model<T> = Method::WittenBell.model(&count_documents(counter, &documents));
    let folder = Folder::new();
    for path in ["model.arpa", "model.tg"].map(|name| folder.path(name)) {
        model.save(&path).unwrap();
        let opened = Model::<T>::open(&path).unwrap();
        assert_eq!(Vec::from_iter(opened.vocabulary().tokens().cloned()), forwards);
        assert_eq!(opened.vocabulary().outcomes(), model.vocabulary().outcomes());
        for context in laws::contexts(&model, &model.vocabulary().encode(&forwards[..3])) {
            laws::models_agree(&model, &opened, &context).unwrap();
        }
        assert_near(opened.ln_prob(&forwards).unwrap(), model.ln_prob(&forwards).unwrap(), 1e-3);
    }
}

#[test]
fn characters_come_back_white_space_and_all() {
    let characters = ('\0'..='\u{ff}').chain("\u{2028}\u{3000}\u{feff}猫🚂".chars());
    assert_round_trip(Vocabulary::<char>::open(characters).unwrap());
}

#[test]
fn every_byte_and_any_integer_comes_back() {
    assert_round_trip(Vocabulary::<u8>::open(0..=255).unwrap());
    assert_round_trip(Vocabulary::<u32>::open([0, 1, 2, u32::MAX]).unwrap());
    assert_round_trip(Vocabulary::<Vec<u8>>::open([vec![], vec![0, 255], b"<s>".into()]).unwrap());
}

#[test]
fn tokens_that_look_like_markers_or_arpa_syntax_come_back() {
    let awkward = ["<s>", "</s>", "<unk>", "<UNK>", "<S>", "", "a b", "a\nb", "%20", "%", "-1.5"];
    let syntax = ["\\end\\", "\\data\\", "\\2-grams:", "#", "ngram", "<UNK>", "</S>", "100%"];
    for tokens in [&awkward[..], &syntax] {
        let tokens = || tokens.iter().map(|&token| token.to_owned());
        assert_round_trip(Vocabulary::<String>::open(tokens()).unwrap());
        assert_round_trip(Vocabulary::<String>::closed(tokens()).unwrap());
    }
}

#[test]
fn a_closed_vocabulary_with_bos_as_an_outcome_comes_back() {
    assert_round_trip(Vocabulary::<char>::closed("ABC".chars()).unwrap().with_bos_as_outcome());
}

#[test]
fn the_ending_of_a_name_chooses_the_compression() {
    let folder = Folder::new();
    let model = train(&head(SAMPLE, 50), 2);
    for (name, magic) in [
        ("m.arpa.gz", &b"\x1f\x8b"[..]),
        ("m.arpa.zst", b"\x28\xb5"),
        ("m.arpa.xz", b"\xfd7z"),
        ("m.arpa.bz2", b"BZh"),
    ] {
        model.save(folder.path(name)).unwrap();
        assert!(folder.read(name).starts_with(magic));
        assert_eq!(Model::<str>::open(folder.path(name)).unwrap().ngrams(), model.ngrams());
    }
    assert_refused(model.save(folder.path("m.tg.gz")), &["m.tg.gz", "cannot be compressed"]);
}

#[test]
fn the_dummy_probability_of_bos_is_never_predicted() {
    // This file gives <s> a log probability of 0.
    let model = read(&case("arpa/clean.arpa")).unwrap();
    assert!(model.top_k(&model.no_context(), 1000).unwrap().iter().all(|best| best.id != BOS));
    assert_lawful(&model, &case("arpa/probe.txt"));
}

#[test]
fn a_model_with_missing_suffixes_or_contexts_predicts_and_exports_what_it_scores() {
    let probe = case("arpa/probe.txt");
    for file in ["arpa/missing-suffix.arpa", "arpa/missing-context.arpa"] {
        let model = read(&case(file)).unwrap();
        for context in laws::contexts(&model, &encode(model.vocabulary(), &probe)) {
            laws::predictions_agree(&model, &context).unwrap();
            laws::batch_equals_steps(&model, &context).unwrap();
        }
        let exported = read(&arpa_text(&model)).unwrap();
        assert_all_near(&totals(&exported, &probe), &totals(&model, &probe), 1e-4);
    }
}

#[test]
fn a_long_ngram_is_used_though_all_its_parts_are_missing() {
    let model = read(
        "\\data\\\nngram 1=5\nngram 2=0\nngram 3=0\nngram 4=1\n\\1-grams:\n-99 <s> -0.5\n-1 </s>\n\
         -1 a -0.25\n-1 b -0.125\n-1e0 c\n\\2-grams:\n\\3-grams:\n\\4-grams:\n-0.1 <s> a b c\n\\end\\",
    );
    // (−0.5 − 1) + (−0.25 − 1) − 0.1 − 1, and (−0.5 − 1) + (−0.125 − 1) − 1.
    assert_all_near(&totals(&model.unwrap(), "a b c\nb c"), &[-3.85, -3.625], 1e-5);
}

#[test]
fn a_back_off_on_a_context_without_successors_still_applies() {
    let model = read(
        "\\data\\\nngram 1=4\nngram 2=1\nngram 3=0\n\\1-grams:\n-99 <s> 0\n-1 </s>\n-1 a 0.25\n\
         -1 b\n\\2-grams:\n-0.5 <s> a -2\n\\3-grams:\n\\end\\",
    );
    // −0.5 + (−2 + 0.25 − 1) − 1.
    assert_all_near(&totals(&model.unwrap(), "a b"), &[-4.25], 1e-5);
}

#[test]
fn a_malformed_file_is_refused_with_its_cause() {
    let unigrams = |lines: &str| format!("\\data\\\nngram 1=2\n\\1-grams:\n{lines}\n\\end\\\n");
    assert_refused(read(""), &["not a model"]);
    assert_refused(read(SAMPLE), &["not a model"]);
    assert_refused(read(&unigrams("-1 </s>\n0.5 a")), &["line 5", "above 0"]);
    assert_refused(read(&unigrams("-1 </s>\n-1,5 a")), &["line 5", "-1,5"]);
    assert_refused(read(&unigrams("-1 </s>\n-1 a b c")), &["line 5", "expected"]);
    assert_refused(
        read(&unigrams("-1 </s>\n-1 a\n-2 a").replace("=2", "=3")),
        &["line 6", "duplicate"],
    );
    assert_refused(read(&unigrams("-1 a\n-1 b")), &["</s>"]);
    let orders = String::from_iter((1..=MAX_ORDER + 1).map(|n| format!("ngram {n}=1\n")));
    assert_refused(read(&format!("\\data\\\n{orders}")), &["limit"]);
}

#[test]
fn a_header_count_within_the_limit_is_not_trusted_for_allocation() {
    let arpa = case("arpa/clean.arpa").replace("ngram 2=189", "ngram 2=4000000000");
    let heap = allocation_counter::measure(|| assert_refused(read(&arpa), &["found 189"]));
    assert!(heap.bytes_max < 64 << 20, "{heap:?}");
}

#[test]
fn a_probability_of_zero_is_still_zero_when_read_back() {
    let counts = crate::support::count("a b\nb c", 2);
    let model: Model = counts.estimate(&Interpolated::new([1.0]).unwrap()).unwrap();
    let text = crate::support::arpa_text(&model);
    let opened: Model = Model::open(Input::from_text(&*text)).unwrap();
    for (context, word) in [("a", "c"), ("q", "q")] {
        assert_eq!(opened.ln_prob([context, word]), Some(f64::NEG_INFINITY));
    }
    assert_eq!(crate::support::arpa_text(&opened), text);

    // Another tool's −99 is the number that KenLM takes it for.
    let foreign = read(text.replace("ngram 1=0", "ngram 1=").trim_end()).unwrap();
    assert!(foreign.ln_prob(["q"]).unwrap().is_finite());
}
