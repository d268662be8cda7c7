//! ARPA as other toolkits write it, and as they need it.

use tallygram::tasks::{Destination, Opening};
use tallygram::*;

use crate::common::{Folder, assert_all_near, assert_mentions, assert_near, fixture, sample_parts};
use crate::support::*;

fn read(text: &str) -> Result<Model> {
    Model::open(Input::from_text(text))
}

fn probe(model: &Model) -> Vec<f64> {
    totals(model, &case("arpa/probe.txt"))
}

fn clean() -> Model {
    read(&case("arpa/clean.arpa")).unwrap()
}

/// Checks that `text` is refused, and gives the model and the notices of its repair.
fn repaired(text: &str) -> (Model, String) {
    assert_refused(read(text), &["convert --repair"]);
    let opening = Opening { repair: true, ..Opening::default() };
    let model: Model = opening.model(Input::from_text(text)).unwrap().into_precision().unwrap();
    let notices = model.notices().join("\n");
    (model, notices)
}

#[test]
fn odd_words_are_written_as_they_came() {
    for (name, words) in [
        ("stray-byte", [&b"\tcaf\xe9\t"[..], b"\tcaf\xe8\t"]),
        ("form-feed", [b"\t\x0cthe\t", b"\t\x0c\t"]),
    ] {
        let model = Model::load(fixture(&format!("cases/arpa/{name}.arpa"))).unwrap();
        let native: Model = Model::from_bytes(written(|output| model.save(output))).unwrap();
        let arpa = written(|output| native.write_arpa(output));
        assert!(words.iter().all(|word| arpa.windows(word.len()).any(|bytes| bytes == *word)));
        assert_eq!(Model::load(from_bytes(arpa)).unwrap().ngrams(), model.ngrams());
    }
}

#[test]
fn a_model_in_another_encoding_asks_for_it_and_one_in_utf8_ignores_it() {
    let text = case("arpa/clean.arpa").replace("ferry", "ferré");
    let (latin1, ..) = encoding_rs::WINDOWS_1252.encode(&text);
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_refused(Model::load(from_bytes(&*latin1)), &["line", "--encoding"]);
    for (bytes, label) in [
        (&*latin1, "latin1"),
        (text.as_bytes(), "latin1"),
        (&utf16, "utf-16le"),
        (text.as_bytes(), "utf-16le"),
    ] {
        let model = Model::load(from_bytes(bytes).encoding_unless_utf8(label).unwrap()).unwrap();
        assert_eq!(model.prob(["the"], "ferré"), clean().prob(["the"], "ferry"));
    }
}

#[test]
fn wrong_counts_repeats_and_other_markers_are_repaired() {
    let text = case("arpa/clean.arpa");
    let htk = text.replace("</s>", "!EXIT").replace("<s>", "!ENTER").replace("<unk>", "!!UNK");
    let top = text.lines().find(|line| line.starts_with("ngram 3")).unwrap();
    let repeated = text
        .replace("ngram 1=93", "ngram 1=94")
        .replace("\n\n\\2-grams", "\n-9\tferry\t0\n\n\\2-grams");
    let cases = [
        (case("arpa/bad-count-too-high.arpa"), "2-grams: header says 190, found 189"),
        (case("arpa/bad-count-huge.arpa"), "found 189"),
        (text.replace("ngram 2=189", "ngram 2=5"), "header says 5, found 189"),
        (text.replace(&format!("{top}\n"), ""), "3-grams: header says 0"),
        (case("arpa/bad-duplicate.arpa"), "dropped 1 repeated 3-gram"),
        (repeated, "dropped 1 repeated 1-gram"),
        (htk, "read !EXIT as </s>"),
    ];
    for (broken, notice) in cases {
        let (model, notices) = repaired(&broken);
        assert_mentions(&notices, &[notice]);
        assert_all_near(&probe(&model), &probe(&clean()), 1e-4);
    }
}

#[test]
fn a_model_without_eos_is_given_one_and_sums_to_one() {
    let text = case("arpa/clean.arpa");
    let without =
        String::from_iter(text.split_inclusive('\n').filter(|line| !line.contains("</s>")));
    let (model, notices) = repaired(&without);
    assert_mentions(&notices, &["added </s>"]);
    assert_lawful(&model, &case("arpa/probe.txt"));
    let eos = |model: &Model| f64::from(model.step(&model.no_context(), EOS).0.prob().unwrap());
    assert_near(eos(&model), eos(&clean()), 1e-5);
}

#[test]
fn a_truncated_file_is_not_repaired() {
    let opening = Opening { repair: true, ..Opening::default() };
    assert_refused(opening.model(fixture("cases/arpa/bad-truncated.arpa")), &["ends early"]);
}

#[test]
fn other_toolkits_binaries_are_refused_with_the_remedy() {
    let cases: [(&[u8], [&str; 2]); 7] = [
        (b"Trie Language Model\x03\0\0", ["Sphinx", "sphinx_lm_convert"]),
        (b"\x11\0\0\0Darpa Trigram LM\0", ["Sphinx", "sphinx_lm_convert"]),
        (b"SRILM_BINARY_NGRAM_002\n", ["SRILM", "-write-lm"]),
        (b"blmt 3 10 20 30\n", ["IRSTLM", "compile-lm"]),
        (b"Qblmt 3 10 20 30\n", ["IRSTLM", "compile-lm"]),
        (b"\xd6\xfd\xb2\x7e\x06\0\0\0vector", ["OpenFst", "ARPA"]),
        (b"version https://git-lfs.github.com/spec/v1\n", ["Git LFS", "git lfs pull"]),
    ];
    for (bytes, parts) in cases {
        assert_refused(Model::load(from_bytes(bytes)), &parts);
    }
}

#[test]
fn settings_are_kept_where_no_other_reader_minds_and_their_loss_is_noticed() {
    let (text, test) = sample_parts();
    let model: Model =
        Method::KneserNey.model(&count_with(Tokenizer::words().lowercase(true), &text, 2));
    let arpa = arpa_text(&model);
    assert!(arpa.starts_with("\\data\\\n") && arpa.trim_end().ends_with("\n\\end\\"));
    let shouted = test.to_uppercase();
    for saved in [arpa.clone(), arpa.replace('\n', "\r\n")] {
        assert_all_near(&totals(&read(&saved).unwrap(), &shouted), &totals(&model, &test), 1e-4);
    }
    let (plain, notices) = repaired(arpa.trim_end());
    assert_mentions(&notices, &["tokenizer"]);
    assert_eq!(
        (plain.ngrams(), plain.vocabulary().tokenizer()),
        (model.ngrams(), &Tokenizer::whitespace())
    );
}

#[test]
fn a_word_that_kaldi_would_split_is_named() {
    let folder = Folder::new();
    let notices =
        |text: &str| Destination::new(folder.path("m.arpa")).write_model(&train(text, 2)).unwrap();
    assert!(notices("it costs 5 €").is_empty());
    for space in ['\u{a0}', '\u{3000}', '\u{85}', '\u{1f}'] {
        let word = format!("5{space}€");
        assert_mentions(
            &notices(&format!("it costs {word}")).concat(),
            &["Kaldi", &format!("{word:?}")],
        );
    }
}

#[test]
fn the_spelling_of_unk_is_kept_and_can_be_chosen() {
    let upper = Model::load(fixture("cases/arpa/upper-unk.arpa")).unwrap();
    let native: Model = Model::from_bytes(written(|output| upper.save(output))).unwrap();
    let pruned = native.prune(Prune::Keep(200)).unwrap().into_model().unwrap();
    let mixed = Model::mix(&[&clean(), &pruned], &[0.5, 0.5]).unwrap().into_model().unwrap();
    for text in [native, pruned, mixed].iter().map(arpa_text) {
        assert!(
            text.contains("\t<UNK>\t") && !text.contains("<unk>") && text.ends_with("\\end\\\n")
        );
    }
    let spelled = |spelling| upper.to_estimate::<f32>().unwrap().with_unk_spelling(spelling);
    for spelling in ["<unk>", "[unk]", "<Unk>", "<SPOKEN_NOISE>"] {
        let text = arpa_text(&spelled(spelling).unwrap().into_model().unwrap());
        assert!(text.contains(&format!("\t{spelling}\t")));
        let again = read(&text).unwrap();
        assert_eq!(again.vocabulary().unk_spelling(), spelling);
        assert_all_near(&probe(&again), &probe(&upper), 1e-4);
    }
    for bad in ["", "two words", "</s>", "ferry"] {
        assert_refused(spelled(bad), &["--unk"]);
    }
}

#[test]
fn a_restricted_model_sums_to_one_and_keeps_its_ratios() {
    let (text, test) = sample_parts();
    for method in [Method::KneserNey, Method::Katz, Method::AddAlpha] {
        let whole: Model = method.model(&count(&text, 4));
        let listed = whole.vocabulary().tokens().enumerate().filter(|(at, _)| at % 3 != 1);
        let words = Vocabulary::open(listed.map(|(_, word)| word).chain(["walrus"])).unwrap();
        let kept =
            whole.to_estimate::<f32>().unwrap().restrict(&words).unwrap().into_model().unwrap();
        assert_eq!(kept.vocabulary().len(), words.len() - 1);
        assert_lawful(&kept, &head(&test, 10));
        for line in text.lines().take(30) {
            let known =
                Vec::from_iter(line.split(' ').take_while(|word| words.get(word).is_some()));
            let Some((word, context)) = known.split_last() else { continue };
            let ratio = |model: &Model| {
                let ln_prob = |id| model.step(&model.after(context), id).0.ln_prob().unwrap();
                f64::from(ln_prob(model.vocabulary().id(word)) - ln_prob(EOS))
            };
            assert_near(ratio(&kept), ratio(&whole), 1e-4);
        }
    }
    let upper = Vocabulary::open(["FERRY"]).unwrap();
    assert_refused(clean().to_estimate::<f32>().unwrap().restrict(&upper), &["letter case"]);
}

#[test]
fn a_lower_casing_model_mixes_with_a_plain_one() {
    let text = case("corpus/clean.txt");
    let lowering: Model =
        Method::KneserNey.model(&count_with(Tokenizer::whitespace().lowercase(true), &text, 3));
    let mix = |other: &Model| Model::mix(&[other, &lowering], &[0.5, 0.5])?.into_model();
    let lower = mix(&train(&text.to_lowercase(), 2)).unwrap();
    assert_eq!(totals(&lower, "The FERRY"), totals(&lower, "the ferry"));
    // Lower-casing would put "Ferry" out of reach.
    let cased = mix(&train(&text.replace("ferry", "Ferry"), 2)).unwrap();
    assert_ne!(totals(&cased, "the Ferry"), totals(&cased, "the ferry"));
    assert_mentions(&cased.notices().concat(), &["(whitespace)"]);
    assert_lawful(&cased, "the Ferry leaves");
    assert_refused(mix(&train(&text.to_uppercase(), 2)), &["letter case"]);
}
