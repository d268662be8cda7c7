//! What is written downstream gets everything that the built-in parts get.

use downstream::Weather::{Fog, Rain, Sun};
use downstream::{Cache, Dirichlet, Weather};
use tallygram::*;

const PRIOR: Dirichlet = Dirichlet { mu: 2.0 };

fn days() -> [Vec<Weather>; 2] {
    [vec![Sun, Sun, Rain], vec![Sun, Rain]]
}

/// Unigram counts: Sun 3, Rain 2, EOS 2 and UNK 0. So P(Sun) = (3 + 2/4) / 9 = 7/18, and Rain and
/// EOS have 5/18.
fn bigrams() -> Result<Model<Weather, f64>> {
    let mut counter = SparseCounter::new(2)?;
    days().into_iter().try_for_each(|days| counter.add(days))?;
    counter.finish()?.estimate(&PRIOR)
}

/// (2 + 2·5/18) / (3 + 2).
const RAIN_AFTER_SUN: f64 = 23.0 / 45.0;

fn near(found: Option<f64>, expected: f64) -> bool {
    found.is_some_and(|found| (found - expected).abs() < 1e-9)
}

#[test]
fn the_smoother_follows_its_formula() -> Result<()> {
    assert!(near(bigrams()?.prob([Sun], Rain), RAIN_AFTER_SUN));
    assert!(near(bigrams()?.prob([Fog], Sun), 7.0 / 18.0));
    Ok(())
}

#[test]
fn the_smoother_obeys_the_laws_in_both_precisions() -> Result<()> {
    laws::check_both_precisions(&PRIOR, &days(), 4)
}

#[test]
fn the_smoother_can_refuse_its_parameter() {
    let result = laws::check_both_precisions(&Dirichlet { mu: 0.0 }, &days(), 1);
    assert!(matches!(result, Err(Error::Parameter { name: "mu", .. })));
}

#[test]
fn its_model_is_measured_and_sampled() -> Result<()> {
    let model = bigrams()?;
    let mut metrics = Metrics::new();
    metrics.add(&model, [Sun, Rain]);
    // Sun after BOS has (2 + 2·7/18) / 4, and EOS after Rain has (2 + 2·5/18) / 4.
    let prob = 25.0 / 36.0 * RAIN_AFTER_SUN * 23.0 / 36.0;
    assert!(near(metrics.perplexity(), prob.powf(-1.0 / 3.0)));

    let mut sampler = Sampler::new(&model, 1);
    let state = model.after([Sun]);
    let rain = model.vocabulary().id(&Rain);
    let drawn = (0..10_000).filter(|_| sampler.next(&state).unwrap() == rain).count();
    assert!((drawn as f64 / 10_000.0 - RAIN_AFTER_SUN).abs() < 0.02);
    Ok(())
}

#[test]
fn its_model_and_tokens_come_back_from_arpa() -> Result<()> {
    let mut arpa = Vec::new();
    bigrams()?.write_arpa(Output::to_writer("memory", &mut arpa))?;
    let opened = Model::<Weather, f64>::open(Input::from_text(String::from_utf8(arpa).unwrap()))?;
    assert!(near(opened.prob([Sun], Rain), RAIN_AFTER_SUN));
    Ok(())
}

#[test]
fn the_smoother_gives_the_same_bytes_when_training_spills() -> Result<()> {
    let train = |workspace: &Workspace| -> Result<Vec<u8>> {
        let mut counter = SparseCounter::<u32>::new(3)?.workspace(workspace.clone());
        for line in 0..20_000u32 {
            counter.add((1..9).map(|at| (line * at).wrapping_mul(2_654_435_761) % 251))?;
        }
        let counts = counter.finish()?;
        let mut bytes = Vec::new();
        counts.estimator().run::<f32>(&PRIOR)?.save(Output::to_writer("memory", &mut bytes))?;
        Ok(bytes)
    };
    let tight = Workspace::with_memory(1 << 20)?;
    let roomy = Workspace::with_memory(1 << 30)?;
    assert!(train(&tight)? == train(&roomy)?);
    assert!(tight.peak_temp_bytes() > 0 && roomy.peak_temp_bytes() == 0);
    Ok(())
}

#[test]
fn the_cache_model_is_lawful_and_works_with_metrics_sampling_and_mixtures() -> Result<()> {
    let cache = Cache { base: bigrams()?, weight: 0.5 };
    let ids = cache.vocabulary().encode([Sun, Rain, Fog, Sun]);
    laws::check_model(&cache, &ids)?;
    laws::check_model(&Mixture::of(&cache).and(&cache.base)?, &ids)?;

    // Sun has 25/36 after BOS. EOS then has half of (2·5/18) / 5, and nothing from the cache.
    let mut metrics = Metrics::new();
    metrics.add(&cache, [Sun]);
    assert!(near(metrics.total_nll(), -f64::ln(25.0 / 36.0 / 18.0)));
    // After Sun, Sun has over a half, though the base model prefers Rain.
    assert_eq!(Sampler::new(&cache, 0).greedy().max_len(3).document()?, [Some(&Sun); 3]);
    Ok(())
}

#[test]
fn the_guide_shows_the_real_code_and_the_smoother_is_under_25_lines() {
    let guide = include_str!("../../../docs/smoothers.md");
    let smoother = include_str!("../src/dirichlet.rs");
    assert!(smoother.lines().count() < 25);
    for code in [
        smoother,
        include_str!("../src/window.rs"),
        include_str!("../src/weather.rs"),
        include_str!("../src/cache.rs"),
    ] {
        assert!(guide.contains(code), "the guide lacks:\n{code}");
    }
}
