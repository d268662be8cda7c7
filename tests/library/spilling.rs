//! A memory budget changes no byte of the result.

use std::sync::LazyLock;

use tallygram::*;

use crate::common::{Folder, babble};
use crate::support::{Method, assert_refused, count, written};

const MIB: usize = 1 << 20;

/// About 780,000 ids. A budget of 1 MiB sorts some 40,000 at a time, so more than 16 runs must be
/// merged, and it holds under 150,000 numbers, so the trigrams take several windows.
static TEXT: LazyLock<String> = LazyLock::new(|| babble(1, 65_000, 90));

struct Both {
    workspace: Workspace,
    spilled: Counts,
    in_memory: Counts,
}

static BOTH: LazyLock<Both> = LazyLock::new(|| {
    let workspace = Workspace::with_memory(MIB).unwrap();
    let mut counter = SparseCounter::new(4).unwrap().workspace(workspace.clone());
    for lines in Vec::from_iter(TEXT.lines()).chunks(50) {
        counter.add_text(&lines.join("\n")).unwrap();
    }
    Both { workspace, spilled: counter.finish().unwrap(), in_memory: count(&TEXT, 4) }
});

#[track_caller]
fn assert_same_bytes(write: impl Fn(&Counts, Output<'_>) -> Result<()>) {
    let [a, b] = [&BOTH.spilled, &BOTH.in_memory].map(|counts| written(|out| write(counts, out)));
    assert!(a == b);
    assert!(BOTH.in_memory.ngrams()[2] > 150_000, "{:?}", BOTH.in_memory);
    assert!(BOTH.workspace.peak_temp_bytes() > MIB);
}

#[test]
fn spilled_counts_are_the_same() {
    assert_same_bytes(|counts, output| counts.save(output));
    assert_same_bytes(|counts, output| counts.cut_vocabulary(0, Some(60))?.save(output));
}

#[test]
fn every_smoother_gives_the_same_model() {
    for method in Method::ALL {
        assert_same_bytes(|counts, output| method.estimate::<str, f32>(counts).save(output));
    }
}

#[test]
fn arpa_is_the_same() {
    assert_same_bytes(|counts, out| Method::KneserNey.estimate::<str, f32>(counts).write_arpa(out));
}

#[test]
fn a_pruned_compact_double_precision_model_is_the_same() {
    assert_same_bytes(|counts, output| {
        let estimate = counts.estimator().prune([0, 0, 1]).run::<f64>(&KneserNey::new())?;
        estimate.write_native(output, Layout::Compact)
    });
}

#[test]
fn one_long_line_of_few_words_spills_at_a_high_order() {
    let folder = Folder::new();
    let text = babble(2, 9000, 3).replace('\n', " ");
    let workspace = Workspace::with_memory(MIB).unwrap().temp_dir(&folder.0).unwrap();
    let mut counter = SparseCounter::new(12).unwrap().workspace(workspace.clone());
    counter.read(Input::from_text(&*text)).unwrap();
    let counts = [counter.finish().unwrap(), count(&text, 12)];
    let [a, b] = counts.each_ref().map(|counts| Method::KneserNey.estimate::<str, f32>(counts));
    assert!(written(|output| a.save(output)) == written(|output| b.save(output)));
    assert!(workspace.peak_temp_bytes() > 0);
    drop((a, counts));
    assert!(folder.names().is_empty());
}

#[test]
fn a_budget_too_small_or_a_missing_folder_is_refused() {
    assert_refused(Workspace::with_memory(1000), &["memory budget", "too small"]);
    assert_refused(Workspace::default().temp_dir(Folder::new().path("absent")), &["absent"]);
    let counter = SparseCounter::<str>::new(2).unwrap();
    let mut counter = counter.workspace(Workspace::with_memory(MIB).unwrap());
    assert_refused(counter.add_text(&babble(3, 9000, 200_000)), &["budget", "vocabulary"]);
}
