//! A report of lines and grids, for a terminal or a notebook.

use std::borrow::Cow;
use std::fmt::{Display, Formatter};

use unicode_width::UnicodeWidthStr;

/// A token with a picture for each space and control character, so that it stays in its column.
pub(crate) fn visible(token: &str) -> Cow<'_, str> {
    if !token.contains(|c| c <= ' ') {
        return token.into();
    }
    let picture = |c| if c <= ' ' { char::from_u32(0x2400 + u32::from(c)).unwrap_or(c) } else { c };
    token.chars().map(picture).collect()
}

/// Tokens with spaces between them.
pub(super) fn phrase(tokens: &[String]) -> String {
    Vec::from_iter(tokens.iter().map(|token| visible(token))).join(" ")
}

/// `text` as it can stand between the tags of HTML or SVG.
pub(crate) fn escaped(text: &str) -> String {
    let plain =
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A figure to four digits, or to the unit if it is larger, without zeros at its end.
pub(super) fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..1e-3 => format!("{value:.3e}"),
        size => {
            let decimals = (3.0 - size.log10().floor()).max(1.0) as usize;
            format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
        }
    }
}

#[derive(Default)]
pub(crate) struct Page(Vec<Block>);

enum Block {
    Line(String),
    Grid(Grid),
}

/// Rows of cells. The last cell of a row that is too short takes up the rest of it.
pub(crate) struct Grid {
    /// Whether each column holds words, which are set to the left.
    is_text: Vec<bool>,
    /// Each with whether it is a heading.
    rows: Vec<(bool, Vec<String>)>,
}

impl Grid {
    pub(crate) fn new(columns: usize, text_columns: &[usize]) -> Self {
        Self {
            is_text: Vec::from_iter((0..columns).map(|at| text_columns.contains(&at))),
            rows: Vec::new(),
        }
    }

    pub(crate) fn heading(&mut self, cells: impl IntoIterator<Item: Into<String>>) {
        self.rows.push((true, cells.into_iter().map(Into::into).collect()));
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push((false, Vec::from_iter(cells)));
    }

    /// How many columns the cell at `column` of `cells` takes up.
    fn span(&self, cells: &[String], column: usize) -> usize {
        if column + 1 == cells.len() { self.is_text.len() - column } else { 1 }
    }

    fn html(&self) -> String {
        let mut html = String::from("<table>\n");
        for (is_heading, cells) in &self.rows {
            let tag = if *is_heading { "th" } else { "td" };
            html += "<tr>";
            for (column, cell) in cells.iter().enumerate() {
                let span = self.span(cells, column);
                let side = if self.is_text[column] || span > 1 { "left" } else { "right" };
                html += &format!(
                    "<{tag} colspan=\"{span}\" style=\"text-align: {side}\">{}</{tag}>",
                    escaped(cell)
                );
            }
            html += "</tr>\n";
        }
        html + "</table>\n"
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let width = |column| {
            let rows = self.rows.iter().filter(|(_, cells)| self.span(cells, column) == 1);
            rows.filter_map(|(_, cells)| cells.get(column))
                .map(|cell| cell.width())
                .fold(0, usize::max)
        };
        let widths = Vec::from_iter((0..self.is_text.len()).map(width));
        for (number, (is_heading, cells)) in self.rows.iter().enumerate() {
            let mut line = String::from(if *is_heading && number > 0 { "\n" } else { "" });
            for (column, cell) in cells.iter().enumerate() {
                let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                let is_left = self.is_text[column] || self.span(cells, column) > 1;
                line.extend(if is_left { ["  ", cell, &padding] } else { ["  ", &padding, cell] });
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl Page {
    pub(crate) fn line(&mut self, text: impl Into<String>) {
        self.0.push(Block::Line(text.into()));
    }

    pub(crate) fn grid(&mut self, grid: Grid) {
        self.0.push(Block::Grid(grid));
    }

    pub(crate) fn html(&self) -> String {
        let html = |block: &Block| match block {
            Block::Line(text) => format!("<p>{}</p>\n", escaped(text)),
            Block::Grid(grid) => grid.html(),
        };
        // The classes keep a notebook from reading the text between two dollar signs as TeX.
        let body = String::from_iter(self.0.iter().map(html));
        format!("<div class=\"tex2jax_ignore mathjax_ignore\">\n{body}</div>\n")
    }
}

impl Display for Page {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let mut gap = "";
        for block in &self.0 {
            match block {
                Block::Line(text) => writeln!(f, "{gap}{text}")?,
                Block::Grid(grid) => write!(f, "{gap}{grid}")?,
            }
            gap = if matches!(block, Block::Grid(_)) { "\n" } else { "" };
        }
        Ok(())
    }
}
