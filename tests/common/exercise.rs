//! Every kind of query, for models that may be damaged. The fuzz targets use it too.

use tallygram::{BOS, Id, LanguageModel, Model, Output, Sampler};

/// Scores, predicts, samples and exports. Wrong answers and errors are allowed; a panic is not.
pub fn exercise(model: &Model) {
    let len = model.vocabulary().len() as Id;
    // Ids are given in the order of the training text, so a run of them matches long n-grams.
    let mut ids: Vec<Id> = [BOS].into_iter().chain(3..len.min(40)).chain([2, len, 1]).collect();
    let samplers = [
        Sampler::new(model, 1),
        Sampler::new(model, 2).temperature(0.5).unwrap().top_p(0.9).unwrap(),
        Sampler::new(model, 3).top_k(3).unwrap().exclude_unk(),
    ];
    for sampler in samplers {
        ids.push(BOS);
        ids.extend(sampler.max_len(20).ids(&model.start()).unwrap_or_default());
    }
    let mut scores = Vec::new();
    model.score_batch(&ids, &mut scores);
    assert_eq!(scores.len(), ids.len());

    let mut state = model.start();
    let mut steps = Vec::new();
    for &id in &ids {
        assert!(model.top_k(&state, 3).is_none_or(|best| best.len() <= 3));
        steps.push((state, id));
        state = model.step(&state, id).1;
    }
    model.step_many(&steps, &mut Vec::new());
    assert!(model.distribution(&model.start()).is_none_or(|all| all.len() == len as usize));
    let _ = model.most_likely(&model.start());
    let _ = model.complete_text("the f", 3);
    let _ = model.write_arpa(Output::to_writer("nowhere", std::io::sink()));
}
