//! Learning a byte-level BPE.

use foldhash::{HashMap, HashMapExt};
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

use super::failed;
use super::hugging_face::words;
use crate::engine::runtime::workers;
use crate::error::Result;

/// Longer runs without a space are learned from in parts. The trainer rewrites a whole run for
/// each merge within it, so its time would grow with the square of the run's length.
const MAX_RUN_BYTES: usize = 128;

/// The `tokenizer.json` of a BPE of up to `size` subwords.
pub(super) fn learn(texts: impl Iterator<Item: AsRef<str>>, size: usize) -> Result<String> {
    let bytes = ByteLevel::new(true, false, true);
    let mut runs = HashMap::new();
    for (word, count) in count_words(texts)? {
        workers::checkpoint()?;
        let mut parts = PreTokenizedString::from(word);
        bytes.pre_tokenize(&mut parts).map_err(failed)?;
        for (run, ..) in parts.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            // Each byte of the text is one character here.
            for part in Vec::from_iter(run.chars()).chunks(MAX_RUN_BYTES) {
                *runs.entry(String::from_iter(part)).or_insert(0) += count;
            }
        }
    }
    let runs = runs.into_iter().map(|(run, count)| (run.into(), count)).collect();
    let alphabet = ByteLevel::alphabet().into_iter().collect();
    let trainer = BpeTrainer::builder().vocab_size(size).initial_alphabet(alphabet);
    let mut model = BPE::default();
    trainer.show_progress(false).build().do_train(&runs, &mut model).map_err(failed)?;
    let mut tokenizer = tokenizers::Tokenizer::new(model);
    tokenizer.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
    tokenizer.to_string(false).map_err(failed)
}

/// Counting the words first spares the slow pre-tokenizer their repeats.
fn count_words(texts: impl Iterator<Item: AsRef<str>>) -> Result<HashMap<String, u64>> {
    let mut counts = HashMap::<String, u64>::new();
    for text in texts {
        workers::checkpoint()?;
        for word in words(text.as_ref()) {
            match counts.get_mut(word) {
                Some(count) => *count += 1,
                None => drop(counts.insert(word.to_owned(), 1)),
            }
        }
    }
    Ok(counts)
}
