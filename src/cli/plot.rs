//! The picture of a comparison.

use plotters::prelude::*;

use crate::compare::Outcome;

/// Okabe and Ito's colours, which readers with colour blindness can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(153, 153, 153),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(0, 158, 115),
    RGBColor(0, 114, 178),
    RGBColor(0, 0, 0),
    RGBColor(213, 94, 0),
];

/// Perplexity against order, with a line for each smoother, as SVG. Unknown tokens are left out,
/// as their cost shows only how much a smoother sets aside for UNK.
pub(super) fn plot(corpus: &str, outcomes: &[Outcome]) -> String {
    let mut svg = String::new();
    draw(SVGBackend::with_string(&mut svg, (800, 520)), corpus, outcomes)
        .expect("drawing into a string succeeds");
    svg
}

fn draw(
    backend: SVGBackend<'_>,
    corpus: &str,
    outcomes: &[Outcome],
) -> Result<(), Box<dyn std::error::Error>> {
    // A figure that rests on the floor would flatten all the others.
    let point = |outcome: &Outcome| {
        let finite = outcome.metrics.zero_probability() + outcome.metrics.undefined() == 0;
        Some((outcome.order as f64, outcome.metrics.perplexity_excluding_oov().filter(|_| finite)?))
    };
    let heights = || outcomes.iter().filter_map(point).map(|(_, perplexity)| perplexity);
    let low = heights().fold(f64::MAX, f64::min) / 1.1;
    let high = heights().fold(1.0, f64::max) * 1.1;
    let first = outcomes[0].order;
    let last = outcomes[outcomes.len() - 1].order;
    let ticks = (0..=6).map(|step| low * 1.1 * (high / low / 1.21).powf(f64::from(step) / 6.0));
    let ticks = ticks.map(|tick| format!("{tick:.1e}").parse().unwrap_or(tick));

    let page = backend.into_drawing_area();
    page.fill(&WHITE)?;
    let (left, legend) = page.split_horizontally(610);
    let title = format!("Held-out perplexity on {}", corpus.replace(char::is_control, " "));
    let mut chart = ChartBuilder::on(&left)
        .caption(title, ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(70)
        .build_cartesian_2d(
            first as f64 - 0.15..last as f64 + 0.15,
            (low..high).log_scale().with_key_points(ticks.collect()),
        )?;
    let whole = |order: &f64| {
        if (order - order.round()).abs() < 1e-6 { format!("{order:.0}") } else { String::new() }
    };
    chart
        .configure_mesh()
        .disable_x_mesh()
        .bold_line_style(BLACK.mix(0.1))
        .light_line_style(TRANSPARENT)
        .x_labels(last - first + 2)
        .x_label_formatter(&whole)
        .y_label_formatter(&|perplexity| {
            format!("{perplexity:.*}", usize::from(*perplexity < 20.0))
        })
        .x_desc("order")
        .y_desc("perplexity of known tokens (lower is better)")
        .label_style(("sans-serif", 16))
        .draw()?;

    let smoothers = outcomes
        .iter()
        .take_while(|outcome| outcome.order == first)
        .map(|outcome| outcome.smoother);
    for ((smoother, colour), y) in smoothers.zip(COLOURS).zip((70..).step_by(28)) {
        let points: Vec<_> = outcomes
            .iter()
            .filter(|outcome| outcome.smoother == smoother)
            .filter_map(point)
            .collect();
        let label =
            if points.is_empty() { format!("{smoother} (infinite)") } else { smoother.to_owned() };
        chart
            .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4))?;
        legend.draw(&PathElement::new([(4, y + 6), (28, y + 6)], colour.stroke_width(3)))?;
        legend.draw(&Text::new(label, (36, y), ("sans-serif", 17)))?;
    }
    Ok(page.present()?)
}
