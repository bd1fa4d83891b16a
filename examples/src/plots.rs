//! SVG plots of a cross-validation.

use plotters::coord::combinators::LogCoord;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use proximal::models::CrossValidation;

use crate::Result;

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<LogCoord<f64>, RangedCoordf64>>;

const COLOURS: [u32; 10] = [
    0x1f77b4, 0xff7f0e, 0x2ca02c, 0xd62728, 0x9467bd, 0x8c564b, 0xe377c2, 0x393b79, 0xbcbd22,
    0x17becf,
];

fn colour(index: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[index % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

/// The spread of each group's contribution against alpha.
pub fn path(cv: &CrossValidation) -> Result<String> {
    let summaries: Vec<_> = cv.path.iter().map(|model| model.summary()).collect();
    let rows = || summaries.iter().flat_map(|summary| &summary.groups);
    let top = rows().map(|row| row.spread).fold(0.0, f64::max);
    draw(cv, "spread of the contribution", top, SeriesLabelPosition::UpperRight, |chart| {
        for (order, group) in summaries[0].groups.iter().enumerate() {
            let spreads = rows().filter(|row| row.group == group.group).map(|row| row.spread);
            let points = cv.path.iter().map(|model| model.alpha()).zip(spreads);
            let style = colour(order).stroke_width(2);
            chart
                .draw_series(LineSeries::new(points, style))?
                .label(&group.name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        Ok(())
    })
}

/// The held-out score and its standard error against alpha.
pub fn curve(cv: &CrossValidation) -> Result<String> {
    let points = || cv.path.iter().map(|model| model.alpha()).zip(cv.scores.iter().copied());
    let bars = || points().zip(&cv.standard_errors).map(|((x, y), e)| [(x, y - e), (x, y + e)]);
    let top = bars().map(|bar| bar[1].1).fold(0.0, f64::max);
    draw(cv, "held-out deviance", top, SeriesLabelPosition::UpperLeft, |chart| {
        chart.draw_series(bars().map(|bar| PathElement::new(bar, colour(0).mix(0.4))))?;
        chart.draw_series(LineSeries::new(points(), colour(0).stroke_width(2)))?;
        Ok(())
    })
}

/// Axes with the two chosen alphas marked, around what `fill` draws.
fn draw(
    cv: &CrossValidation,
    quantity: &str,
    top: f64,
    legend: SeriesLabelPosition,
    fill: impl FnOnce(&mut Chart<'_, '_>) -> Result<()>,
) -> Result<String> {
    let (mut svg, top) = (String::new(), 1.05 * top);
    {
        let area = SVGBackend::with_string(&mut svg, (800, 500)).into_drawing_area();
        area.fill(&WHITE)?;
        let alphas = cv.path[cv.path.len() - 1].alpha()..cv.path[0].alpha();
        let mut chart = ChartBuilder::on(&area)
            .margin(15)
            .x_label_area_size(45)
            .y_label_area_size(60)
            .build_cartesian_2d(alphas.log_scale(), 0.0..top)?;
        let font = ("sans-serif", 17);
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().x_desc("alpha").y_desc(quantity).label_style(font).draw()?;
        fill(&mut chart)?;
        let choices =
            [(&cv.best, "best", 1.0), (&cv.one_standard_error, "one standard error", 0.3)];
        for (choice, name, shade) in choices {
            let (alpha, style) = (choice.model.alpha(), BLACK.mix(shade));
            chart
                .draw_series(LineSeries::new([(alpha, 0.0), (alpha, top)], style))?
                .label(name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut labels = chart.configure_series_labels();
        labels.position(legend).label_font(font).background_style(WHITE.mix(0.8)).draw()?;
        area.present()?;
    }
    Ok(svg)
}
