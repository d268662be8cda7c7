//! What a Rust user types first compiles as it is.

use std::sync::Arc;

use tallygram::*;

#[test]
fn strings_are_documents_and_tokens_however_they_are_held() -> Result<()> {
    let slice: &[&str] = &["rain", "falls"];
    let strings: Vec<String> = vec!["rain".into(), "stops".into()];
    let references: Vec<&String> = strings.iter().collect();

    let mut counter = SparseCounter::new(2)?;
    counter.add(slice)?;
    counter.add(&strings)?;
    counter.add(&references)?;
    counter.add(strings.clone())?;
    let counts = counter.finish()?;
    let model: Model = counts.estimate(&Mle)?;

    assert_eq!(counts.count_of(&strings), 3);
    assert_eq!(model.prob(&slice[..1], &strings[1]), Some(0.75));
    assert_eq!(model.prob(&strings[..1], slice[1]), Some(0.25));
    assert_eq!(model.after(&slice[..1]), model.after(&strings[..1]));
    let mut metrics = Metrics::new();
    metrics.add(&model, &strings);
    assert_eq!(metrics.total_nll(), model.ln_prob(&strings).map(|ln_prob| -ln_prob));
    Ok(())
}

fn rain() -> Result<Counts> {
    let mut counter = SparseCounter::new(2)?;
    counter.add_text("rain falls\nrain stops")?;
    counter.finish()
}

#[test]
fn pointers_to_smoothers_are_smoothers() -> Result<()> {
    fn method(smoother: impl Smoother) -> Result<String> {
        Ok(rain()?.estimate(&smoother)?.method().to_owned())
    }
    let chosen: Box<dyn Smoother> = Box::new(WittenBell);
    assert_eq!(method(&chosen)?, "witten-bell");
    assert_eq!(method(chosen)?, "witten-bell");
    assert_eq!(method(Arc::new(Mle))?, "mle");
    // The optional methods come through too.
    let direct: Model = rain()?.estimate(&KneserNey::new())?;
    laws::models_agree(&direct, &rain()?.estimate(&Box::new(KneserNey::new()))?, &[])
}

#[test]
fn pointers_to_models_are_models() -> Result<()> {
    fn answers(model: impl LanguageModel) -> (Option<f32>, Option<usize>, bool) {
        let has_rows = model.backoff_rows(&model.start()).is_some();
        (model.prob(["rain"], "falls"), model.max_context(), has_rows)
    }
    let model: Model = rain()?.estimate(&Mle)?;
    let erased: Box<dyn LanguageModel<State = State>> = Box::new(model.clone());
    let all = [answers(&model), answers(erased), answers(Arc::new(model))];
    assert_eq!(all, [(Some(0.5), Some(1), true); 3]);
    Ok(())
}

#[test]
fn a_model_opens_from_static_or_owned_bytes() -> Result<()> {
    let included: Model = Model::from_bytes(include_bytes!("../../v1/fast.tg"))?;
    let opened: Model = Model::open("../v1/fast.tg")?;
    laws::models_agree(&included, &opened, &[BOS, 3])?;

    let mut arpa = Vec::new();
    opened.write_arpa(Output::to_writer("memory", &mut arpa))?;
    let parsed: Model = Model::from_bytes(arpa)?;
    laws::models_agree(&parsed, &opened, &[BOS, 3])?;

    let bytes = include_bytes!("../../v1/compact.tg");
    let unaligned: &'static [u8] = &[&[0], &bytes[..]].concat().leak()[1..];
    let compact: Model = Model::from_bytes(unaligned)?;
    laws::models_agree(&compact, &opened, &[BOS, 3])?;

    let cut: Result<Model> = Model::from_bytes(&unaligned[..1000]);
    assert!(cut.is_err_and(|error| error.to_string().contains("cut short")));
    Ok(())
}

#[test]
fn the_plain_calls_name_no_type() -> Result<()> {
    let mut counter = SparseCounter::new(2)?;
    counter.add_text("rain falls")?;
    counter.add(["rain", "stops"])?;
    counter.add_weighted(["rain", "stops"], 2.0)?;
    let counts = counter.finish()?;
    assert_eq!(counts.count_of(["rain"]), 4);
    assert_eq!(format!("{:?}", counts.model(&Mle)?.prob(["rain"], "falls")), "Some(0.25)");

    let mut counter = SparseCounter::new(2)?;
    counter.add("banana".chars())?;
    assert_eq!(counter.finish()?.model(&Mle)?.order(), 2);

    let mut counter = SparseCounter::new(2)?;
    counter.add("rain falls".split(' '))?;
    let words = vec![String::from("rain"), "stops".into()];
    counter.add_weighted(&words, 3)?;
    assert_eq!(counter.finish()?.model(&Mle)?.prob(["rain"], "falls"), Some(0.25));

    let trained = Model::train("../cases/corpus/clean.txt", 3, &KneserNey::new())?;
    laws::models_agree(&trained, &Model::load("../v1/fast.tg")?, &[BOS])
}
