//! Top-k and completion equal brute force.

use tallygram::*;

use crate::common::{SAMPLE, sample_parts};
use crate::support::{LAYOUTS, Method, count, encode, head, ranking, train};

/// States after seen and unseen contexts. Rows such as that of `the` have hundreds of entries.
fn states<F: Float>(model: &Model<str, F>) -> Vec<State> {
    let ids = encode(model.vocabulary(), &head(SAMPLE, 5));
    (0..ids.len()).map(|end| model.state_after(&ids[..end])).collect()
}

fn check_top_k<F: Float>() {
    let counts = count(&sample_parts().0, 3);
    assert!(counts.successors(&[counts.vocabulary().id("the")]).count() > 200);
    for (method, layout) in Method::ALL.into_iter().flat_map(|m| LAYOUTS.map(|l| (m, l))) {
        let model: Model<str, F> = method.estimate(&counts).pack(layout).unwrap();
        for state in states(&model) {
            let all = ranking(&model, &state);
            let best = |k, wanted: fn(Id) -> bool| {
                Some(Vec::from_iter(all.as_ref()?.iter().copied().filter(|p| wanted(p.id)).take(k)))
            };
            for k in [0, 1, 10, 30, 400, usize::MAX] {
                assert!(model.top_k(&state, k) == best(k, |_| true), "{method:?} {layout:?} {k}");
            }
            assert_eq!(model.top_k_where(&state, 9, &|id| id % 7 == 3), best(9, |id| id % 7 == 3));
            let tied = all.as_ref().map(|all| {
                let tied = all.iter().filter(|prediction| prediction.ln_prob == all[0].ln_prob);
                Vec::from_iter(tied.map(|prediction| prediction.id))
            });
            assert_eq!(model.most_likely(&state), tied);
        }
    }
}

#[test]
fn top_k_equals_brute_force_in_single_precision() {
    check_top_k::<f32>();
}

#[test]
fn top_k_equals_brute_force_in_double_precision() {
    check_top_k::<f64>();
}

#[test]
fn completion_equals_brute_force() {
    let counts = count(&sample_parts().0, 3);
    for method in [Method::KneserNey, Method::Katz, Method::Mle] {
        let model: Model = method.model(&counts);
        for state in states(&model) {
            let all = ranking(&model, &state);
            for (typed, k) in [("", 5), ("s", 2), ("s", 200), ("tra", 5), ("<", 3), ("zzz", 1)] {
                let fits = |id| model.vocabulary().token(id).is_some_and(|t| t.starts_with(typed));
                let best = all.as_ref().map(|all| all.iter().filter(|p| fits(p.id)).take(k));
                assert_eq!(
                    model.complete(&state, typed, k),
                    best.map(|best| best.copied().collect())
                );
            }
        }
    }
}

#[test]
fn the_last_word_of_a_text_is_partly_typed_unless_a_space_follows() {
    let model = train(SAMPLE, 3);
    let state = model.after(["the", "first"]);
    assert_eq!(model.complete_text("the first tr", 3).unwrap(), model.complete(&state, "tr", 3));
    assert_eq!(model.complete_text("the first ", 3).unwrap(), model.complete(&state, "", 3));
    assert_eq!(model.complete(&state, "tr", 1).unwrap()[0].id, model.vocabulary().id("train"));
}
