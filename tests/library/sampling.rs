//! The sampler draws from the distribution that its settings describe.

use std::collections::BTreeMap;

use tallygram::*;

use crate::common::SAMPLE;
use crate::support::{Method, assert_refused, count, head, ranking, train};

const DRAWS: usize = 8000;

#[derive(Clone, Copy, Debug, Default)]
struct Settings {
    exclude_unk: bool,
    temperature: Option<f64>,
    top_k: Option<usize>,
    top_p: Option<f64>,
}

impl Settings {
    /// The probability of each outcome that may be drawn.
    fn distribution<M: LanguageModel>(&self, model: &M, state: &M::State) -> BTreeMap<Id, f64> {
        let mut best = ranking(model, state).unwrap();
        best.retain(|prediction| !(self.exclude_unk && prediction.id == model.vocabulary().unk()));
        best.truncate(self.top_k.unwrap_or(usize::MAX));
        let weight = |prediction: &Prediction| {
            (f64::from(prediction.ln_prob - best[0].ln_prob) / self.temperature.unwrap_or(1.0))
                .exp()
        };
        let wanted = self.top_p.unwrap_or(2.0) * best.iter().map(weight).sum::<f64>();
        let mut kept = Vec::new();
        let mut total = 0.0;
        for prediction in &best {
            if total < wanted {
                kept.push((prediction.id, weight(prediction)));
                total += weight(prediction);
            }
        }
        kept.into_iter().map(|(id, weight)| (id, weight / total)).collect()
    }

    fn sampler<'m, M: LanguageModel>(&self, model: &'m M) -> Sampler<'m, str, f32, M> {
        let sampler = Sampler::new(model, 1);
        let sampler = if self.exclude_unk { sampler.exclude_unk() } else { sampler };
        let sampler = self.temperature.into_iter().try_fold(sampler, Sampler::temperature).unwrap();
        let sampler = self.top_k.into_iter().try_fold(sampler, Sampler::top_k).unwrap();
        self.top_p.into_iter().try_fold(sampler, Sampler::top_p).unwrap()
    }

    /// Pearson's test, with neighbouring outcomes pooled until each bin expects 50 draws.
    fn check_model(&self, name: &str, model: &impl LanguageModel, contexts: &[&str]) {
        let mut sampler = self.sampler(model);
        for context in contexts {
            let state = model.after(context.split_whitespace());
            let expected = self.distribution(model, &state);
            let mut drawn = BTreeMap::new();
            let place = format!("{name} after '{context}' with {self:?}");
            for _ in 0..DRAWS {
                let id = sampler.next(&state).unwrap();
                assert!(expected.contains_key(&id), "{place}: id {id} must never be drawn");
                *drawn.entry(id).or_insert(0.0) += 1.0;
            }
            let mut wanted = 0.0;
            let mut found = 0.0;
            let mut bins = 0.0;
            let mut chi_square = 0.0;
            for (id, prob) in expected {
                wanted += prob * DRAWS as f64;
                found += drawn.get(&id).unwrap_or(&0.0);
                if wanted >= 50.0 {
                    chi_square += f64::powi(found - wanted, 2) / wanted;
                    wanted = 0.0;
                    found = 0.0;
                    bins += 1.0;
                }
            }
            let limit = bins + 5.0 * f64::sqrt(2.0 * bins) + 5.0;
            assert!(chi_square < limit, "{place}: chi-square is {chi_square} over {bins} bins");
        }
    }

    fn check(&self) {
        // UNK is frequent here, so leaving it out makes a difference.
        let counts = count(&head(SAMPLE, 200), 3).cut_vocabulary(2, None).unwrap();
        for method in [Method::KneserNey, Method::Katz, Method::AddAlpha] {
            let model: Model = method.model(&counts);
            let contexts = ["", "the", "on the", "the river .", "is is", "walrus"];
            self.check_model(model.method(), &model, &contexts);
        }
        let small = train("a b a c\nb b <unk> a\nc a <unk>", 2);
        self.check_model("dense", &DenseModel::new(&small).unwrap(), &["", "a"]);
    }
}

#[test]
fn plain_draws_follow_the_model() {
    Settings::default().check();
}

#[test]
fn temperature_raises_probabilities_to_a_power() {
    for temperature in [0.02, 0.6, 3.0] {
        Settings { temperature: Some(temperature), ..Settings::default() }.check();
    }
}

#[test]
fn top_k_draws_among_the_likeliest() {
    for k in [1, 30] {
        Settings { top_k: Some(k), ..Settings::default() }.check();
    }
}

#[test]
fn top_p_draws_among_the_fewest_that_reach_p() {
    for p in [0.973, 0.613, 0.0213, 1e-9] {
        Settings { top_p: Some(p), ..Settings::default() }.check();
    }
}

#[test]
fn excluding_unk_shares_its_probability_among_the_rest() {
    Settings { exclude_unk: true, ..Settings::default() }.check();
}

#[test]
fn settings_apply_together() {
    for top_k in [None, Some(12)] {
        Settings { exclude_unk: true, temperature: Some(1.4), top_k, top_p: Some(0.813) }.check();
    }
}

#[test]
fn one_seed_gives_one_text() {
    let model = train(SAMPLE, 3);
    let lines = |seed| {
        let mut sampler = Sampler::new(&model, seed);
        [(); 3].map(|()| sampler.text("").unwrap())
    };
    assert_eq!(
        lines(7),
        [
            "there is a ticket office is still dark in the winter .",
            "of paint rain table shed needs wear a few kittens .",
            "she swallows of the last train put ."
        ]
    );
    assert_ne!(lines(8), lines(7));
}

#[test]
fn any_generator_can_be_given() {
    use rand::SeedableRng;
    let model = train(SAMPLE, 3);
    let given = Sampler::with_rng(&model, rand_chacha::ChaCha8Rng::seed_from_u64(3)).document();
    assert_eq!(given.unwrap(), Sampler::new(&model, 3).document().unwrap());
}

#[test]
fn a_document_ends_at_eos_or_at_the_length_limit() {
    let model: Model = Method::Mle.model(&count("a a a a a b", 2));
    assert_eq!(Sampler::new(&model, 0).text("a b").unwrap(), "a b");
    // After a, a has 4/5, so greedy sampling never ends by itself.
    assert_eq!(Sampler::new(&model, 0).greedy().max_len(3).document().unwrap(), [Some("a"); 3]);
}

#[test]
fn an_undefined_context_is_an_error_and_not_a_hang() {
    let model: Model = Method::Mle.model(&count("a <unk>", 3));
    assert!(matches!(Sampler::new(&model, 0).text("a a"), Err(Error::Undefined)));
    // Only UNK can follow `a`.
    assert!(matches!(Sampler::new(&model, 0).exclude_unk().text("a"), Err(Error::Undefined)));
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    let model = train("a b", 2);
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused(Sampler::new(&model, 0).temperature(bad), &["temperature"]);
        assert_refused(Sampler::new(&model, 0).top_p(bad), &["top-p"]);
    }
    assert_refused(Sampler::new(&model, 0).top_k(0), &["top-k"]);
}
