//! Telling text with one document on each line from the files that people give in its place.
//!
//! Each test asks nearly every line of the head to agree, so prose that merely has tabs, commas or
//! braces in it passes.

use std::path::Path;

use super::compression::ending;
use super::content::{Content, HEAD_BYTES, HEAD_LINES};
use super::lines::content;
use super::weighting::LineWeights;
use crate::error::{Error, Result};

/// What text is read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be scored. One line alone is taken as meant, whatever it looks like.
    Scoring,
    /// To learn from, with a tokenizer that can cut text without spaces.
    Learning,
    /// To learn from, in words between spaces.
    LearningSpacedWords,
}

/// Collects the head of an input, and judges it once.
pub(super) struct ProseCheck {
    pub(super) purpose: Purpose,
    /// Whether the lines were handed over by a program, which may have meant them as paths.
    pub(super) from_program: bool,
    /// Where each line has a weight, which is no part of its text.
    pub(super) weights: Option<LineWeights>,
    pub(super) head: Vec<u8>,
}

impl ProseCheck {
    /// Adds the next bytes, and says whether the head is complete.
    pub(super) fn add(&mut self, bytes: &[u8]) -> bool {
        self.head.extend(&bytes[..bytes.len().min(HEAD_BYTES - self.head.len())]);
        let lines = memchr::memchr_iter(b'\n', &self.head).count();
        self.head.len() == HEAD_BYTES || lines >= HEAD_LINES
    }

    pub(super) fn judge(&self, name: &Path) -> Result<()> {
        let text = String::from_utf8_lossy(&self.head);
        let mut lines: Vec<&str> = text.lines().map(content).collect();
        if self.head.len() == HEAD_BYTES && lines.len() > 1 {
            lines.pop();
        }
        if let Some(place) = &self.weights {
            lines.iter_mut().for_each(|line| *line = content(place.split(line).0));
        }
        lines.retain(|line| !line.is_empty());
        lines.truncate(HEAD_LINES);
        let ending = ending(name);
        let problem = match self.purpose {
            _ if lines.is_empty() => return Ok(()),
            Purpose::Scoring if lines.len() == 1 && !ending.contains("json") => return Ok(()),
            _ if nearly_all(&lines, is_record) => {
                "it is JSON Lines; name the member that holds the text with --field"
            }
            _ if ending == "json" && lines[0].starts_with(['[', '{']) => {
                "it is one JSON document; write it as JSON Lines, and name the text with --field"
            }
            _ if Content::of(&self.head) == Content::TextCounts => {
                "it holds counts, not text; train and count read those with --from-text-counts"
            }
            _ if lines.len() > 1 && nearly_all(&lines, is_counted_phrase) => {
                "it holds counts, a phrase and a number on each line; n-gram counts are read with \
                 --from-text-counts, and phrases with --line-weights"
            }
            _ if is_table(&lines, &ending) => {
                "it is a table, not one document a line; name the column of text with --field"
            }
            _ if self.names_files(&lines) => {
                "its lines are the names of files; give the files themselves (in a Python list, \
                 each as a pathlib.Path)"
            }
            Purpose::LearningSpacedWords if lacks_spaces(&lines) => {
                "it is written without spaces, so whole lines would be words; use --tokenizer \
                 characters"
            }
            _ => return Ok(()),
        };
        Err(Error::file(
            name,
            format!("{problem}, or take the lines as they are with --plain-text"),
        ))
    }

    fn names_files(&self, lines: &[&str]) -> bool {
        const ENDINGS: [&str; 7] = ["txt", "text", "jsonl", "json", "csv", "tsv", "counts"];
        let is_name = |line: &str| {
            let could_be_path = self.from_program || line.contains(['.', '/']);
            could_be_path && Path::new(line).is_file()
                || self.from_program && ENDINGS.contains(&&*ending(line.as_ref()))
        };
        // A misspelt name exists nowhere, but has no space in it.
        lines.iter().all(|line| !line.contains(' ') || Path::new(line).is_file())
            && 2 * lines.iter().filter(|line| is_name(line)).count() >= lines.len()
    }
}

/// Whether `test` holds for nine in ten, which leaves room for a title or a header.
fn nearly_all<T>(items: &[T], test: impl Fn(&T) -> bool) -> bool {
    10 * items.iter().filter(|item| test(item)).count() >= 9 * items.len()
}

fn is_record(line: &&str) -> bool {
    let members = line.trim_start_matches('[').strip_prefix('{').unwrap_or_default();
    let name = members.trim_start().strip_prefix('"').and_then(|name| name.split_once('"'));
    name.is_some_and(|(_, value)| value.trim_start().starts_with(':'))
}

fn is_counted_phrase(line: &&str) -> bool {
    line.split_once('\t').is_some_and(|(_, count)| count.parse::<u64>().is_ok())
}

/// Rows of equal width are a table if the name says so, or if they have a header or a column of
/// numbers.
fn is_table(lines: &[&str], ending: &str) -> bool {
    let named = matches!(ending, "csv" | "tsv");
    let text = lines.join("\n");
    let has_columns = |delimiter: char| {
        let rows = rows(&text, delimiter);
        let width = rows[rows.len() / 2].len();
        // Prose puts a space after its commas, and tables do not.
        let fits = |row: &&Vec<&str>| row.len() == width && (named || !row[1].starts_with(' '));
        if width < 2 || rows.len() < 2 {
            return false;
        }
        let even: Vec<&Vec<&str>> = rows.iter().filter(fits).collect();
        if named {
            return 3 * even.len() >= 2 * rows.len();
        }
        10 * even.len() >= 9 * rows.len() && even.len() > 2 && has_header_or_numbers(&even)
    };
    let quoted = |line: &&str| line.starts_with('"') && line.ends_with('"');
    named && lines.iter().any(quoted) || [',', '\t', ';', '|'].into_iter().any(has_columns)
}

fn has_header_or_numbers(rows: &[&Vec<&str>]) -> bool {
    let body = &rows[1..];
    let is_label = |field: &&str| field.chars().all(|c| c.is_alphanumeric() || "_\"".contains(c));
    let is_numeric = |column: usize| body.iter().all(|row| row[column].parse::<f64>().is_ok());
    let has_text = nearly_all(body, |row| row.iter().any(|field| field.contains(' ')));
    has_text && (rows[0].iter().all(is_label) || (0..rows[0].len()).any(is_numeric))
}

/// The fields of each row. A field that starts with a quote runs to its closing quote.
fn rows(text: &str, delimiter: char) -> Vec<Vec<&str>> {
    let mut rows = Vec::new();
    let mut row = Vec::new();
    let mut start = 0;
    let mut quoted = false;
    for (at, c) in text.char_indices() {
        if c == '"' && text[start..].starts_with('"') && delimiter != '\t' {
            quoted = !quoted;
        } else if !quoted && (c == delimiter || c == '\n') {
            row.push(&text[start..at]);
            start = at + 1;
            if c == '\n' {
                rows.push(std::mem::take(&mut row));
            }
        }
    }
    row.push(&text[start..]);
    rows.push(row);
    rows
}

/// Whether most of the text is in runs of Chinese, Japanese or Thai and its neighbours that are
/// too long to be words.
fn lacks_spaces(lines: &[&str]) -> bool {
    // In about a Chinese character's worth of text. The alphabets need some three letters for it.
    let weight = |c: char| match c {
        '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' => 3,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => 1,
        _ => 0,
    };
    let mut unspaced = 0;
    let mut others = 0;
    for line in lines {
        let longest_word = if line.contains([' ', '\t']) { 3 * 7 } else { 3 * 2 };
        for run in line.split_ascii_whitespace() {
            if run.chars().map(weight).sum::<usize>() > longest_word {
                unspaced += run.len();
            } else {
                others += run.len();
            }
        }
    }
    unspaced > others
}
