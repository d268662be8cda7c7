//! Files of format version 2 open, with the same content, in every release. Never write them again.
//!
//! Each comes from `tests/cases/corpus/clean.txt`, by `tallygram train` or `tallygram count`:
//!
//! | File | Options |
//! |---|---|
//! | `no-markers.tg` | `--no-markers --closed` |
//! | `no-markers.arpa` | `--no-markers --order 2` |
//! | `extras.arpa` | `--order 2 --tokenizer characters --lowercase --unk [unk]` |
//! | `pieces.tg` | `--order 2 --tokenizer ../cases/sentencepiece/unigram.model --normalize ccnet` |
//! | `fractions.counts` | `--no-markers --file-weights 0.5` |
//! | `cut-off.counts` | `--from-text-counts`, without the bigrams and trigrams that occur once |
//! | `held-out.counts` | `--order 2 --hold-out` |
//!
//! `ids.tg` is Python's `train([7, 3, 5, 0, 7, 3], separator=0, order=2)`.
//!
//! `fitted.json` has the parameters of `--smoother fitted --order 2` on `examples/sample.txt`.

use tallygram::*;

use crate::common::{assert_all_near, fixture};
use crate::support::{case, count, count_with, head, totals, written};

fn first_totals(model: &Model) -> Vec<f64> {
    totals(model, &head(&case("arpa/probe.txt"), 3))
}

#[test]
fn the_models_without_markers_open_with_their_scores() {
    assert_eq!(FileInfo::read(fixture("v2/no-markers.tg")).unwrap().unwrap().version, 2);
    let native = Model::load(fixture("v2/no-markers.tg")).unwrap();
    assert_all_near(&first_totals(&native), &[-6.416136, -6.723671, -9.426372], 1e-4);
    assert_eq!(native.discounts().len(), 3);
    let arpa = Model::load(fixture("v2/no-markers.arpa")).unwrap();
    assert_all_near(&first_totals(&arpa), &[-5.86277, -6.261801, -9.30164], 1e-4);
}

#[test]
fn the_arpa_file_with_settings_in_white_space_opens_with_them() {
    let opened = Model::load(fixture("v2/extras.arpa")).unwrap();
    let tokenizer = Tokenizer::characters().lowercase(true);
    assert_eq!(opened.vocabulary().tokenizer(), &tokenizer);
    assert_eq!(opened.vocabulary().unk_spelling(), "[unk]");
    let trained = count_with(tokenizer, &case("corpus/clean.txt"), 2).model(&KneserNey::new());
    assert_all_near(&first_totals(&opened), &first_totals(&trained.unwrap()), 1e-4);
}

#[test]
fn the_shard_with_fractions_opens_with_its_counts() {
    let halves: Counts = Counts::open(fixture("v2/fractions.counts")).unwrap();
    let whole = count(&case("corpus/clean.txt"), 3).without_markers().unwrap();
    let halve =
        |(ngram, count): (Vec<Id>, Weight)| (ngram, Weight::new(count.as_f64() / 2.0).unwrap());
    assert!(halves.entries().eq(whole.entries().map(halve)));
    assert!(!halves.vocabulary().has_markers());
}

#[test]
fn the_shard_with_a_cut_off_gives_its_model() {
    let model = Counts::open(fixture("v2/cut-off.counts")).unwrap().model(&KneserNey::new());
    assert_all_near(&first_totals(&model.unwrap()), &[-5.21114, -8.643786, -9.028816], 1e-4);
}

#[test]
fn a_file_that_needs_nothing_new_is_still_version_1() {
    let counts = count("a b", 2);
    assert_eq!(written(|output| counts.save(output))[12], 1);
    assert_eq!(written(|output| counts.model(&KneserNey::new())?.save(output))[12], 1);
}

#[test]
fn the_held_out_documents_and_the_fitted_parameters_open() {
    let counts: Counts = Counts::open(fixture("v2/held-out.counts")).unwrap();
    let text = case("corpus/clean.txt");
    let fold = counts.folds(usize::MAX).next().unwrap().unwrap();
    let first = fold.held_out.split(|&id| id == EOS).next().unwrap();
    assert!(text.contains(&(counts.vocabulary().decode_text(first).unwrap() + "\n")));

    let model = counts.model(&Fitted::open(fixture("v2/fitted.json")).unwrap()).unwrap();
    assert_all_near(&first_totals(&model), &[-5.300308, -6.251579, -8.818032], 1e-4);
}

#[test]
fn the_models_of_pieces_and_of_ids_open_with_their_tokenizers() {
    let pieces = Model::load(fixture("v2/pieces.tg")).unwrap();
    let tokenizer = Tokenizer::from_file(fixture("cases/sentencepiece/unigram.model")).unwrap();
    let counts = count_with(tokenizer.normalizer(Normalizer::Ccnet), &case("corpus/clean.txt"), 2);
    let text = case("arpa/probe.txt").to_uppercase();
    let fresh = counts.model(&KneserNey::new()).unwrap();
    assert_all_near(&totals(&pieces, &text), &totals(&fresh, &text), 1e-4);

    let ids = Model::load(fixture("v2/ids.tg")).unwrap();
    assert_eq!(TokenIds::new(&ids).unwrap().token_id(EOS), Some(0));
    let fresh = count("7 3 5\n7 3", 2).model(&KneserNey::new()).unwrap();
    assert_all_near(&totals(&ids, "7 3\n5"), &totals(&fresh, "7 3\n5"), 1e-4);
}
