//! Word lists as people keep them.

use tallygram::*;

use crate::common::fixture;
use crate::support::{assert_refused, case, count, listing, written};

fn counted(
    list: impl Into<Input>,
    tokenizer: Tokenizer,
    corpus: impl Into<Input>,
) -> Result<Counts> {
    let mut counter =
        SparseCounter::with_vocabulary(3, Vocabulary::from_word_list(list, tokenizer)?)?;
    counter.read(corpus)?;
    counter.finish()
}

fn with_case(name: &str, tokenizer: Tokenizer) -> Result<Counts> {
    counted(fixture("cases/vocabulary").join(name), tokenizer, fixture("cases/corpus/clean.txt"))
}

fn tokens(list: &str, tokenizer: Tokenizer) -> Vec<String> {
    let vocabulary = Vocabulary::<str>::from_word_list(Input::from_text(list), tokenizer).unwrap();
    vocabulary.tokens().map(str::to_owned).collect()
}

#[test]
fn every_form_of_a_list_gives_the_same_counts() {
    let shard = |name| written(|output| with_case(name, Tokenizer::default())?.save(output));
    for name in ["frequencies.csv", "kaldi-words.txt", "lexicon.txt", "one-line.txt"] {
        assert!(shard(name) == shard("clean.txt"), "{name}");
    }
}

#[test]
fn numbers_headers_phones_and_symbols_are_not_words() {
    for list in [
        "word,count\nread,40\n\"a,b\",2\nlead,1",
        "read ,n/a,\n,,\n\"a,b\", 2,\nlead,1,",
        "sep=,\nread,40\n\"a,b\",2\nlead,1\nTotal,43",
        "read;0.5\na,b;0.25\nlead;1e-3",
        "word\tfrequency\nread\t40\na,b\t2\nlead\t1",
        "     40 read\n      2 a,b\n      1 lead",
        ";;; notes\nread  R IY D\nread(2)  R EH D\na,b  IY D\nlead  R IY D",
        "read 1.0 r e d\na,b 1.0 e d\nlead 0.5 r e d",
        "<eps>\n<UNK>\nread\n\u{feff}a,b\nlead\n#0\n#1",
    ] {
        assert_eq!(tokens(list, Tokenizer::default()), ["read", "a,b", "lead"], "{list}");
    }
    for title in ["My words", "My words,"] {
        let titled = Input::from_text(format!("{title}\na,3\nb,2\nc,1"));
        assert_refused(Vocabulary::<str>::from_word_list(titled, Tokenizer::default()), &[title]);
    }
    assert_eq!(tokens("a,3\nb,2\ntotal,1", Tokenizer::default()), ["a", "b", "total"]);
    assert_eq!(tokens("#1 fan\nof 2,000 cats", Tokenizer::default()).len(), 5);
}

#[test]
fn a_list_of_characters_can_have_the_space() {
    for list in ["a\nb\n \n", "a b <space>", "ab ␠", "a\t1\nb\t2\n \t3"] {
        assert_eq!(tokens(list, Tokenizer::characters()), ["a", "b", " "]);
    }
    let lower_bytes = Tokenizer::bytes().lowercase(true);
    assert_eq!(tokens("A <0xC3> <space>", lower_bytes), ["a", "<0xC3>", "<0x20>"]);
}

#[test]
fn a_list_that_does_not_fit_its_corpus_is_refused() {
    let upper = "bad-upper-case.txt";
    assert_refused(with_case(upper, Tokenizer::default()), &[upper, "letter case", "--lowercase"]);
    let lower_cased = with_case(upper, Tokenizer::default().lowercase(true)).unwrap();
    assert_eq!(
        listing(&lower_cased),
        listing(&with_case("clean.txt", Tokenizer::default()).unwrap())
    );

    let folder = crate::common::Folder::new();
    count(&case("corpus/clean.txt"), 3).save(folder.path("shard")).unwrap();
    let of_shard =
        |list| counted(Input::from_text(list), Tokenizer::default(), folder.path("shard"));
    assert_refused(of_shard("THE FERRY"), &["letter case"]);
    assert_refused(of_shard(r#"{"the":1,"ferry":2}"#), &["hardly any"]);
    assert!(of_shard("ferry").is_ok());
}
