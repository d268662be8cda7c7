use tallygram::{Id, LanguageModel, Model, Score, State, Token, Vocabulary};

/// An n-gram model that gives `weight` of its probability to the document's tokens so far.
pub struct Cache<T: Token + ?Sized> {
    pub base: Model<T, f64>,
    pub weight: f64,
}

impl<T: Token + ?Sized> LanguageModel<T, f64> for Cache<T> {
    type State = (State, Vec<Id>);

    fn vocabulary(&self) -> &Vocabulary<T> {
        self.base.vocabulary()
    }

    fn start(&self) -> Self::State {
        (self.base.start(), Vec::new())
    }

    fn step(&self, (state, history): &Self::State, id: Id) -> (Score<f64>, Self::State) {
        let (mut score, next) = self.base.step(state, id);
        if let Some(prob) = score.prob().filter(|_| !history.is_empty()) {
            let repeats = history.iter().filter(|&&seen| seen == id).count();
            let cached = repeats as f64 / history.len() as f64;
            let mixed = self.weight * cached + (1.0 - self.weight) * prob;
            score = Score::new(mixed.ln(), score.order());
        }
        let outcome = self.vocabulary().outcomes().contains(&id).then_some(id);
        (score, (next, history.iter().copied().chain(outcome).collect()))
    }
}
