//! Counts that were made elsewhere.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_near, babble, sample_parts};
use crate::support::{
    Method, assert_lawful, assert_refused, count, from_bytes, head, listing, perplexity, written,
};

type Keep = fn(&[Id], Weight) -> bool;

const CUT_OFF: Keep = |ngram, count| ngram.len() == 1 || count > Weight::ONE;
const TOP_ORDER: Keep = |ngram, _| ngram.len() == 4 || ngram[0] == BOS && ngram.ends_with(&[EOS]);
const NO_MARKERS: Keep = |ngram, _| ngram.iter().all(|&id| id > EOS);

/// The entries of `counts` that pass every test, listed backwards.
fn only(counts: &Counts, tests: &[Keep], workspace: Workspace) -> Counts {
    let counter = SparseCounter::with_vocabulary(counts.order(), counts.vocabulary().clone());
    let mut counter = counter.unwrap().workspace(workspace);
    for (ngram, count) in Vec::from_iter(counts.entries()).into_iter().rev() {
        if tests.iter().all(|keep| keep(&ngram, count)) {
            counter.add_ngram_ids(&ngram, count).unwrap();
        }
    }
    counter.finish().unwrap()
}

fn read(text: &str, order: usize) -> Result<Counts> {
    let mut counter = SparseCounter::new(order)?;
    counter.read_text_counts(from_bytes(text))?;
    counter.finish()
}

fn shard(counts: &Counts) -> Vec<u8> {
    written(|output| counts.save(output))
}

#[test]
fn counts_come_back_from_their_entries_and_from_the_top_order_alone() {
    let counts = count(&format!("{SAMPLE}rain"), 4);
    for tests in [&[][..], &[TOP_ORDER]] {
        assert!(shard(&only(&counts, tests, Workspace::default())) == shard(&counts));
    }
    let bare = only(&counts, &[NO_MARKERS], Workspace::default());
    assert!(shard(&bare) == shard(&counts.without_markers().unwrap()));
}

#[test]
fn longer_ngrams_alone_give_a_lower_order() {
    let counts = count(SAMPLE, 4);
    let top = counts.entries().filter(|(ngram, count)| TOP_ORDER(ngram, *count));
    let lower = Counts::from_entries(counts.vocabulary().clone(), 2, top).unwrap();
    assert!(shard(&lower) == shard(&count(SAMPLE, 2)));
}

#[test]
fn every_smoother_is_normalised_on_every_kind_of_counts() {
    let text = babble(3, 120, 6);
    let kinds: [&[Keep]; 6] = [
        &[CUT_OFF],
        &[TOP_ORDER],
        &[NO_MARKERS],
        &[CUT_OFF, TOP_ORDER],
        &[CUT_OFF, NO_MARKERS],
        &[CUT_OFF, TOP_ORDER, NO_MARKERS],
    ];
    for tests in kinds {
        let counts = only(&count(&text, 4), tests, Workspace::default());
        for method in Method::ALL {
            let model: Model<str, f64> = method.model(&counts);
            assert_lawful(&model, &head(&text, 5));
        }
    }
}

#[test]
fn what_a_cut_off_removed_goes_to_the_reserve() {
    let text = "<s> 10\n</s> 10\na 10\nb 6\nc 4\n<s> a 10\na b 6\nb </s> 6";
    let folder = Folder::new();
    let counts = Counts::open(folder.write("shard", shard(&read(text, 2).unwrap()))).unwrap();
    let model: Model<str, f64> = counts.estimate(&WittenBell).unwrap();
    // There are 30 tokens of 4 kinds, and 5 outcomes. "a" reserves 1 for its successor, and the 4
    // times that something else followed it.
    let unigram = (6.0 + 4.0 / 5.0) / (30.0 + 4.0);
    assert_near(model.prob(["a"], "b").unwrap(), (6.0 + 5.0 * unigram) / 11.0, 1e-12);
    assert!(model.notices()[0].contains("cut-off"));
}

#[test]
fn kneser_ney_has_its_exact_unigrams_where_only_singletons_were_cut() {
    let (train, test) = sample_parts();
    let whole = count(&train, 3);
    let cut = only(&whole, &[CUT_OFF], Workspace::default());
    let [whole, cut]: [Model; 2] = [whole, cut].map(|counts| Method::KneserNey.model(&counts));
    laws::models_agree(&whole, &cut, &[]).unwrap();
    assert!(perplexity(&cut, &test) < 1.3 * perplexity(&whole, &test));
}

#[test]
fn completing_counts_does_not_depend_on_the_memory_budget() {
    let counts = count(&babble(5, 30_000, 40), 4);
    let tight = Workspace::with_memory(1 << 20).unwrap();
    for tests in [[CUT_OFF], [TOP_ORDER]] {
        let [a, b] = [tight.clone(), Workspace::default()].map(|workspace| {
            let estimate: Estimate = Method::KneserNey.estimate(&only(&counts, &tests, workspace));
            written(|output| estimate.save(output))
        });
        assert!(a == b && tight.peak_temp_bytes() > 0);
    }
}

#[test]
fn text_counts_may_have_upper_case_markers_and_any_way_of_writing_numbers() {
    let expected = listing(&count(&"a <unk>\n".repeat(40), 2));
    assert_eq!(
        listing(&read("<S> a\t40.0\na <UNK>\t4.0E+01\n<UNK> </S>\t40", 2).unwrap()),
        expected
    );
    let with_tags = listing(&count("a <S> b", 2));
    let text = written(|output| count("a <S> b", 2).write_text(output));
    assert_eq!(listing(&read(str::from_utf8(&text).unwrap(), 2).unwrap()), with_tags);
    assert_eq!(listing(&read("a b 0.25", 2).unwrap()), ["a\t0.25", "a b\t0.25", "b\t0.25"]);
}

#[test]
fn ngrams_that_contradict_each_other_are_named() {
    assert_refused(read("b 2\na b 2", 2), &["'a' is not listed"]);
    assert_refused(read("a 2\na b 2", 2), &["'b' is not listed"]);
    assert_refused(read("a 1\nb 3\na b 3", 2), &["'a' has the count 1", "imply 3"]);
    assert_refused(read("a 1\nb 1\nc 1\na b 1\na b c 1", 3), &["'b c' is not listed"]);
}

#[test]
fn a_malformed_ngram_leaves_the_counts_as_they_were() {
    let mut counter = SparseCounter::new(2).unwrap();
    counter.add_text("a b").unwrap();
    assert_refused(counter.add_ngram(["new", "<s>"], 1), &["<s> can only begin"]);
    assert_refused(counter.add_ngram(["</s>", "new"], 1), &["</s> can only end"]);
    assert_refused(counter.add_ngram(["new"; 65], 1), &["limit of 64"]);
    assert_refused(counter.add_ngram_ids(&[], 1), &["no token"]);
    assert_refused(counter.add_ngram_ids(&[3, 99], 1), &["id 99"]);
    assert!(shard(&counter.finish().unwrap()) == shard(&count("a b", 2)));
}

#[test]
fn without_markers_a_cut_off_is_told_from_line_ends_at_any_scale() {
    let is_cut_off = |text, weight: f64| {
        let mut counter = SparseCounter::<str>::new(2).unwrap();
        counter.read_text_counts(from_bytes(text).weight(Weight::new(weight).unwrap())).unwrap();
        !counter.finish().unwrap().model(&Mle).unwrap().notices().is_empty()
    };
    for weight in [0.25, 1.0, 2.0] {
        assert!(is_cut_off("a 10\nb 6\na a 4\na b 3\nb a 3", weight));
        assert!(!is_cut_off("a 2\nb 3\na b 1\nb a 1\nb b 1", weight));
        assert!(!is_cut_off("the cat 3\nthe dog 2\ncat sat 2", weight));
    }
}
