//! Native model files.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near, sample_parts};
use crate::support::*;

fn check_every_kind<F: Float>() {
    let folder = Folder::new();
    let (text, test) = sample_parts();
    // The content, not the name, says what a file is.
    let path = folder.path("model.txt");
    for counts in [1, 3, 10].map(|order| count(&head(&text, 200), order)) {
        let ids = encode(counts.vocabulary(), &test);
        for (method, layout) in Method::ALL.into_iter().flat_map(|m| LAYOUTS.map(|l| (m, l))) {
            let estimate: Estimate<str, F> = method.estimate(&counts);
            let fresh = estimate.pack(layout).unwrap();
            estimate.write_native(&path, layout).unwrap();
            assert!(folder.read("model.txt") == written(|output| fresh.save(output)));
            for opened in
                [Model::<str, F>::open(&path), Model::open_lazy(&path)].map(Result::unwrap)
            {
                assert_eq!((opened.method(), opened.notices()), (fresh.method(), fresh.notices()));
                assert_eq!((opened.ngrams(), opened.layout()), (fresh.ngrams(), layout));
                assert!(scores(&opened, &ids) == scores(&fresh, &ids));
                assert_eq!(opened.top_k(&opened.start(), 30), fresh.top_k(&fresh.start(), 30));
                let [a, b] =
                    [&opened, &fresh].map(|model| Sampler::new(model, 1).text("").unwrap());
                assert_eq!(a, b);
                assert!(method == Method::Mle || arpa_text(&opened) == arpa_text(&fresh));
            }
        }
    }
}

#[test]
fn a_mapped_single_precision_model_answers_as_the_fresh_one() {
    check_every_kind::<f32>();
}

#[test]
fn a_mapped_double_precision_model_answers_as_the_fresh_one() {
    check_every_kind::<f64>();
}

#[test]
fn a_packed_model_exports_the_arpa_of_its_estimate() {
    let estimate: Estimate = Method::KneserNey.estimate(&count(SAMPLE, 4));
    let direct = written(|output| estimate.write_arpa(output));
    assert!(arpa_text(&estimate.into_model().unwrap()).into_bytes() == direct);
}

#[test]
fn a_file_opens_in_the_other_precision() {
    let folder = Folder::new();
    let counts = count(SAMPLE, 3);
    let model: Model<str, f64> = Method::Mle.model(&counts);
    model.save(folder.path("double.tg")).unwrap();
    let info = FileInfo::read(folder.path("double.tg")).unwrap().unwrap();
    assert_eq!((info.version, info.precision, &*info.token_type), (1, 64, "str"));
    let single = Model::<str, f32>::open(folder.path("double.tg")).unwrap();
    assert_all_near(&totals(&single, SAMPLE), &totals(&model, SAMPLE), 1e-4);
    assert_eq!(single.prob(["walrus", "walrus"], "the"), None);
}

#[test]
fn a_file_opens_as_its_own_token_type_or_as_text() {
    let folder = Folder::new();
    let path = folder.path("letters.tg");
    let counts = count_documents(SparseCounter::new(2).unwrap(), &[vec!['a', ' ', 'b']]);
    let model: Model<char> = Method::WittenBell.model(&counts);
    model.save(&path).unwrap();
    assert_refused(Model::<u8>::open(&path), &["letters.tg", "char, not u8"]);
    let as_text = Scorer::new().totals(&Model::<str>::open(&path).unwrap(), &["b a"]).unwrap();
    assert_eq!(as_text, [model.ln_prob("b a".chars())]);
}

#[test]
fn a_later_version_is_refused_with_a_remedy() {
    let folder = Folder::new();
    let mut bytes = written(|output| train("a b", 2).save(output));
    bytes[12] = 3;
    assert_refused(Model::<str>::open(folder.write("m.tg", bytes)), &["version is 3", "upgrade"]);
}

#[test]
#[cfg(unix)]
fn replacing_a_file_does_not_disturb_a_model_that_maps_it() {
    let folder = Folder::new();
    train(SAMPLE, 3).save(folder.path("m.tg")).unwrap();
    let mapped: Model = Model::open_lazy(folder.path("m.tg")).unwrap();
    train("a b", 2).save(folder.path("m.tg")).unwrap();
    assert!(totals(&mapped, SAMPLE) == totals(&train(SAMPLE, 3), SAMPLE));
    assert_eq!(folder.names(), ["m.tg"]);
}

#[test]
fn a_model_opened_as_text_is_saved_with_its_own_token_type() {
    let folder = Folder::new();
    let documents = Vec::from_iter(SAMPLE.lines().take(50).map(|line| Vec::from(line.as_bytes())));
    let counts = count_documents(SparseCounter::<u8>::new(3).unwrap(), &documents);
    counts.save(folder.path("shard")).unwrap();
    Method::KneserNey.model::<u8, f32>(&counts).save(folder.path("bytes")).unwrap();
    let token_type = |estimate: Estimate| {
        estimate.save(folder.path("again")).unwrap();
        FileInfo::read(folder.path("again")).unwrap().unwrap().token_type
    };

    let text: Model = Model::open(folder.path("bytes")).unwrap();
    assert_eq!(token_type(text.to_estimate().unwrap()), "u8");
    assert_eq!(token_type(text.prune(Prune::Keep(200)).unwrap()), "u8");
    assert_eq!(token_type(Model::mix(&[&text, &text], &[0.5, 0.5]).unwrap()), "u8");
    let mut counter = SparseCounter::<str>::new(3).unwrap().tokenizer(Tokenizer::bytes());
    counter.read(folder.path("shard")).unwrap();
    let cut = counter.finish().unwrap().cut_vocabulary(2, None).unwrap();
    assert_eq!(token_type(Method::Katz.estimate(&cut)), "u8");

    let other = Method::Katz.model(&count_with(Tokenizer::bytes(), "Ω", 2));
    assert_eq!(token_type(Model::mix(&[&text, &other], &[0.5, 0.5]).unwrap()), "str");
}

#[test]
fn damage_in_a_lazy_model_is_not_passed_on() {
    let folder = Folder::new();
    let mut bytes = written(|output| train(SAMPLE, 3).save(output));
    bytes[1002] ^= 1;
    let lazy: Model = Model::open_lazy(folder.write("bad.tg", bytes)).unwrap();
    let causes = ["bad.tg", "checksum"];
    assert_refused(lazy.save(folder.path("new.tg")), &causes);
    assert_refused(lazy.save(folder.path("new.arpa")), &causes);
    assert_refused(lazy.prune(Prune::Keep(3000)), &causes);
    assert_refused(Model::mix(&[&lazy, &lazy], &[0.5, 0.5]), &causes);
    assert_refused(Model::<str, f64>::open_lazy(folder.path("bad.tg")), &causes);
    assert_eq!(folder.names(), ["bad.tg"]);
}

#[test]
#[cfg(unix)]
fn a_file_overwritten_in_place_gives_the_old_scores_or_an_error_that_names_it() {
    let folder = Folder::new();
    let large = |seed| written(|out| train(&crate::common::babble(seed, 9000, 900), 4).save(out));
    let old = large(1);
    let larger = [large(2), vec![0; 1 << 16]].concat();
    for new in [Vec::new(), old[..old.len() / 2].to_vec(), larger] {
        let model: Model = Model::open(folder.write("live.tg", &old)).unwrap();
        folder.write("live.tg", new);
        let causes = ["live.tg", "overwritten"];
        assert_eq!(model.ln_prob(["w1", "w2"]), None);
        assert_eq!(model.prob(["w1"], "w2"), None);
        assert_refused(Scorer::new().totals(&model, &["w1 w2"]), &causes);
        assert_refused(Metrics::of_text(&model, Input::from_text("w1 w2")), &causes);
        assert_refused(Sampler::new(&model, 1).text(""), &causes);
        assert_refused(model.save(folder.path("copy.tg")), &causes);
    }

    let small = train(SAMPLE, 3);
    let model: Model =
        Model::open(folder.write("live.tg", written(|out| small.save(out)))).unwrap();
    folder.write("live.tg", "");
    assert!(totals(&model, SAMPLE) == totals(&small, SAMPLE));
}

#[test]
fn a_large_vocabulary_opens_lazily_from_its_index_and_damage_to_it_is_told() {
    let text = String::from_iter((0..70_000).map(|n| format!("a{n} é{n}\n")));
    let model = train(&text, 2);
    let folder = Folder::new();
    model.save(folder.path("m.tg")).unwrap();
    let mut lazy = None;
    let heap =
        allocation_counter::measure(|| lazy = Model::<str>::open_lazy(folder.path("m.tg")).ok());
    assert!(heap.bytes_max < 100_000, "{heap:?}");
    let lazy = lazy.unwrap();
    let test = text.clone() + "b1 a70000 <unk>";
    assert_eq!(totals(&lazy, &test), totals(&model, &test));
    assert_eq!(lazy.predict("a5", 3, false).unwrap(), model.predict("a5", 3, false).unwrap());
    assert!(written(|output| lazy.save(output)) == folder.read("m.tg"));

    let mut bytes = folder.read("m.tg");
    let word = bytes.windows(7).position(|bytes| bytes == b"\xffa1234\xff").unwrap();
    bytes[word + 1] = b'b';
    let damaged = Model::<str>::open_lazy(folder.write("bad.tg", bytes)).unwrap();
    assert_refused(damaged.predict("a5", 3, false), &["damaged"]);
}
