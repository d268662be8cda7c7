//! KenLM's binary files, read and written.
//!
//! `tests/cases/kenlm` has what its `build_binary` made of the files in `tests/cases/arpa`, and
//! `scores.tsv` what its `query` gave for `probe.txt` on each.

use tallygram::tasks::{Destination, Opening, Training};
use tallygram::*;

use crate::common::{
    Dice, Folder, assert_all_near, assert_mentions, babble, fixture, sample_parts,
};
use crate::exercise::exercise;
use crate::support::*;

const FORMATS: [Format; 2] = [Format::Kenlm, Format::KenlmTrie];

fn binaries() -> Vec<(String, Vec<f64>)> {
    let row = |line: &str| {
        let (name, scores) = line.split_once('\t').unwrap();
        (name.to_owned(), scores.split(',').map(|score| score.parse().unwrap()).collect())
    };
    case("kenlm/scores.tsv").lines().map(row).collect()
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture("cases/kenlm").join(name)).unwrap()
}

fn with_words(name: &str, list: &str) -> Result<Model> {
    let opening = Opening { words: Some(Input::from_text(list).into()), ..Opening::default() };
    opening.model(fixture("cases/kenlm").join(name))?.into_precision()
}

fn open(name: &str) -> Model {
    with_words(name, &case("corpus/clean.txt")).unwrap()
}

fn probe<F: Float>(model: &Model<str, F>) -> Vec<f64> {
    totals(model, &case("arpa/probe.txt"))
}

fn in_format(model: &Model, format: Format) -> Vec<u8> {
    written(|output| model.save(output.format(format)))
}

/// The lines of a model's ARPA file by their n-grams, whatever its ids.
fn sorted_entries(model: &Model) -> (Vec<String>, Vec<f64>) {
    let spell =
        |ids: &[Id]| Vec::from_iter(ids.iter().map(|&id| model.vocabulary().spell(id))).join(" ");
    let mut entries =
        Vec::from_iter(model.entries().unwrap().map(|entry| (spell(&entry.ngram), entry)));
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let weights = entries.iter().flat_map(|(_, entry)| [entry.ln_prob, entry.ln_backoff]);
    let weights = weights.map(|weight| f64::from(weight).max(-1e3)).collect();
    (entries.into_iter().map(|(ngram, _)| ngram).collect(), weights)
}

fn assert_same_entries(found: &Model, expected: &Model) {
    let [found, expected] = [found, expected].map(sorted_entries);
    assert_eq!(found.0, expected.0);
    assert_all_near(&found.1, &expected.1, 1e-5);
}

#[test]
fn every_kind_of_binary_has_kenlms_scores() {
    assert_eq!(binaries().len(), 14);
    for (name, expected) in binaries() {
        println!("{name}");
        assert_all_near(
            &probe(&Model::<str, f32>::from_bytes(bytes(&name)).unwrap()),
            &expected,
            1e-4,
        );
        assert_all_near(
            &probe(&Model::<str, f64>::from_bytes(bytes(&name)).unwrap()),
            &expected,
            1e-4,
        );
    }
}

#[test]
fn steps_rows_and_predictions_agree_with_batches() {
    for (name, _) in binaries() {
        let model = open(&name);
        let ids = encode(model.vocabulary(), &case("arpa/probe.txt"));
        laws::batch_equals_steps(&model, &ids).unwrap();
        for end in 0..ids.len() {
            laws::predictions_agree(&model, &ids[..end]).unwrap();
            laws::rows_agree(&model, &ids[..end]).unwrap();
        }
    }
}

#[test]
fn a_binary_gives_back_the_arpa_file_that_it_was_built_from() {
    let sources = [
        ("clean", &["probing", "probing-tight-wordless", "rest-costs", "trie", "compressed"][..]),
        ("missing-suffix", &["missing-suffix-probing", "missing-suffix-trie"]),
        ("no-unk", &["no-unk-probing", "no-unk-trie"]),
        ("second-eos", &["second-eos-probing"]),
        ("stray-byte", &["stray-byte-probing"]),
    ];
    for (source, names) in sources {
        let arpa = Model::load(fixture(&format!("cases/arpa/{source}.arpa"))).unwrap();
        names.iter().for_each(|name| assert_same_entries(&open(&format!("{name}.klm")), &arpa));
    }
    for (name, expected) in binaries() {
        let native: Model = Model::from_bytes(in_format(&open(&name), Format::Native)).unwrap();
        assert_all_near(&probe(&native), &expected, 1e-4);
    }
}

#[test]
fn a_file_without_words_asks_for_them_for_all_but_scoring() {
    for name in ["probing-tight-wordless.klm", "quantised-compressed-wordless.klm"] {
        let model: Model = Model::from_bytes(bytes(name)).unwrap();
        assert_eq!(model.prob(["the"], "ferry"), open(name).prob(["the"], "ferry"));
        let asks = ["without word strings", "--words"];
        assert_refused(model.predict("the", 3, false), &asks);
        assert_refused(Sampler::new(&model, 1).text(""), &asks);
        assert_refused(model.prune(Prune::Keep(200)), &asks);
        assert_refused(Model::mix(&[&model, &open("trie.klm")], &[0.5, 0.5]), &asks);
        assert_refused(model.to_estimate::<f32>(), &asks);
        assert!(in_format(&model, model.format()) == bytes(name));

        let partly = with_words(name, "the\nferry\nwalrus").unwrap();
        assert_refused(partly.to_estimate::<f32>(), &["lacks 88 of its 90 words", "--vocab"]);
        let restrict_to = Some(Input::from_text("the\nferry\nwalrus").into());
        let kept = Opening { restrict_to, ..Opening::default() };
        let kept: Estimate = kept.estimate(fixture("cases/kenlm").join(name)).unwrap();
        assert_eq!(kept.ngrams()[0], 5);
    }
}

#[test]
fn a_binary_is_sampled_pruned_and_mixed() {
    let arpa = Model::load(fixture("cases/arpa/clean.arpa")).unwrap();
    let text = case("arpa/probe.txt");
    for model in ["probing.klm", "trie.klm"].map(open) {
        let greedy = |model| Sampler::new(model, 1).greedy().text("a").unwrap();
        assert_eq!(greedy(&model), greedy(&arpa));
        let mut sampler = Sampler::new(&model, 1);
        let state = model.after(["the"]);
        let ferry = model.vocabulary().id("ferry");
        let drawn = (0..4000).filter(|_| sampler.next(&state).unwrap() == ferry).count();
        let expected = model.step(&state, ferry).0.prob().unwrap();
        assert_all_near(&[drawn as f64 / 4000.0], &[expected.into()], 0.02);
        assert_lawful(&model.prune(Prune::Keep(200)).unwrap().into_model().unwrap(), &text);
        let mixed = Model::mix(&[&model, &arpa], &[0.5, 0.5]).unwrap().into_model().unwrap();
        assert_all_near(&probe(&mixed), &probe(&arpa), 1e-4);
    }
}

#[test]
fn what_is_written_reads_back_at_every_order() {
    let (text, test) = sample_parts();
    for order in 2..=6 {
        let whole = train(&text, order);
        let pruned = whole.prune(Prune::Keep(2500)).unwrap().into_model().unwrap();
        for model in [whole, pruned] {
            for format in FORMATS {
                let opened: Model = Model::from_bytes(in_format(&model, format)).unwrap();
                assert_eq!(opened.format(), format);
                assert_all_near(&totals(&opened, &test), &totals(&model, &test), 1e-4);
                assert_same_entries(&opened, &model);
            }
        }
    }
}

/// The weights may differ in their last bits, and buckets in their order, but no flag may.
#[test]
fn what_is_written_has_the_header_and_the_signs_of_kenlms_own() {
    let model = Model::load(fixture("cases/arpa/clean.arpa")).unwrap();
    for (format, name) in FORMATS.into_iter().zip(["probing.klm", "trie.klm"]) {
        let [ours, theirs] = [in_format(&model, format), bytes(name)];
        assert_eq!((ours.len(), &ours[..136]), (theirs.len(), &theirs[..136]));
        let ours: Model = Model::from_bytes(ours).unwrap();
        let theirs = open(name);
        let lengths = |model: &Model| {
            let ids = encode(model.vocabulary(), &case("corpus/clean.txt"));
            Vec::from_iter((0..ids.len()).map(|end| model.state_after(&ids[..end]).context_len()))
        };
        assert_eq!(lengths(&ours), lengths(&theirs));
    }
}

#[test]
fn a_large_vocabulary_is_recovered_whether_or_not_its_rows_sum_to_one() {
    let mut dice = Dice::new(1);
    let line = |_| format!("w{} w{} w{}\n", dice.below(7000), dice.below(40), dice.below(7000));
    let model = train(&String::from_iter((0..9000).map(line)), 2);
    let changed = |change: &dyn Fn(usize, Entry) -> Entry| {
        let entries = model.entries().unwrap().enumerate().map(|(at, entry)| change(at, entry));
        Model::from_entries(model.vocabulary().clone(), entries).unwrap()
    };
    let unnormalised = changed(&|_, entry| Entry { ln_prob: entry.ln_prob - 0.1, ..entry });
    // These bigrams add nothing to their rows, which seem whole before they are found.
    let with_idle = |count: Id| {
        let last = model.vocabulary().len() as Id - 1;
        let step = |first: Id| model.step(&model.state_after(&[first]), last).0;
        let idle = (3..3 + count).filter(|&first| step(first).order() == 1).map(|first| Entry {
            ngram: vec![first, last],
            ln_prob: step(first).ln_prob().unwrap(),
            ln_backoff: 0.0,
        });
        Model::from_entries(model.vocabulary().clone(), model.entries().unwrap().chain(idle))
            .unwrap()
    };
    for model in [model.clone(), unnormalised, with_idle(20), with_idle(3000)] {
        assert_same_entries(&Model::from_bytes(in_format(&model, Format::Kenlm)).unwrap(), &model);
    }
}

#[test]
fn a_probing_file_is_the_same_within_any_budget() {
    let text = babble(1, 20_000, 2000);
    let write = |workspace: Workspace| {
        let mut training = Training::default();
        training.counting.workspace = workspace;
        written(|output| {
            let destination = Destination::new(output.format(Format::Kenlm));
            training.write::<f32>(Input::from_text(&*text), destination).map(drop)
        })
    };
    let roomy = write(Workspace::default());
    assert!(roomy.len() > 3 << 20);
    assert!(write(Workspace::with_memory(2 << 20).unwrap()) == roomy);
    let test = head(&text, 200);
    let opened: Model = Model::from_bytes(roomy).unwrap();
    assert_all_near(&totals(&opened, &test), &totals(&train(&text, 3), &test), 1e-4);
}

#[test]
fn the_name_chooses_the_format() {
    let folder = Folder::new();
    let model = open("trie.klm");
    let starts = [
        ("m.lm", "\\data\\"),
        ("m.klm", "mmap lm"),
        ("m.BINARY", "mmap lm"),
        ("m.lm.bin", "\u{fffd}tallygram"),
    ];
    for (name, start) in starts {
        model.save(folder.path(name)).unwrap();
        assert!(String::from_utf8_lossy(&folder.read(name)).starts_with(start), "{name}");
    }
    assert_eq!(Model::load(folder.path("m.klm")).unwrap().format(), Format::Kenlm);
    assert_refused(model.save(folder.path("m.klm.gz")), &["cannot be compressed"]);
}

#[test]
fn what_kenlm_could_not_load_is_refused_and_what_it_loses_is_told() {
    let folder = Folder::new();
    let text = case("corpus/clean.txt");
    let path = folder.path("m.klm");
    assert_refused(train(&text, 1).save(&path), &["order 1", "at least order 2"]);
    assert_refused(train(&text, 7).save(&path), &["order 7", "up to 6", "KENLM_MAX_ORDER"]);
    assert_refused(Method::Mle.model::<str, f32>(&count(&text, 2)).save(&path), &["MLE"]);
    assert!(folder.names().is_empty());

    let letters: Model = Method::KneserNey.model(&count_with(Tokenizer::characters(), &text, 3));
    let notices = Destination::new(&path).write_model(&letters).unwrap();
    assert_mentions(&notices.join("\n"), &["tokenizer (characters)", "%20"]);
    assert_all_near(
        &totals(&Model::load(&path).unwrap(), "a %20 b"),
        &totals(&letters, "a b"),
        1e-4,
    );
}

#[test]
fn a_character_model_has_its_spaces_again_once_its_tokenizer_is_named() {
    let text = "50% of\tthe tide\nthe tide is out";
    let model: Model = Method::KneserNey.model(&count_with(Tokenizer::characters(), text, 3));
    for format in FORMATS {
        let binary = Model::<str>::from_bytes(in_format(&model, format)).unwrap();
        assert!(binary.vocabulary().get("%20").is_some());
        let binary = binary.with_tokenizer(Tokenizer::characters());
        assert_all_near(&totals(&binary, text), &totals(&model, text), 1e-4);
        assert_same_entries(&binary, &model);
    }
    let words = train("a %20 b%25", 2).with_tokenizer(Tokenizer::whitespace().lowercase(true));
    assert!(words.vocabulary().tokens().eq(["a", "%20", "b%25"]));
}

#[test]
fn a_truncated_binary_is_refused() {
    for name in ["probing.klm", "trie.klm", "quantised-compressed-wordless.klm"] {
        let whole = bytes(name);
        for len in (28..whole.len()).step_by(7).chain([whole.len() - 1]) {
            assert_refused(AnyModel::<str>::from_bytes(whole[..len].to_vec()), &["truncated"]);
        }
    }
}

#[test]
fn bytes_after_a_binary_are_ignored() {
    for name in ["probing.klm", "quantised-compressed-wordless.klm"] {
        let model: Model =
            Model::from_bytes([bytes(name), b"EIRT\0\xff\0".to_vec()].concat()).unwrap();
        assert_eq!(probe(&model), probe(&open(name)));
    }
}

#[test]
fn a_damaged_binary_gives_no_panic_and_no_large_allocation() {
    let mut dice = Dice::new(1);
    let mut opened = 0;
    for (name, _) in binaries() {
        for round in 0..60 {
            let mut file = bytes(&name);
            let reach = if round % 3 == 0 { 60 } else { file.len() - 88 };
            let at = 88 + dice.below(reach);
            let fill = [0, 0xff, dice.below(256) as u8][dice.below(3)];
            file[at..].iter_mut().take([1, 8, 3000][dice.below(3)]).for_each(|byte| *byte = fill);
            let heap = allocation_counter::measure(|| {
                opened += Model::from_bytes(file).inspect(exercise).iter().count();
            });
            assert!(heap.bytes_max < 64 << 20, "{name}: {heap:?}");
        }
    }
    assert!(opened > 200, "{opened}");
}
