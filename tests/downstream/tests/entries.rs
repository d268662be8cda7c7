//! Models listed entry by entry, and built from entries.

use tallygram::*;

fn entry(ngram: &[Id], prob: f64, backoff: f64) -> Entry<f64> {
    Entry { ngram: ngram.to_vec(), ln_prob: prob.ln(), ln_backoff: backoff.ln() }
}

/// Ids 2 and 3 are `a` and `b`.
fn build(entries: &[Entry<f64>]) -> Result<Model<char, f64>> {
    Model::from_entries(Vocabulary::closed("ab".chars())?, entries.to_vec())
}

#[test]
fn a_model_comes_back_from_its_entries_in_any_order() -> Result<()> {
    let model = Model::train("../../examples/sample.txt", 4, &KneserNey::new())?;
    let entries = Vec::from_iter(model.entries()?);
    assert_eq!(entries.len(), model.ngrams().iter().sum::<usize>());
    let rebuilt = Model::from_entries(model.vocabulary().clone(), entries.iter().rev().cloned())?;
    assert!(rebuilt.entries()?.eq(entries));
    Ok(())
}

#[test]
fn a_model_written_by_hand_backs_off_also_past_a_missing_suffix() -> Result<()> {
    let unigrams = [entry(&[EOS], 0.25, 1.0), entry(&[2], 0.5, 0.4), entry(&[3], 0.25, 1.0)];
    let longer = [entry(&[2, 2], 0.8, 0.5 / 0.9), entry(&[2, 2, 3], 0.5, 1.0)];
    let model = build(&[&unigrams[..], &longer].concat())?;
    assert!((model.prob(['a'], 'b').unwrap() - 0.4 * 0.25).abs() < 1e-12);
    assert!((model.prob(['a', 'a'], 'b').unwrap() - 0.5).abs() < 1e-12);
    laws::check_model(&model, &[BOS, 2, 2, 3, EOS])
}

#[test]
fn bad_entries_are_refused() {
    let a = entry(&[2], 0.5, 1.0);
    for (entries, cause) in [
        (vec![], "none given"),
        (vec![a.clone(), a.clone()], "repeat"),
        (vec![a, entry(&[2, 3, 2], 0.5, 1.0)], "[2, 3] is the context of an entry"),
        (vec![entry(&[2], f64::NAN, 1.0)], "NaN"),
        (vec![entry(&[2], 2.0, 1.0)], "natural logs"),
        (vec![entry(&[4], 0.5, 1.0)], "id 4"),
    ] {
        let message = build(&entries).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
