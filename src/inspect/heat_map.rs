//! The picture of a table.

use unicode_width::UnicodeWidthStr;

use super::page::{figure, phrase, visible};
use super::svg::{Anchor, Svg, Text};
use super::table::Table;
use crate::error::excerpt;

/// The most columns for which cells are large enough to hold their figures.
const FIGURED_COLUMNS: usize = 16;

/// The size of a label, and a generous guess at the width of its letters.
const LABEL: f64 = 13.0;
const LETTER: f64 = 8.0;

/// From white at a `depth` of 0 to dark blue at 1.
fn colour(depth: f64) -> String {
    let [red, green, blue] =
        [8.0, 69.0, 148.0].map(|full: f64| (255.0 + (full - 255.0) * depth) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Table {
    /// The probabilities as a heat map, in SVG. The colour deepens with the square root of the
    /// probability, so that small ones show too.
    pub fn heat_map(&self) -> String {
        let contexts =
            Vec::from_iter(self.contexts.iter().map(|context| excerpt(&phrase(context))));
        let tokens = Vec::from_iter(self.tokens.iter().map(|token| excerpt(&visible(token))));
        let room = |labels: &[String]| {
            LETTER * labels.iter().map(|label| label.width()).fold(0, usize::max) as f64
        };
        let has_figures = tokens.len() <= FIGURED_COLUMNS;
        let cell = if has_figures { 44.0 } else { 20.0 };
        let left = 24.0 + room(&contexts);
        let top = 56.0 + room(&tokens);
        let width = cell * tokens.len() as f64;
        let bottom = top + cell * contexts.len() as f64;
        let title = format!("P(column | row) under {}", self.method);
        let page_width = (left + width.max(260.0)).max(12.0 + LETTER * title.width() as f64) + 16.0;
        let mut svg = Svg::new((page_width, bottom + 64.0));
        svg.text((12.0, 22.0), &Text::new(15.0, Anchor::Start), &title);

        let highest = self.probs.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let upright = Text { angle: 90.0, ..Text::new(LABEL, Anchor::Start) };
        for (column, token) in tokens.iter().enumerate() {
            svg.text((left + cell * (column as f64 + 0.5), top - 8.0), &upright, token);
        }
        for (row, context) in contexts.iter().enumerate() {
            let y = top + cell * row as f64;
            svg.text((left - 8.0, y + cell / 2.0), &Text::new(LABEL, Anchor::End), context);
            if self.probs[[row, 0]].is_nan() {
                svg.rectangle((left, y), (width, cell), "#dddddd");
                svg.text(
                    (left + 8.0, y + cell / 2.0),
                    &Text::new(LABEL, Anchor::Start),
                    "undefined",
                );
                continue;
            }
            for (column, &prob) in self.probs.row(row).indexed_iter() {
                let x = left + cell * column as f64;
                let depth = (prob / highest).sqrt();
                svg.rectangle((x, y), (cell, cell), &colour(depth));
                if has_figures && prob >= 0.005 {
                    let colour = if depth > 0.55 { "white" } else { "black" };
                    let style = Text { colour, ..Text::new(12.0, Anchor::Middle) };
                    svg.text((x + cell / 2.0, y + cell / 2.0), &style, &format!("{prob:.2}"));
                }
            }
        }
        let right = left + width;
        svg.line(
            &[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)],
            "#999999",
            1.0,
            0,
        );
        draw_scale(&mut svg, left, bottom + 18.0, highest);
        svg.finish()
    }
}

fn draw_scale(svg: &mut Svg, left: f64, top: f64, highest: f64) {
    const STEPS: u8 = 40;
    const WIDTH: f64 = 240.0;
    for step in 0..STEPS {
        let depth = f64::from(step) / f64::from(STEPS);
        svg.rectangle(
            (left + WIDTH * depth, top),
            (WIDTH / f64::from(STEPS), 12.0),
            &colour(depth),
        );
    }
    for depth in [0.0, 0.5, 1.0] {
        let label = figure((highest * depth * depth * 1e6).round() / 1e6);
        svg.text((left + WIDTH * depth, top + 24.0), &Text::new(12.0, Anchor::Middle), &label);
    }
}
