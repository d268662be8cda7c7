//! The `laws` module rejects what is broken.

use tallygram::ndarray::Array1;
use tallygram::smooth::{Order, Ranking, Rule};
use tallygram::*;

use crate::support::{assert_refused, count, encode, train};

const TEXT: &str = "a b a c\nb b a\nc a";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    LeaksMass,
    UndefinedForOneToken,
    WrongBatch,
    WrongTopK,
    WrongDistribution,
}

struct Faulty(Model, Fault);

impl LanguageModel for Faulty {
    type State = State;

    fn vocabulary(&self) -> &Vocabulary {
        self.0.vocabulary()
    }

    fn start(&self) -> State {
        self.0.start()
    }

    fn no_context(&self) -> State {
        self.0.no_context()
    }

    fn step(&self, state: &State, id: Id) -> (Score, State) {
        let (score, next) = self.0.step(state, id);
        match self.1 {
            Fault::LeaksMass => (Score::new(score.ln_prob().unwrap() - 0.001, 1), next),
            Fault::UndefinedForOneToken if id == EOS => (Score::undefined(), next),
            _ => (score, next),
        }
    }

    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score>) {
        scores.clear();
        for (at, &id) in ids.iter().enumerate() {
            let context = if self.1 == Fault::WrongBatch { &[] } else { &ids[..at] };
            scores.push(self.step(&self.state_after(context), id).0);
        }
    }

    fn top_k(&self, state: &State, k: usize) -> Option<Vec<Prediction>> {
        self.0.top_k_where(state, k, &|id| self.1 != Fault::WrongTopK || id != EOS)
    }

    fn distribution(&self, state: &State) -> Option<Array1<f32>> {
        self.0.distribution(&if self.1 == Fault::WrongDistribution { self.start() } else { *state })
    }
}

fn check(fault: Fault) -> Result<()> {
    let model = Faulty(train(TEXT, 3), fault);
    laws::check_model(&model, &encode(model.vocabulary(), TEXT))
}

#[test]
fn each_fault_of_a_model_breaks_its_own_law() {
    check(Fault::None).unwrap();
    assert_refused(check(Fault::LeaksMass), &["sums to one"]);
    assert_refused(check(Fault::UndefinedForOneToken), &["sums to one"]);
    assert_refused(check(Fault::WrongBatch), &["batch equals steps"]);
    assert_refused(check(Fault::WrongTopK), &["top k equals steps"]);
    assert_refused(check(Fault::WrongDistribution), &["distribution equals steps"]);
}

#[test]
fn different_models_do_not_agree() {
    let other: Model = count(TEXT, 3).estimate(&WittenBell).unwrap();
    assert_refused(laws::models_agree(&train(TEXT, 3), &other, &[BOS]), &["models agree"]);
}

/// Gives the successor with the lowest id this weight.
struct Favourite(f32);

impl Smoother for Favourite {
    fn name(&self) -> String {
        "favourite".into()
    }

    fn rule(&self, _: &Order<'_, str>) -> Result<Rule<'_, f32>> {
        Ok(Rule::interpolated(|_, kept: &mut [f32]| {
            kept[0] = self.0;
            1.0
        }))
    }

    fn ranking(&self) -> Ranking {
        Ranking::None
    }
}

#[test]
fn a_smoother_that_depends_on_ids_breaks_the_law_of_document_order() {
    let documents = Vec::from_iter(TEXT.lines().map(|line| Vec::from_iter(line.split(' '))));
    assert_refused(laws::check_smoother(&Favourite(9.0), &documents, 2), &["document order"]);
}

#[test]
fn weights_that_are_negative_or_not_finite_are_refused() {
    for weight in [-1.0, f32::NAN, f32::INFINITY] {
        assert_refused(count(TEXT, 2).estimate(&Favourite(weight)), &["smoother", "weights"]);
    }
}
