//! Word lists as people keep them: bare, numbered, with frequencies, or as a lexicon.

use std::path::PathBuf;

use foldhash::HashSet;

use super::Vocabulary;
use super::token::Word;
use crate::error::{Error, Result, excerpt};
use crate::io::input::Input;
use crate::text::markers::MARKERS;
use crate::text::tokenizer::Tokenizer;

/// Ways to list the space, besides a line that holds only a space.
const SPACE_NAMES: [&str; 3] = ["<space>", "␠", "<0x20>"];

/// More symbols than any set of phones or tags has, with their stress marks and positions.
const MAX_PHONES: usize = 1000;

impl<T: Word + ?Sized> Vocabulary<T> {
    /// An open vocabulary of the words in a list, normalised as `tokenizer` normalises text.
    ///
    /// | The lines hold | The words are |
    /// |---|---|
    /// | Words between white space | all of them |
    /// | A word and a number, as in `the 40`, `the,40` or `40 the` | the words, below any header |
    /// | A word and its phones | the first of each line, without a `(2)` |
    ///
    /// Markers are passed over, and so are Kaldi's `<eps>`, `#0` and the rest of that series. For
    /// characters and bytes, the words are cut into those, and the space is a line with just a
    /// space, `<space>` or `␠`.
    ///
    /// A [`SparseCounter`](crate::SparseCounter) refuses to finish if the list turns out to be in
    /// another letter case than its corpus, or to have hardly a word in common with it.
    ///
    /// # Errors
    /// If the list cannot be read, is empty, or is a table with a line that is no row.
    pub fn from_word_list(list: impl Into<Input>, tokenizer: Tokenizer) -> Result<Self> {
        Self::of_listed(&WordList::read(list.into())?, tokenizer)
    }

    pub(crate) fn of_listed(list: &WordList, tokenizer: Tokenizer) -> Result<Self> {
        let mut vocabulary = Self::default().with_tokenizer(tokenizer.clone());
        for word in &list.words {
            for token in tokens_of(word, &tokenizer)? {
                vocabulary.intern_word(&token, true)?;
            }
        }
        if vocabulary.tokens.is_empty() {
            return Err(Error::file(&list.name, "the word list is empty; list at least one word"));
        }
        vocabulary.word_list = Some(list.name.as_path().into());
        Ok(vocabulary)
    }
}

/// The words of a list, before any tokenizer has normalised them.
pub(crate) struct WordList {
    name: PathBuf,
    words: Vec<String>,
}

impl WordList {
    pub(crate) fn read(list: Input) -> Result<Self> {
        let name = list.name().to_owned();
        let mut lines = Vec::new();
        list.for_each(|line| {
            lines.push(line.to_owned());
            Ok(())
        })?;
        let words = listed_words(&lines).map_err(|problem| Error::file(&name, problem))?;
        Ok(Self { name, words })
    }
}

/// The tokens that listing `word` stands for.
fn tokens_of(word: &str, tokenizer: &Tokenizer) -> Result<Vec<String>> {
    let is_bracketed = word.len() > 2 && word.starts_with('<') && word.ends_with('>');
    match (tokenizer.keeps_spaces(), word) {
        (true, _) if SPACE_NAMES.contains(&word) => tokenizer.tokenize_as_is(" "),
        (true, _) if !is_bracketed => tokenizer.tokenize_as_is(word),
        (false, " ") => Ok(Vec::new()),
        (false, _) if !tokenizer.has_subwords() => Ok(vec![tokenizer.normalize(word).into_owned()]),
        // Spellings such as `<0xC3>` and `Ġthe` are not text, and normalising would change them.
        _ => Ok(vec![word.to_owned()]),
    }
}

fn listed_words(lines: &[String]) -> Result<Vec<String>, String> {
    let lists_space = lines.iter().any(|line| line == " " || is_numbered_space(line));
    let lines = lines.iter().filter(|line| !is_numbered_space(line) && !line.starts_with(";;;"));
    let lines: Vec<&str> = lines.map(|line| line.trim_ascii()).filter(|l| !l.is_empty()).collect();
    let rows: Vec<Vec<&str>> =
        lines.iter().map(|line| line.split_ascii_whitespace().collect()).collect();
    let mut words = match [',', ';'].into_iter().find(|&delimiter| is_table(&lines, delimiter)) {
        Some(delimiter) => table_words(&lines, delimiter)?,
        None => spaced_words(&lines, &rows).into_iter().map(str::to_owned).collect(),
    };
    let is_symbol_table = words.iter().any(|word| word == "#0");
    words.retain(|word| {
        let is_disambiguator = is_symbol_table && word.strip_prefix('#').is_some_and(is_number);
        let is_marker = MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(word));
        !(is_disambiguator || is_marker || word == "<eps>" || word == "<epsilon>")
    });
    words.extend(lists_space.then(|| " ".to_owned()));
    Ok(words)
}

/// The words of lines whose fields, which are `rows`, are parted by white space.
fn spaced_words<'a>(lines: &[&str], rows: &[Vec<&'a str>]) -> Vec<&'a str> {
    let number_first = |row: &Vec<&str>| row.len() == 2 && is_number(row[0]);
    let number_last = |row: &Vec<&str>| row.len() == 2 && is_number(row[1]);
    match rows {
        [header, body @ ..]
            if header.len() == 2 && body.len() > 1 && body.iter().all(number_last) =>
        {
            let rows = if is_header(header[0], header[1]) { body } else { rows };
            rows.iter().map(|row| row[0]).collect()
        }
        _ if rows.iter().all(number_first) => rows.iter().map(|row| row[1]).collect(),
        _ if is_lexicon(lines, rows) => rows.iter().map(|row| without_variant(row[0])).collect(),
        _ => rows
            .iter()
            .flat_map(|row| if number_last(row) { &row[..1] } else { row })
            .copied()
            .collect(),
    }
}

/// A number that is not also a word, as `inf` and `nan` are.
fn is_number(field: &str) -> bool {
    field.ends_with(|c: char| c.is_ascii_digit()) && field.parse::<f64>().is_ok()
}

/// The line of the space in a list with a tab before each number.
fn is_numbered_space(line: &str) -> bool {
    line.strip_prefix(" \t").is_some_and(is_number)
}

/// A row as a word and what follows it. The word may itself hold the delimiter.
fn split_row(line: &str, delimiter: char) -> Option<(&str, &str)> {
    let filled = line.trim_end_matches([delimiter, ' ']);
    let (word, value) = filled.rsplit_once(delimiter).or_else(|| line.split_once(delimiter))?;
    let bare = word.trim_matches([delimiter, ' ']);
    Some((if bare.is_empty() { word } else { bare }, value.trim_matches([delimiter, ' ', '"'])))
}

/// Whether most lines are a word, `delimiter` and a number.
fn is_table(lines: &[&str], delimiter: char) -> bool {
    let is_row =
        |line: &&&str| split_row(line, delimiter).is_some_and(|(_, value)| is_number(value));
    let rows = lines.iter().filter(is_row).count();
    rows > 1 && 2 * rows > filled(lines, delimiter).count()
}

/// The lines that are not empty rows, which a spreadsheet saves as bare delimiters.
fn filled<'a>(lines: &[&'a str], delimiter: char) -> impl Iterator<Item = &'a str> {
    lines.iter().copied().filter(move |line| !line.chars().all(|c| c == delimiter))
}

fn table_words(lines: &[&str], delimiter: char) -> Result<Vec<String>, String> {
    // Excel names the delimiter in such a line.
    let lines =
        Vec::from_iter(filled(lines, delimiter).skip_while(|line| line.starts_with("sep=")));
    let mut words = Vec::new();
    let mut sum = 0.0;
    for (line, number) in lines.iter().zip(1..) {
        // Above the first word, a lone cell is a title.
        let row =
            split_row(line, delimiter).filter(|(_, value)| !(words.is_empty() && value.is_empty()));
        let (word, value) = row.ok_or_else(|| {
            format!("'{}' is not a word and a number, as the other lines are", excerpt(line))
        })?;
        let quoted = word.strip_prefix('"').and_then(|word| word.strip_suffix('"'));
        let word = quoted.map_or_else(|| word.to_owned(), |word| word.replace("\"\"", "\""));
        let amount = value.parse::<f64>().unwrap_or(0.0);
        let is_total = number == lines.len() && word.eq_ignore_ascii_case("total") && amount == sum;
        if !(is_total || words.is_empty() && is_header(&word, value)) {
            words.extend(word.split_ascii_whitespace().map(str::to_owned));
        }
        sum += amount;
    }
    Ok(words)
}

fn is_header(first: &str, second: &str) -> bool {
    const TITLES: [&str; 7] = ["word", "token", "term", "count", "freq", "weight", "id"];
    let is_title = |field: &str| TITLES.iter().any(|title| field.to_lowercase().starts_with(title));
    !is_number(second) && (is_title(first) || is_title(second))
}

/// In a lexicon the words are mostly different, and what follows them comes from a small set.
fn is_lexicon(lines: &[&str], rows: &[Vec<&str>]) -> bool {
    let phones = || rows.iter().flat_map(|row| &row[1..]).filter(|field| !is_number(field));
    let distinct_phones = HashSet::from_iter(phones()).len();
    let distinct_words = HashSet::from_iter(rows.iter().map(|row| row[0])).len();
    let after_tab = |line: &&str| line.split_once('\t').map(|(_, phones)| phones.contains(' '));
    let is_tabbed = lines.iter().all(|line| after_tab(line).is_some())
        && lines.iter().any(|line| after_tab(line) == Some(true));
    let repeats_phones = 2 * distinct_phones <= phones().count() && distinct_phones <= MAX_PHONES;
    is_tabbed
        || rows.iter().all(|row| row.len() > 1)
            && distinct_phones > 0
            && repeats_phones
            && 2 * distinct_words > rows.len()
}

/// `read` for `read(2)`, which is how a lexicon lists a second pronunciation.
fn without_variant(word: &str) -> &str {
    let parts = word.strip_suffix(')').and_then(|word| word.rsplit_once('('));
    parts
        .filter(|(word, number)| !word.is_empty() && is_number(number))
        .map_or(word, |(word, _)| word)
}
