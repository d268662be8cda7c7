//! What a Rust user types first compiles as it is.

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
