//! Pruning by counts and by relative entropy.

use tallygram::*;

use crate::common::{SAMPLE, babble, sample_parts};
use crate::support::*;

fn pruned(model: &Model, target: Prune) -> Model {
    model.prune(target).unwrap().into_model().unwrap()
}

fn size(model: &Model) -> usize {
    model.ngrams().iter().sum()
}

fn backing_off() -> impl Iterator<Item = Method> {
    Method::ALL.into_iter().filter(|method| method.backs_off())
}

#[test]
fn count_pruning_keeps_the_ngrams_above_each_threshold_and_sums_to_one() {
    let counts = count(&head(SAMPLE, 150), 4);
    let lines = listing(&counts);
    let above = |n: usize, threshold: u64| {
        let entries = lines.iter().map(|line| line.split_once('\t').unwrap());
        let entries = entries.filter(|(ngram, _)| ngram.split(' ').count() == n);
        entries.filter(|(_, count)| count.parse::<u64>().unwrap() > threshold).count()
    };
    for thresholds in [[0, 0, 1], [0, 1, 2], [1, 1, 1], [0, 900, 900]] {
        for method in backing_off() {
            let estimate = counts.estimator().prune(thresholds).run(&*method.smoother()).unwrap();
            let model: Model = estimate.into_model().unwrap();
            // UNK was never counted, and always stays.
            let expected =
                [1, 2, 3, 4].map(|n| above(n, thresholds[n.min(3) - 1]) + usize::from(n == 1));
            assert_eq!(model.ngrams(), expected);
            assert_lawful(&model, &head(SAMPLE, 3));
        }
    }
}

#[test]
fn bad_count_thresholds_are_refused() {
    let counts = count("a b", 2);
    assert_refused(counts.estimator().prune([1, 0]).run::<f32>(&WittenBell), &["never decrease"]);
    assert_refused(counts.estimator().prune([0, 0, 1]).run::<f32>(&WittenBell), &["at most 2"]);
    assert_refused(counts.estimator().prune([0, 1]).run::<f32>(&Mle), &["backs off"]);
}

#[test]
fn entropy_pruning_keeps_the_number_asked_for_and_sums_to_one() {
    let counts = count(&head(SAMPLE, 150), 4);
    for method in &Method::ALL[1..] {
        let model: Model = method.model(&counts);
        for keep in [model.ngrams()[0], 900, size(&model) - 1] {
            let small = pruned(&model, Prune::Keep(keep));
            assert_eq!((size(&small), small.ngrams()[0]), (keep, model.ngrams()[0]), "{method:?}");
            assert_lawful(&small, &head(SAMPLE, 3));
        }
    }
}

#[test]
fn a_higher_threshold_gives_a_smaller_and_worse_model() {
    let (text, test) = sample_parts();
    let model = train(&text, 3);
    let models =
        [0.0, 1e-4, 1e-3, 1.0].map(|threshold| pruned(&model, Prune::Threshold(threshold)));
    assert!(models.is_sorted_by(|a, b| size(a) > size(b)));
    assert!(models.is_sorted_by(|a, b| perplexity(a, &test) < perplexity(b, &test)));
}

#[test]
fn asking_to_keep_everything_changes_nothing() {
    let model = train(&head(SAMPLE, 50), 3);
    assert!(arpa_text(&pruned(&model, Prune::Keep(usize::MAX))) == arpa_text(&model));
}

#[test]
fn a_model_from_another_tool_or_of_a_high_order_can_be_pruned() {
    let foreign = Model::open(Input::from_text(case("arpa/missing-suffix.arpa"))).unwrap();
    for model in [foreign, train(&case("corpus/clean.txt"), 10)] {
        let small = pruned(&model, Prune::Keep(250));
        assert_eq!(size(&small), 250);
        assert_lawful(&small, &case("arpa/probe.txt"));
    }
}

#[test]
fn an_impossible_pruning_is_refused() {
    let model = train("a b c", 2);
    assert_refused(model.prune(Prune::Keep(2)), &["6 unigrams"]);
    assert_refused(model.prune(Prune::Threshold(-1.0)), &["threshold"]);
    assert_refused(model.prune(Prune::Threshold(f64::NAN)), &["threshold"]);
    let mle: Model = Method::Mle.model(&count("a b c", 2));
    assert_refused(mle.prune(Prune::Keep(7)), &["MLE"]);
}

#[test]
fn pruning_with_the_counts_beats_count_thresholds_of_the_same_size() {
    let (text, test) = sample_parts();
    let counts = count(&text, 4);
    for order in [3, 4] {
        for thresholds in [[0, 0, 1], [0, 1, 1], [0, 3, 3]] {
            let cut = counts.estimator().order(order).prune(thresholds);
            let cut: Estimate = cut.run(&KneserNey::new()).unwrap();
            let size = Prune::Keep(cut.ngrams().iter().sum());
            let kept: Estimate =
                counts.estimator().order(order).run_pruned(&KneserNey::new(), size).unwrap();
            assert_eq!(kept.order(), order);
            let [cut, kept] =
                [cut, kept].map(|estimate| perplexity(&estimate.into_model().unwrap(), &test));
            assert!(kept < cut, "{kept} against {cut} at order {order} and {thresholds:?}");
        }
    }
}

#[test]
fn pruning_with_the_counts_is_normalised_for_every_smoother_and_kind_of_counts() {
    let text = babble(1, 100, 8);
    let counts = count(&text, 4);
    for counts in [counts.without_markers().unwrap(), counts] {
        for method in Method::ALL.into_iter().filter(|&method| method != Method::Mle) {
            let thresholds = if method.backs_off() { vec![0, 0, 1] } else { vec![] };
            for estimator in [counts.estimator(), counts.estimator().order(3).prune(thresholds)] {
                let small: Estimate<str, f64> =
                    estimator.run_pruned(&method.smoother(), Prune::Keep(70)).unwrap();
                assert_eq!(small.ngrams().iter().sum::<usize>(), 70);
                assert_lawful(&small.into_model().unwrap(), &head(&text, 4));
            }
        }
    }
}

#[test]
fn a_row_that_lists_every_word_does_not_give_its_discounts_to_unk() {
    let counts = count(&babble(1, 300, 4), 3);
    let whole = counts.model(&KneserNey::new()).unwrap();
    let small: Estimate =
        counts.estimator().run_pruned(&KneserNey::new(), Prune::Keep(50)).unwrap();
    let unknown = |model: &Model| model.prob(["w0"], "zork").unwrap();
    assert!(unknown(&small.into_model().unwrap()) < 2.0 * unknown(&whole));
}
