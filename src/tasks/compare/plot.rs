//! The picture of a comparison.

use super::Outcome;
use crate::inspect::svg::{Anchor, Point, Svg, Text};

/// Colours, mostly Okabe and Ito's, which readers with colour blindness can tell apart.
const COLOURS: [&str; 9] = [
    "#999999", "#e69f00", "#cc79a7", "#56b4e9", "#009e73", "#0072b2", "#000000", "#d55e00",
    "#882255",
];

/// The corners of the chart.
const LEFT: f64 = 86.0;
const RIGHT: f64 = 594.0;
const TOP: f64 = 56.0;
const BOTTOM: f64 = 460.0;

const LEGEND_STEP: f64 = 28.0;

/// Perplexity against order, with a line for each smoother, as SVG. `corpus` is named in the title.
/// Unknown tokens are left out, as their cost shows only how much a smoother sets aside for UNK.
pub fn plot(corpus: &str, outcomes: &[Outcome]) -> String {
    let mut smoothers = Vec::new();
    for outcome in outcomes {
        if !smoothers.contains(&outcome.smoother) {
            smoothers.push(outcome.smoother);
        }
    }
    let longest_name = smoothers.iter().map(|name| name.chars().count()).fold(17, usize::max);
    let width = RIGHT + 60.0 + 9.5 * longest_name as f64;
    let height = (TOP + LEGEND_STEP * smoothers.len() as f64).max(BOTTOM) + 60.0;
    let mut svg = Svg::new((width, height));
    let title = format!("Held-out perplexity on {corpus}");
    svg.text((LEFT, TOP / 2.0), &Text::new(20.0, Anchor::Start), &title);
    let axes = Axes::around(outcomes);
    axes.draw(outcomes, &mut svg);

    for (number, smoother) in smoothers.into_iter().enumerate() {
        // Each further round of the colours has longer dashes, and starts one colour later.
        let round = number / COLOURS.len();
        let colour = COLOURS[(number + round) % COLOURS.len()];
        let dash = 6 * round;
        let own = outcomes.iter().filter(|outcome| outcome.smoother == smoother);
        let points: Vec<Point> = own
            .filter_map(|outcome| Some((axes.x(outcome.order), axes.y(height_of(outcome)?))))
            .collect();
        svg.line(&points, colour, 2.0, dash);
        points.iter().for_each(|&point| svg.dot(point, colour));

        let y = TOP + LEGEND_STEP * (number as f64 + 0.5);
        let remark = if points.is_empty() { " (infinite)" } else { "" };
        svg.line(&[(RIGHT + 16.0, y), (RIGHT + 46.0, y)], colour, 3.0, dash);
        svg.text(
            (RIGHT + 54.0, y),
            &Text::new(15.0, Anchor::Start),
            &format!("{smoother}{remark}"),
        );
    }
    svg.finish()
}

/// `None` for a figure that rests on the floor, which would flatten all the others.
fn height_of(outcome: &Outcome) -> Option<f64> {
    outcome.metrics.perplexity_excluding_oov().filter(|_| !outcome.is_floored())
}

/// The ranges of the orders, and of the logs of the perplexities.
struct Axes {
    orders: (f64, f64),
    ln_heights: (f64, f64),
}

/// The lowest and the highest of `values`, with a margin on each side.
fn range(values: impl Iterator<Item = f64> + Clone, margin: f64) -> (f64, f64) {
    let low = values.clone().reduce(f64::min).unwrap_or(0.0);
    (low - margin, values.fold(low, f64::max) + margin)
}

impl Axes {
    fn around(outcomes: &[Outcome]) -> Self {
        Self {
            orders: range(outcomes.iter().map(|outcome| outcome.order as f64), 0.15),
            ln_heights: range(outcomes.iter().filter_map(height_of).map(f64::ln), 0.1),
        }
    }

    fn x(&self, order: usize) -> f64 {
        let (low, high) = self.orders;
        LEFT + (RIGHT - LEFT) * (order as f64 - low) / (high - low)
    }

    fn y(&self, perplexity: f64) -> f64 {
        let (low, high) = self.ln_heights;
        BOTTOM - (BOTTOM - TOP) * (perplexity.ln() - low) / (high - low)
    }

    fn draw(&self, outcomes: &[Outcome], svg: &mut Svg) {
        let label = Text::new(15.0, Anchor::Middle);
        let (low, high) = self.ln_heights;
        let mut ticks = Vec::from_iter((0..7).map(|step| {
            let exact = (low + (high - low) * (f64::from(step) + 0.5) / 7.0).exp();
            format!("{exact:.1e}").parse().unwrap_or(exact)
        }));
        ticks.dedup();
        for tick in ticks.into_iter().filter(|tick| (low..high).contains(&tick.ln())) {
            let y = self.y(tick);
            svg.line(&[(LEFT, y), (RIGHT, y)], "#e5e5e5", 1.0, 0);
            svg.text((LEFT - 8.0, y), &Text::new(15.0, Anchor::End), &tick.to_string());
        }
        for same in outcomes.chunk_by(|a, b| a.order == b.order) {
            svg.text((self.x(same[0].order), BOTTOM + 16.0), &label, &same[0].order.to_string());
        }
        svg.line(&[(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)], "black", 1.0, 0);
        svg.text(((LEFT + RIGHT) / 2.0, BOTTOM + 40.0), &label, "order");
        let upright = Text { angle: 90.0, ..label };
        svg.text(
            (18.0, (TOP + BOTTOM) / 2.0),
            &upright,
            "perplexity of known tokens (lower is better)",
        );
    }
}
