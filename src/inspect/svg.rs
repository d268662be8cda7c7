//! The few shapes that the pictures need, as SVG.

use super::page::escaped;

/// Pixels from the left and from the top.
pub(crate) type Point = (f64, f64);

/// Which part of a text lies at its point.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

pub(crate) struct Text {
    pub(crate) size: f64,
    pub(crate) anchor: Anchor,
    /// Degrees anticlockwise.
    pub(crate) angle: f64,
    pub(crate) colour: &'static str,
}

impl Text {
    pub(crate) const fn new(size: f64, anchor: Anchor) -> Self {
        Self { size, anchor, angle: 0.0, colour: "black" }
    }
}

pub(crate) struct Svg(String);

impl Svg {
    /// A white page.
    pub(crate) fn new((width, height): Point) -> Self {
        let mut svg = Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" font-family=\"sans-serif\">\n"
        ));
        svg.rectangle((0.0, 0.0), (width, height), "white");
        svg
    }

    pub(crate) fn rectangle(&mut self, (x, y): Point, (width, height): Point, colour: &str) {
        self.0 += &format!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{colour}\"/>\n"
        );
    }

    pub(crate) fn dot(&mut self, (x, y): Point, colour: &str) {
        self.0 += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"4\" fill=\"{colour}\"/>\n");
    }

    /// A line through `points`, whose dashes are `dash` long unless that is zero.
    pub(crate) fn line(&mut self, points: &[Point], colour: &str, width: f64, dash: usize) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.0 += &format!(
            "<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\" \
             stroke-dasharray=\"{dash}\"/>\n"
        );
    }

    /// One line of text, with the middle of its height at `y`.
    pub(crate) fn text(&mut self, (x, y): Point, style: &Text, text: &str) {
        let Text { size, anchor, angle, colour } = style;
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        self.0 += &format!(
            "<text transform=\"translate({x:.1} {y:.1}) rotate({})\" y=\"{:.1}\" font-size=\"{size}\" \
             text-anchor=\"{anchor}\" fill=\"{colour}\">{}</text>\n",
            0.0 - angle,
            0.35 * size,
            escaped(text)
        );
    }

    pub(crate) fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}
