//! Each law of ranking catches a smoother that breaks it.

use downstream::SimpleGoodTuring;
use tallygram::smooth::{Order, Ranking, Row, Rule};
use tallygram::*;

fn documents() -> Vec<Vec<char>> {
    let texts = ["abacabad", "abab", "cbcbcb", "dadb", "cbbbab", "bdcb"];
    texts.iter().map(|text| text.chars().collect()).collect()
}

/// Each successor keeps what `keeps` makes of its count and its lower probability.
struct Claims {
    ranking: Ranking,
    keeps: fn(f64, f64) -> f64,
}

impl Smoother<char, f64> for Claims {
    fn name(&self) -> String {
        "claims".into()
    }

    fn rule(&self, _: &Order<'_, char>) -> Result<Rule<'_, f64>> {
        Ok(Rule::interpolated(|row: &Row<'_>, kept: &mut [f64]| {
            for (kept, &lower) in kept.iter_mut().zip(row.lower) {
                *kept = (self.keeps)(*kept, lower);
            }
            1.0
        }))
    }

    fn ranking(&self) -> Ranking {
        self.ranking
    }
}

fn is_caught(ranking: Ranking, keeps: fn(f64, f64) -> f64) -> bool {
    match laws::check_smoother(&Claims { ranking, keeps }, &documents(), 3) {
        Ok(()) => false,
        Err(Error::Law { law: "seen successors keep their ranking", .. }) => true,
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn favouring_rare_successors_is_caught_unless_nothing_is_promised() {
    assert!(is_caught(Ranking::ByCountAndLowerOrder { from: 1 }, |count, _| 1.0 / count));
    assert!(!is_caught(Ranking::None, |count, _| 1.0 / count));
}

#[test]
fn letting_the_lower_order_break_ties_is_not_ranking_by_count() {
    assert!(is_caught(Ranking::ByCount { from: 0 }, |count, _| count));
    assert!(!is_caught(Ranking::ByCountAndLowerOrder { from: 0 }, |count, _| count));
}

#[test]
fn a_discount_that_overtakes_is_caught_only_where_the_promise_reaches() {
    let overtakes = |count, _| if count == 2.0 { 0.1 } else { count };
    assert!(is_caught(Ranking::ByCountAndLowerOrder { from: 1 }, overtakes));
    assert!(!is_caught(Ranking::ByCountAndLowerOrder { from: 2 }, overtakes));
}

#[test]
fn equal_counts_must_follow_the_lower_order() {
    let weakest = Ranking::ByCountAndLowerOrder { from: u64::MAX };
    assert!(is_caught(weakest, |count, lower| count / lower));
    assert!(!is_caught(weakest, |count, lower| count * lower));
}

#[test]
fn a_model_that_reorders_unseen_successors_is_caught() -> Result<()> {
    // A rule cannot do that, so the model is checked against counts that it was not made from.
    let count = |text| {
        let mut counter = SparseCounter::with_vocabulary(2, Vocabulary::closed(["a", "b", "c"])?)?;
        counter.add_text(text)?;
        counter.finish()
    };
    let model: Model = count("a c\nb b b b")?.estimate(&WittenBell)?;
    let result = laws::unseen_keep_ranking(&model, &count("a a")?, &[model.vocabulary().id("a")]);
    assert!(matches!(result, Err(Error::Law { law: "unseen successors keep their ranking", .. })));
    Ok(())
}

#[test]
fn a_smoother_made_for_one_order_is_checked_at_that_order() -> Result<()> {
    let fitted = Interpolated::new([0.9, 0.6, 0.3])?;
    laws::check_both_precisions(&fitted, &documents(), 3)?;
    let result = laws::check_both_precisions(&fitted, &documents(), 4);
    assert!(matches!(result, Err(Error::Parameter { name: "weights", .. })));
    Ok(())
}

#[test]
fn simple_good_turing_obeys_the_laws() -> Result<()> {
    laws::check_both_precisions(&SimpleGoodTuring, &documents(), 3)
}
