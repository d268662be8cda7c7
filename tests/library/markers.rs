//! Documents without markers, running text, and closed vocabularies.

use tallygram::tasks::Counting;
use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near, assert_near, babble};
use crate::support::{
    Method, arpa_text, assert_lawful, assert_refused, count, count_input, evaluate, from_bytes,
    head, listing, totals, train, written,
};

fn bare(text: &str, order: usize) -> Counts {
    count(text, order).without_markers().unwrap()
}

#[test]
fn without_markers_the_first_tokens_have_shorter_contexts_and_the_end_is_free() {
    let counts = bare("a b a b\nb a", 3);
    assert_eq!(listing(&counts), ["a\t3", "a b\t2", "a b a\t1", "b\t3", "b a\t2", "b a b\t1"]);
    let prob =
        |method: Method| method.model::<str, f64>(&counts).ln_prob(["a", "b", "a"]).unwrap().exp();
    assert_near(prob(Method::Mle), 3.0 / 6.0 * (2.0 / 2.0) * (1.0 / 1.0), 1e-12);
    // The outcomes are a, b and UNK.
    assert_near(prob(Method::AddAlpha), 4.0 / 9.0 * (3.0 / 5.0) * (2.0 / 4.0), 1e-12);
    let a = (3.0 + 2.0 / 3.0) / 8.0;
    let b_after_a = (2.0 + a) / 3.0;
    assert_near(prob(Method::WittenBell), a * b_after_a * (1.0 + b_after_a) / 2.0, 1e-12);
}

#[test]
fn every_way_of_scoring_leaves_out_the_markers_of_such_a_model() {
    let model: Model = Method::KneserNey.model(&bare(SAMPLE, 3));
    let expected = model.ln_prob("the train is late".split(' ')).unwrap();
    let metrics = evaluate(&model, "the train is late");
    assert_eq!((metrics.tokens(), metrics.total_nll()), (4, Some(-expected)));
    assert_near(metrics.perplexity_per_word().unwrap(), metrics.perplexity().unwrap(), 1e-9);

    let mut scorer = Scorer::new();
    assert_eq!(scorer.totals(&model, &["the train is late"]).unwrap(), [Some(expected)]);
    assert_eq!(
        scorer.markers(false, false).total(&model, "the train is late").unwrap(),
        Some(expected)
    );
    let long = "the train is late </s> ".repeat(10_000);
    assert_near(scorer.total(&model, &long).unwrap().unwrap(), 10_000.0 * expected, 1e-3);
    assert_eq!(Sampler::new(&model, 0).max_len(30).document().unwrap().len(), 30);
}

#[test]
fn such_a_model_is_saved_pruned_and_mixed() {
    let text = babble(1, 200, 8);
    let model: Model<str, f64> = Method::KneserNey.model(&bare(&text, 3));
    let probe = head(&text, 4);
    for bytes in [written(|output| model.save(output)), arpa_text(&model).into_bytes()] {
        let opened = Model::<str, f64>::from_bytes(bytes).unwrap();
        assert_all_near(&totals(&opened, &probe), &totals(&model, &probe), 1e-9);
        assert_lawful(&opened, &probe);
    }
    let small = model.prune(Prune::Keep(100)).unwrap().into_model().unwrap();
    assert_lawful(&small, &probe);
    assert!(evaluate(&small, &text).nll().unwrap() < 1.1 * evaluate(&model, &text).nll().unwrap());
    let marked = Method::KneserNey.model(&count(&text, 3));
    for other in [&small, &marked] {
        assert_lawful(
            &Model::mix(&[&model, other], &[0.5, 0.5]).unwrap().into_model().unwrap(),
            &probe,
        );
    }
}

#[test]
fn any_model_scores_fragments() {
    let model = train(SAMPLE, 4);
    let text = head(SAMPLE, 20) + "rain";
    let lines = Vec::from_iter(text.lines());
    let expected = Scorer::new().markers(false, false).totals(&model, &lines).unwrap();
    let fragments = WithoutMarkers(&model);
    assert_eq!(Scorer::new().totals(&fragments, &lines).unwrap(), expected);
    let sum: f64 = expected.into_iter().flatten().sum();
    assert_near(evaluate(&fragments, &text).total_nll().unwrap(), -sum, 1e-9);
    assert_lawful(&fragments, &head(&text, 2));
}

#[test]
fn a_running_text_is_its_lines_joined_by_spaces() {
    let text = babble(2, 20_000, 30);
    let one_line = Vec::from_iter(text.lines().map(str::trim)).join(" ");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n  "));
    let running = || from_bytes(&*saved).running_text();
    assert!(listing(&count_input(running(), 3).unwrap()) == listing(&count(&one_line, 3)));
    let model = train(&text, 3);
    assert_eq!(Metrics::of_text(&model, running()).unwrap(), evaluate(&model, &one_line));

    let records = from_bytes("{\"t\": \"a\\nb\"}\n{\"t\": \"c\"}").field("t").running_text();
    assert_eq!(listing(&count_input(records, 2).unwrap()), listing(&count("a b\nc", 2)));
    assert_refused(count_input(from_bytes(*b"a\nb\n\xff").running_text(), 2), &["line 3"]);
}

#[test]
fn a_closed_vocabulary_has_no_unk_and_passes_through_a_shard() {
    let folder = Folder::new();
    let closed = || Counting { closed: true, ..Counting::default() };
    let open = folder.write("open", written(|output| count("a b", 3).save(output)));
    let counts = closed().run(open).unwrap();
    assert_eq!((counts.vocabulary().len(), listing(&counts)), (4, listing(&count("a b", 3))));

    let shard = folder.write("closed", written(|output| counts.save(output)));
    assert!(!Counting::default().run(shard).unwrap().vocabulary().is_open());
    assert_refused(closed().run(Input::from_text("a <unk>")), &["'<unk>'", "closed vocabulary"]);
    let listed = Counting { word_list: Some(Input::from_text("a").into()), ..closed() };
    assert_refused(listed.run(Input::from_text("a\nb")), &["line 2", "'b'", "closed vocabulary"]);
}
