//! Native model files.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near, sample_parts};
use crate::support::*;

fn check_every_kind<F: Float>() {
    let (folder, (text, test)) = (Folder::new(), sample_parts());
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
    let (folder, counts) = (Folder::new(), count(SAMPLE, 3));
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
    let (folder, mut bytes) = (Folder::new(), written(|output| train("a b", 2).save(output)));
    bytes[12] = 2;
    assert_refused(Model::<str>::open(folder.write("m.tg", bytes)), &["version is 2", "upgrade"]);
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
