//! Two tiny corpora whose every figure can be worked out on paper.

use tallygram::*;

use crate::common::{assert_all_near, assert_near};
use crate::support::{Method, assert_refused, count, count_documents, evaluate};

const A: Id = 2;
const B: Id = 3;
const C: Id = 4;

/// BOS, EOS, A, B and C, all five of them outcomes.
fn letters() -> Vocabulary<char> {
    Vocabulary::closed("ABC".chars()).unwrap().with_bos_as_outcome()
}

fn sparse() -> SparseCounter<char> {
    SparseCounter::with_vocabulary(2, letters()).unwrap()
}

fn dense() -> DenseCounter<char> {
    DenseCounter::new(2, letters()).unwrap()
}

/// `A A B` and `A B`, from each counter.
fn letter_counts() -> [Counts<char>; 2] {
    let documents = [vec!['A', 'A', 'B'], vec!['A', 'B']];
    [count_documents(sparse(), &documents), count_documents(dense(), &documents)]
}

/// BOS→A 2, A→A 1, A→B 2, B→EOS 2, and never EOS→BOS.
const TABLE: [[u64; 5]; 5] = [[0, 0, 2, 0, 0], [0; 5], [0, 0, 1, 2, 0], [0, 2, 0, 0, 0], [0; 5]];

/// Checks the row after `context` in both backends and both precisions.
#[track_caller]
fn assert_row<S>(smoother: &S, context: Id, expected: Option<[f64; 5]>)
where
    S: Smoother<char, f32> + Smoother<char, f64>,
{
    fn rows<F: Float>(model: &Model<char, F>, context: Id) -> [Option<Vec<f64>>; 3] {
        let dense = DenseModel::new(model).unwrap();
        let rows = [
            model.distribution(&model.state_after(&[context])),
            dense.distribution(&dense.state_after(&[context])),
            dense.row(&[context]).map(|row| row.to_owned()),
        ];
        rows.map(|row| Some(row?.iter().map(|prob| prob.as_f64()).collect()))
    }
    for counts in letter_counts() {
        let single = rows::<f32>(&counts.estimate(smoother).unwrap(), context);
        let double = rows::<f64>(&counts.estimate(smoother).unwrap(), context);
        for (rows, tolerance) in [(single, 1e-6), (double, 1e-12)] {
            for row in rows {
                assert_eq!(row.is_some(), expected.is_some(), "{row:?}");
                row.zip(expected).inspect(|(row, wanted)| assert_all_near(row, wanted, tolerance));
            }
        }
    }
}

#[test]
fn two_documents_give_seven_transitions_and_none_between_them() {
    for counts in letter_counts() {
        assert_eq!((counts.documents(), counts.transitions()), (2, 7));
        assert_eq!([BOS, EOS, A, B, C].map(|id| counts.row(&[id]).to_vec()), TABLE);
        assert_eq!((counts.count(&[A, B]), counts.count(&[EOS, BOS])), (2, 0));
        assert_eq!((counts.total(&[A]), counts.total(&[C])), (3, 0));
    }
}

#[test]
fn the_dense_counter_shows_its_table() {
    let mut counter = dense();
    counter.add("AAB".chars()).unwrap();
    counter.add_ids(&[A, B]).unwrap();
    assert_eq!(counter.table(), ndarray::arr2(&TABLE).into_dyn());
}

#[test]
fn mle_divides_a_row_by_its_total() {
    let expected = [0.0, 0.0, 1.0 / 3.0, 2.0 / 3.0, 0.0];
    assert_row(&Mle, A, Some(expected));
    for counts in letter_counts() {
        assert_eq!(counts.relative_frequencies::<f64>(&[A]).unwrap().to_vec(), expected);
    }
}

#[test]
fn an_unseen_row_is_undefined_under_mle_and_not_zeros() {
    assert_row(&Mle, C, None);
    let [counts, _] = letter_counts();
    assert_eq!(counts.relative_frequencies::<f32>(&[C]), None);
    let dense = DenseModel::<char, f32>::new(&Method::Mle.model(&counts)).unwrap();
    assert_eq!(dense.defined(), ndarray::arr1(&[true, false, true, true, false]).into_dyn());
    assert!((0..5).all(|id| dense.table()[[C as usize, id]].is_nan()));
    assert_eq!(dense.table()[[A as usize, C as usize]], 0.0);
}

#[test]
fn add_alpha_adds_to_all_five_cells() {
    // (c + 1) / (3 + 5), and (c + 1/2) / (3 + 5/2).
    let one = AddAlpha::new(1.0).unwrap();
    let half = AddAlpha::new(0.5).unwrap();
    assert_row(&one, A, Some([1.0, 1.0, 2.0, 3.0, 1.0].map(|n| n / 8.0)));
    assert_row(&half, A, Some([1.0, 1.0, 3.0, 5.0, 1.0].map(|n| n / 11.0)));
    assert_row(&one, C, Some([0.2; 5]));
    assert_row(&half, C, Some([0.2; 5]));
}

#[test]
fn the_most_likely_tokens_include_every_tie_in_id_order() {
    for counts in letter_counts() {
        let model: Model<char> = Method::AddAlpha.model(&counts);
        let dense = DenseModel::new(&model).unwrap();
        for (context, expected) in [(A, vec![B]), (C, vec![BOS, EOS, A, B, C])] {
            assert_eq!(model.most_likely(&model.state_after(&[context])).unwrap(), expected);
            assert_eq!(dense.most_likely(&dense.state_after(&[context])).unwrap(), expected);
        }
    }
}

#[test]
fn smoothing_and_evaluation_leave_the_counts_alone() {
    for counts in letter_counts() {
        for method in Method::ALL {
            Metrics::new().add(&method.model::<char, f32>(&counts), "CCA".chars());
        }
        assert_eq!([BOS, EOS, A, B, C].map(|id| counts.row(&[id]).to_vec()), TABLE);
    }
}

#[test]
fn an_empty_vocabulary_is_refused() {
    assert_refused(Vocabulary::<char>::closed("".chars()), &["vocabulary", "empty"]);
    assert_refused(Vocabulary::<char>::open("".chars()), &["vocabulary", "empty"]);
}

#[test]
fn alpha_must_be_finite_and_above_zero_even_times_the_vocabulary() {
    for alpha in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused(AddAlpha::new(alpha), &["alpha"]);
    }
    let [counts, _] = letter_counts();
    assert_refused(counts.estimate::<f64>(&AddAlpha::new(f64::MAX).unwrap()), &["alpha"]);
    assert_refused(counts.estimate::<f32>(&AddAlpha::new(1e38).unwrap()), &["alpha"]);
}

#[test]
fn a_dense_table_too_large_gives_its_size_and_points_to_the_sparse_model() {
    for order in [25, 64] {
        let expected = [&format!("5^{order}"), "bytes", "sparse"];
        assert_refused(DenseCounter::new(order, letters()), &expected);
        let counter = SparseCounter::with_vocabulary(order, letters()).unwrap();
        let model: Model<char> = Method::Mle.model(&count_documents(counter, &[vec!['A']]));
        assert_refused(DenseModel::new(&model), &expected);
    }
}

#[test]
fn a_document_with_a_bad_id_is_refused_and_changes_nothing() {
    fn check(mut counter: impl Counter<char>) {
        assert_refused(counter.add_ids(&[5]), &["id 5", "out of range"]);
        assert_refused(counter.add_ids(&[A, B, 5]), &["token 3"]);
        assert_refused(counter.add_ids(&[A, EOS]), &["marker"]);
        assert_refused(counter.add("AZ".chars()), &["closed vocabulary"]);
        counter.add_ids(&[C]).unwrap();
        assert_eq!(counter.finish().unwrap().row(&[]).to_vec(), [0, 1, 0, 0, 1]);
    }
    check(sparse());
    check(dense());
}

#[test]
fn a_count_that_overflows_is_refused() {
    let mut counter = SparseCounter::<str>::new(1).unwrap();
    let text = format!("a\t{}\na\t1\n</s>\t1\n", u64::MAX);
    let result = counter.read_text_counts(Input::from_text(text)).and_then(|()| counter.finish());
    assert_refused(result, &["overflows"]);
}

fn three_lines() -> Model<str, f32> {
    Method::Mle.model(&count("the cat sat\nthe cat ran\nthe dog sat", 2))
}

#[test]
fn three_lines_give_their_relative_frequencies() {
    fn check(model: &impl LanguageModel) {
        let the = model.vocabulary().id("the");
        assert_eq!(model.step(&model.start(), the).0.prob(), Some(1.0));
        for (context, word, expected) in [
            ("the", "cat", 2.0 / 3.0),
            ("the", "dog", 1.0 / 3.0),
            ("cat", "sat", 0.5),
            ("cat", "ran", 0.5),
            ("dog", "sat", 1.0),
        ] {
            assert_near(model.prob([context], word).unwrap().into(), expected, 1e-6);
        }
    }
    check(&three_lines());
    check(&DenseModel::new(&three_lines()).unwrap());
}

#[test]
fn an_unseen_bigram_makes_perplexity_infinite_unless_there_is_a_floor() {
    let model = three_lines();
    let line = ["the", "dog", "ran"];
    assert_eq!(model.ln_prob(line), Some(f64::NEG_INFINITY));
    assert_eq!(evaluate(&model, "the dog ran").perplexity(), Some(f64::INFINITY));

    // 1 · 1/3 · 1e-50 · 1 over four tokens, though 1e-50 is zero in this model's f32.
    let mut floored = Metrics::with_floor(1e-50).unwrap();
    floored.add(&model, line);
    assert_near(floored.perplexity().unwrap() / 3e50_f64.powf(0.25), 1.0, 1e-6);
    assert_eq!((floored.zero_probability(), floored.undefined()), (1, 0));
}

#[test]
fn perplexity_is_v_for_a_uniform_model_and_one_for_a_certain_one() {
    // a, b, c, EOS and UNK.
    let uniform: Model = count("a b c", 2).estimate(&Interpolated::new([0.0]).unwrap()).unwrap();
    assert_near(evaluate(&uniform, "c a x\nb").perplexity().unwrap(), 5.0, 1e-5);
    let certain: Model = Method::Mle.model(&count("a b c", 2));
    assert_eq!(evaluate(&certain, "a b c").perplexity(), Some(1.0));
}

#[test]
fn mean_line_perplexity_is_not_corpus_perplexity() {
    // (e + e³) / 2, and e to the (2·1 + 8·3) / 10.
    let mut metrics = Metrics::new();
    metrics.add_line([(Score::new(-1.0, 1), false); 2]);
    metrics.add_line([(Score::new(-3.0, 1), false); 8]);
    assert_near(metrics.mean_line_perplexity().unwrap(), 11.40, 0.005);
    assert_near(metrics.perplexity().unwrap(), 13.46, 0.005);
}

#[test]
fn add_one_leaves_the_counts_almost_nothing_in_a_large_vocabulary() {
    // 37,578 tokens, EOS and UNK. Token 0 is seen 10 times, always before token 1, which then has
    // (10 + 1) / 37,590 where an unseen token has 1 / 37,590.
    let vocabulary = Vocabulary::<u32>::open(0..37_578).unwrap();
    let counter = SparseCounter::with_vocabulary(2, vocabulary).unwrap();
    let counts = count_documents(counter, &vec![vec![0, 1]; 10]);
    let model: Model<u32, f64> = Method::AddAlpha.model(&counts);
    let kept = model.prob([0], 1).unwrap() - model.prob([0], 2).unwrap();
    assert_near(kept, 10.0 / 37_590.0, 1e-15);
}
