//! Counts in files: shards and text counts.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near, sample_parts};
use crate::support::*;

fn read_text_counts(text: impl Into<Vec<u8>>, order: usize) -> Result<Counts> {
    let mut counter = SparseCounter::new(order)?;
    counter.read_text_counts(from_bytes(text))?;
    counter.finish()
}

#[test]
fn shards_with_different_vocabularies_give_the_model_of_the_whole_text() {
    let folder = Folder::new();
    let lines = Vec::from_iter(SAMPLE.lines());
    let mut counter = SparseCounter::new(4).unwrap();
    // More shards than one merge takes, out of order, and then text.
    for (number, part) in lines[..950].chunks(50).enumerate().rev() {
        let path = folder.path(&format!("{number}.counts"));
        count(&part.join("\n"), 4).save(&path).unwrap();
        counter.read(&path).unwrap();
    }
    counter.add_text(&lines[950..].join("\n")).unwrap();
    let merged = counter.finish().unwrap();
    let whole = count(SAMPLE, 4);
    assert!(listing(&merged) == listing(&whole));
    for method in Method::ALL {
        let [a, b] =
            [&merged, &whole].map(|counts| totals(&method.model::<str, f64>(counts), SAMPLE));
        assert_all_near(&a, &b, 1e-9);
    }
}

#[test]
fn adding_text_to_a_shard_gives_the_bytes_of_counting_it_all() {
    let folder = Folder::new();
    let (old, new) = sample_parts();
    count(&old, 3).save(folder.path("old.counts")).unwrap();
    let mut counter = SparseCounter::<str>::new(3).unwrap();
    counter.read(folder.path("old.counts")).unwrap();
    counter.add_text(&new).unwrap();
    let [a, b] = [counter.finish().unwrap(), count(&(old + &new), 3)];
    assert!(written(|output| a.save(output)) == written(|output| b.save(output)));
}

#[test]
fn shards_of_another_order_or_tokenizer_are_refused() {
    let folder = Folder::new();
    let mut counter = SparseCounter::<str>::new(3).unwrap();
    count("a b", 2).save(folder.path("low")).unwrap();
    count_with(Tokenizer::bytes(), "a b", 3).save(folder.path("other")).unwrap();
    assert_refused(counter.read(folder.path("low")), &["low", "order 2", "order 3"]);
    assert_refused(counter.read(folder.path("other")), &["other", "bytes", "whitespace"]);
    assert_refused(Model::<str>::open(folder.path("low")), &["count shard"]);
}

#[test]
fn counts_beyond_32_bits_stay_exact_through_a_shard() {
    let folder = Folder::new();
    let big = (1u64 << 53) + 1;
    let text = format!("<s> {big}\n</s> {big}\na {big}\n<s> a {big}\na </s> {big}\n");
    read_text_counts(text, 2).unwrap().save(folder.path("big")).unwrap();
    let mut counter = SparseCounter::<str>::new(2).unwrap();
    counter.add_text("b a").unwrap();
    counter.read(folder.path("big")).unwrap();
    counter.read(folder.path("big")).unwrap();
    let counts = counter.finish().unwrap();
    assert_eq!(counts.count(&[counts.vocabulary().id("a"), EOS]), 2 * big + 1);
}

#[test]
fn text_counts_have_an_ngram_a_tab_and_a_count_on_each_line() {
    let expected = ["</s>\t1", "<s>\t1", "<s> a\t1", "a\t2", "a </s>\t1", "a a\t1"];
    assert_eq!(listing(&count("a a", 2)), expected);
}

#[test]
fn text_counts_read_back_in_any_order_and_at_any_lower_order() {
    let mut lines = listing(&count(SAMPLE, 4));
    lines.reverse();
    for order in [1, 3, 4] {
        let read = read_text_counts(lines.join("\n"), order).unwrap();
        assert!(listing(&read) == listing(&count(SAMPLE, order)));
        let model: Model = Method::KneserNey.model(&read);
        assert_all_near(&totals(&model, SAMPLE), &totals(&train(SAMPLE, order), SAMPLE), 1e-4);
    }
}

#[test]
fn bad_text_counts_are_refused() {
    assert_refused(read_text_counts("a\t1\nb\t-1\n", 1), &["line 2", "-1"]);
    assert_refused(read_text_counts("a <s>\t1\n", 2), &["line 1", "<s>"]);
    assert_refused(read_text_counts(listing(&count("a b", 2)).join("\n"), 3), &["no 3-grams"]);
}
