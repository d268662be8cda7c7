//! Files of format version 1 open, with the same scores, in every release. Never write them again.
//!
//! Each comes from `tests/cases/corpus/clean.txt`, by `tallygram train` or `tallygram count`:
//!
//! | File | Options |
//! |---|---|
//! | `fast.tg` | `--order 3` |
//! | `compact.tg` | `--order 3 --compact` |
//! | `order-10.tg` | `--order 10 --tokenizer characters --precision 64`, on the first 4 lines |
//! | `order-10-compact.tg` | the same, with `--compact` |
//! | `shard.counts` | `--order 3` |
//! | `subwords.tg` | `--order 2`, with a WordPiece tokenizer whose `[UNK]` is a token of the model |
//! | `characters.arpa` | `--order 2 --tokenizer characters --lowercase` |

use tallygram::*;

use crate::common::{assert_all_near, fixture};
use crate::support::{case, count, head, listing, totals};

/// `expected` is for the first five lines of the probe.
#[track_caller]
fn assert_opens<F: Float>(name: &str, layout: Layout, ngrams: &[usize], expected: [f64; 5]) {
    let model = Model::<str, F>::open(fixture(name)).unwrap();
    assert_eq!(FileInfo::read(fixture(name)).unwrap().unwrap().version, 1);
    assert_eq!((model.method(), model.ngrams()), ("kneser-ney", ngrams));
    assert_all_near(&totals(&model, &head(&case("arpa/probe.txt"), 5)), &expected, 1e-4);
    laws::predictions_agree(&model, &[BOS, 3]).unwrap();
    assert_eq!(model.layout(), layout);
}

#[test]
fn the_files_of_order_3_open_with_their_scores() {
    let expected = [-4.868271, -5.184638, -7.971007, -8.216955, -3.843959];
    assert_opens::<f32>("v1/fast.tg", Layout::Fast, &[93, 189, 240], expected);
    assert_opens::<f32>("v1/compact.tg", Layout::Compact, &[93, 189, 240], expected);
}

#[test]
fn the_files_with_suffix_links_open_with_their_scores() {
    let ngrams = [26, 75, 94, 101, 106, 110, 113, 114, 114, 113];
    let expected = [-3.892038, -35.452082, -48.592155, -40.496627, -13.147023];
    assert_opens::<f64>("v1/order-10.tg", Layout::Fast, &ngrams, expected);
    let expected = [-3.891919, -35.451944, -48.592306, -40.496627, -13.147023];
    assert_opens::<f64>("v1/order-10-compact.tg", Layout::Compact, &ngrams, expected);
}

#[test]
fn the_shard_opens_with_its_counts() {
    let counts = Counts::open(fixture("v1/shard.counts")).unwrap();
    assert_eq!(listing(&counts), listing(&count(&case("corpus/clean.txt"), 3)));
}

fn first_totals(name: &str) -> Vec<f64> {
    totals(&Model::<str>::open(fixture(name)).unwrap(), &head(&case("arpa/probe.txt"), 5))
}

#[test]
#[cfg(feature = "subword")]
fn the_subword_model_opens_with_its_scores() {
    let expected = [-4.977681, -2.678699, -4.983627, -3.807306, -3.33208];
    assert_all_near(&first_totals("v1/subwords.tg"), &expected, 1e-4);
}

#[test]
fn the_arpa_file_opens_with_its_tokenizer_and_scores() {
    let expected = [-30.514686, -28.783479, -39.045479, -31.484528, -13.221912];
    assert_all_near(&first_totals("v1/characters.arpa"), &expected, 1e-4);
}
