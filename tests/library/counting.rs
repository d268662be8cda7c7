//! What is counted, and in which vocabulary.

use std::collections::BTreeMap;

use tallygram::*;

use crate::common::{SAMPLE, babble};
use crate::support::{assert_refused, count, count_documents, count_input, count_with, listing};

#[test]
fn counts_equal_a_plain_tally_of_windows() {
    // Long enough for several chunks of input, with words of every length.
    let words = Vec::from_iter((1..40).flat_map(|len| ["x".repeat(len), "x".repeat(len) + "y"]));
    let text = [SAMPLE, &babble(1, 8000, 3000), &words.join(" "), "\n", SAMPLE].concat();
    let mut tally = BTreeMap::<String, u64>::new();
    for line in text.lines() {
        let line = format!("<s> {line} </s>");
        let words = Vec::from_iter(line.split_ascii_whitespace());
        for ngram in (1..=4).flat_map(|n| words.windows(n)) {
            *tally.entry(ngram.join(" ")).or_default() += 1;
        }
    }
    let expected = Vec::from_iter(tally.iter().map(|(ngram, count)| format!("{ngram}\t{count}")));
    assert!(listing(&count_input(Input::from_text(&*text), 4).unwrap()) == expected);
    assert!(listing(&count(&text, 4)) == expected);
}

#[test]
fn all_256_bytes_are_data_and_none_is_a_marker() {
    let counts = count_documents(SparseCounter::new(2).unwrap(), &[Vec::from_iter(0..=255u8)]);
    assert_eq!(counts.vocabulary().len(), 256 + 3);
    assert_eq!((counts.documents(), counts.count_of([0, 1])), (1, 1));
}

#[test]
fn markers_inside_a_line_end_documents() {
    let clean = listing(&count("a b\nc <unk> x<s>", 3));
    for line in ["a b </s> <s> c <unk> x<s>", "<s> <s> a b </s> c <unk> x<s> </s> </s>"] {
        assert_eq!(listing(&count(line, 3)), clean);
    }
    let lower_casing = Tokenizer::whitespace().lowercase(true);
    assert_eq!(listing(&count_with(lower_casing, "<S> A B </S> <S> C <UNK> X<S>", 3)), clean);
    assert_eq!(count("<s> </s>\na", 2).count(&[BOS, EOS]), 1);
}

#[test]
fn a_corpus_without_documents_is_refused() {
    assert!(matches!(count_input(Input::from_text(" \n\n"), 2), Err(Error::EmptyCorpus)));
    let dense = DenseCounter::new(2, Vocabulary::<str>::open(["a"]).unwrap()).unwrap();
    assert!(matches!(dense.finish(), Err(Error::EmptyCorpus)));
}

#[test]
fn a_word_list_fixes_the_vocabulary_and_the_rest_is_unk() {
    let list = Input::from_text("<s>\n</s>\n<unk>\nb\na\nnever\n");
    let vocabulary = Vocabulary::<str>::from_word_list(list, Tokenizer::whitespace()).unwrap();
    assert_eq!(Vec::from_iter(vocabulary.tokens()), ["b", "a", "never"]);
    let mut counter = SparseCounter::with_vocabulary(2, vocabulary).unwrap();
    counter.add_text("a x b y").unwrap();
    assert_eq!(listing(&counter.finish().unwrap()), listing(&count("a <unk> b <unk>", 2)));
}

#[test]
fn a_closed_vocabulary_refuses_another_word_with_its_line() {
    let vocabulary = Vocabulary::<str>::closed(["a", "b"]).unwrap();
    let mut counter = SparseCounter::with_vocabulary(2, vocabulary).unwrap();
    assert_refused(counter.read(Input::from_text("a b\n\nb walrus")), &["line 3", "walrus"]);
}

#[test]
fn cutting_the_vocabulary_equals_counting_text_with_the_rest_replaced() {
    let counts = count(SAMPLE, 4);
    for (min_count, max_size) in [(2, None), (0, Some(50)), (5, Some(10_000)), (1, None)] {
        let mut kept = Vec::from_iter(counts.vocabulary().tokens());
        kept.retain(|&word| counts.count_of([word]) >= min_count);
        kept.sort_by_key(|&word| std::cmp::Reverse(counts.count_of([word])));
        kept.truncate(max_size.unwrap_or(usize::MAX));
        let vocabulary = Vocabulary::open(kept).unwrap();
        let mut counter = SparseCounter::with_vocabulary(4, vocabulary).unwrap();
        counter.add_text(SAMPLE).unwrap();
        let cut = counts.cut_vocabulary(min_count, max_size);
        let direct = counter.finish();
        let cut = cut.unwrap();
        let direct = direct.unwrap();
        assert_eq!(cut.ngrams(), direct.ngrams());
        assert!(listing(&cut) == listing(&direct));
    }
    assert_refused(counts.cut_vocabulary(u64::MAX, None), &["no token is left"]);
}
