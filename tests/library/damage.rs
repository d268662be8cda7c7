//! Damaged files are detected, and never cause a panic or a hang.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use tallygram::*;

use crate::common::{Dice, Folder};
use crate::exercise::exercise;
use crate::support::{Method, assert_refused, case, count, from_bytes, written};

fn native(order: usize, layout: Layout) -> Vec<u8> {
    let estimate: Estimate = Method::KneserNey.estimate(&count(&case("corpus/clean.txt"), order));
    written(|output| estimate.write_native(output, layout))
}

fn shard() -> Vec<u8> {
    written(|output| count(&case("corpus/clean.txt"), 3).save(output))
}

#[test]
fn every_flipped_byte_and_every_cut_is_detected() {
    let folder = Folder::new();
    let mut dice = Dice::new(1);
    let as_model: fn(_) -> _ = |path: std::path::PathBuf| Model::<str>::open(path).map(drop);
    let files = [
        (native(3, Layout::Fast), as_model),
        (native(3, Layout::Compact), as_model),
        (shard(), |path| Counts::<str>::open(path).map(drop)),
    ];
    for (bytes, open) in files {
        open(folder.write("whole", &bytes)).unwrap();
        let anywhere = Vec::from_iter((0..200).map(|_| dice.below(bytes.len())));
        for at in (0..16).chain(bytes.len() - 16..bytes.len()).chain(anywhere) {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << dice.below(8);
            assert_refused(open(folder.write("flipped", flipped)), &["flipped"]);
            assert_refused(open(folder.write("cut", &bytes[..at])), &["cut"]);
        }
    }
}

/// Overwrites a few bytes, words or digits, keeping the length.
fn scribble(mut bytes: Vec<u8>, dice: &mut Dice) -> Vec<u8> {
    for _ in 0..1 + dice.below(3) {
        let at = dice.below(bytes.len() - 4);
        match dice.below(4) {
            0 => bytes[at] ^= 1 << dice.below(8),
            1 => bytes[at] = dice.below(256) as u8,
            2 => {
                let words = [0, 1, u32::MAX, 1 << 31, f32::INFINITY.to_bits(), f32::MAX.to_bits()];
                bytes[at & !3..][..4]
                    .copy_from_slice(&words[dice.below(words.len())].to_le_bytes());
            }
            // The numbers of the manifest, which is near the end.
            _ => {
                let tail = bytes.iter_mut().rev().filter(|byte| byte.is_ascii_digit());
                tail.skip(dice.below(150)).take(1).for_each(|d| *d = b'0' + dice.below(10) as u8);
            }
        }
    }
    bytes
}

/// Drops, repeats or swaps lines, or replaces a field.
fn edit(bytes: Vec<u8>, dice: &mut Dice) -> Vec<u8> {
    const FIELDS: [&str; 12] =
        ["", "-inf", "inf", "1e29", "-1e300", "0", "<s>", "</s>", "<unk>", "the", "\\end\\", "é"];
    let text = String::from_utf8(bytes).unwrap();
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    for _ in 0..1 + dice.below(2) {
        let [a, b] = [(); 2].map(|()| dice.below(lines.len()));
        match dice.below(8) {
            0 => drop(lines.remove(a)),
            1 => lines.insert(a, lines[b].clone()),
            2 => lines.swap(a, b),
            _ => {
                let mut fields = Vec::from_iter(lines[a].split(['\t', ' ']));
                let at = dice.below(fields.len());
                fields[at] = FIELDS[dice.below(FIELDS.len())];
                lines[a] = fields.join(" ");
            }
        }
    }
    lines.join("\n").into_bytes()
}

/// Gives `attempt` seeded mutants of `original`. It says whether the mutant opened, and enough
/// must open for the queries to be put to the test.
fn assert_survives(
    original: Vec<u8>,
    mutate: fn(Vec<u8>, &mut Dice) -> Vec<u8>,
    attempt: fn(Vec<u8>) -> bool,
) {
    const MUTANTS: u64 = 1000;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for seed in 0..MUTANTS {
            let mutant = mutate(original.clone(), &mut Dice::new(seed));
            sender.send(catch_unwind(AssertUnwindSafe(|| attempt(mutant))).ok()).unwrap();
        }
    });
    let outcomes = Vec::from_iter((0..MUTANTS).map(|seed| {
        let outcome = receiver.recv_timeout(Duration::from_secs(120));
        (seed, outcome.unwrap_or_else(|_| panic!("mutant {seed} hangs")))
    }));
    let panicked = Vec::from_iter(outcomes.iter().filter(|(_, opened)| opened.is_none()));
    assert!(panicked.is_empty(), "these mutants cause a panic: {panicked:?}");
    assert!(outcomes.iter().filter(|(_, opened)| *opened == Some(true)).count() >= 20);
}

fn open_lazily(bytes: Vec<u8>) -> bool {
    Model::open_lazy(Folder::new().write("mutant.tg", bytes)).inspect(exercise).is_ok()
}

#[test]
fn a_damaged_fast_file_opened_lazily_gives_answers_or_errors() {
    assert_survives(native(3, Layout::Fast), scribble, open_lazily);
    assert_survives(native(10, Layout::Fast), scribble, open_lazily);
}

#[test]
fn a_damaged_compact_file_opened_lazily_gives_answers_or_errors() {
    assert_survives(native(3, Layout::Compact), scribble, open_lazily);
    assert_survives(native(10, Layout::Compact), scribble, open_lazily);
}

#[test]
fn a_damaged_arpa_file_gives_answers_or_errors() {
    let open = |bytes| {
        let Ok(model) = Model::open(from_bytes(bytes)) else { return false };
        exercise(&model);
        let reshaped = [model.prune(Prune::Keep(200)), Model::mix(&[&model, &model], &[0.5, 0.5])];
        for estimate in reshaped.into_iter().chain([model.to_estimate()]).flatten() {
            estimate.pack(Layout::Compact).iter().for_each(exercise);
        }
        true
    };
    assert_survives(case("arpa/clean.arpa").into_bytes(), edit, open);
    assert_survives(case("arpa/clean.arpa").into_bytes(), scribble, open);
}

fn train_on(counts: Result<Counts>) -> bool {
    let Ok(counts) = counts else { return false };
    for method in [Method::KneserNey, Method::Katz, Method::Mle] {
        counts.estimate(&*method.smoother()).iter().for_each(exercise);
    }
    counts
        .estimator()
        .prune([0, 1])
        .run(&WittenBell)
        .and_then(Estimate::into_model)
        .iter()
        .for_each(exercise);
    true
}

#[test]
fn a_wrong_shard_with_a_right_checksum_gives_a_model_or_an_error() {
    assert_survives(shard(), scribble, |mut bytes| {
        let (body, checksum) = bytes.split_last_chunk_mut().unwrap();
        *checksum = crc32fast::hash(body).to_le_bytes();
        train_on(Counts::open(Folder::new().write("mutant.counts", bytes)))
    });
}

#[test]
fn inconsistent_text_counts_give_a_model_or_an_error() {
    let text = written(|output| count(&case("corpus/clean.txt"), 3).write_text(output));
    assert_survives(text, edit, |bytes| {
        let mut counter = SparseCounter::new(3).unwrap();
        train_on(counter.read_text_counts(from_bytes(bytes)).and_then(|()| counter.finish()))
    });
}
