use std::error::Error;
use std::ops::Range;

use plotters::prelude::*;

use crate::results::one_line;
use crate::{BenchError, Results, Sample, Trace};

/// Okabe and Ito's, which colour-blind readers can tell apart, without their yellow.
const COLOURS: [u32; 7] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000];
/// Errors are cut off so many decades beyond the first errors and the least accuracy. Otherwise an
/// exact or a diverging solver would flatten all the other curves.
const MARGIN: f64 = 2.0;
/// More labels would crowd an axis.
const MOST_TICKS: usize = 12;
/// The clock's resolution, in seconds.
const LEAST_TIME: f64 = 1e-9;

impl Results {
    /// An SVG picture of each solver's error against its time, on logarithmic axes.
    pub fn svg(&self) -> Result<String, BenchError> {
        let mut svg = String::new();
        self.draw(&mut svg).map_err(|error| BenchError::Plot(error.to_string()))?;
        Ok(svg)
    }

    /// Each trace as logarithms of times and errors.
    fn curves(&self) -> Vec<Vec<(f64, f64)>> {
        let least = self.accuracies.iter().copied().fold(f64::MAX, f64::min);
        let firsts = self.traces.iter().filter_map(|trace| finite(trace).next());
        let largest = firsts.map(|sample| sample.error).fold(least, f64::max);
        let (bottom, top) = (least.log10() - MARGIN, largest.log10() + MARGIN);
        let point = |sample: &Sample| {
            let (time, error) = (sample.time.as_secs_f64().max(LEAST_TIME), sample.error.max(0.0));
            (time.log10(), error.log10().clamp(bottom, top))
        };
        self.traces.iter().map(|trace| finite(trace).map(point).collect()).collect()
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn Error>> {
        let curves = self.curves();
        let (times, errors): (Vec<f64>, Vec<f64>) = curves.iter().flatten().copied().unzip();
        let (times, errors) = (decades(&times), decades(&errors));
        let ticks = |axis: &Range<f64>| ((axis.end - axis.start) as usize + 1).min(MOST_TICKS);
        let ticks = [ticks(&times), ticks(&errors)];
        let area = SVGBackend::with_string(svg, (800, 500)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(25)
            .x_label_area_size(45)
            .y_label_area_size(70)
            .build_cartesian_2d(times, errors)?;
        let font = ("sans-serif", 17);
        chart
            .configure_mesh()
            .x_labels(ticks[0])
            .y_labels(ticks[1])
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .x_desc("seconds")
            .y_desc(one_line(&self.error_name))
            .x_label_formatter(&power_of_ten)
            .y_label_formatter(&power_of_ten)
            .label_style(font)
            .draw()?;
        for ((trace, curve), colour) in self.traces.iter().zip(curves).zip(COLOURS.iter().cycle()) {
            let [_, red, green, blue] = colour.to_be_bytes();
            let style = RGBColor(red, green, blue).filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(curve, style).point_size(2))?
                .label(one_line(&trace.name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        // Curves fall from the upper left to the lower right.
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerLeft).label_font(font);
        legend.background_style(WHITE.mix(0.8)).draw()?;
        Ok(area.present()?)
    }
}

fn finite(trace: &Trace) -> impl Iterator<Item = &Sample> {
    trace.samples.iter().filter(|sample| sample.error < f64::INFINITY)
}

/// Whole numbers around `logarithms`, at least one apart.
fn decades(logarithms: &[f64]) -> Range<f64> {
    let start = logarithms.iter().copied().reduce(f64::min).unwrap_or(0.0).floor();
    start..logarithms.iter().copied().fold(start + 1.0, f64::max).ceil()
}

/// The label of a tick, which is empty between two decades.
fn power_of_ten(logarithm: &f64) -> String {
    let exponent = logarithm.round();
    if (logarithm - exponent).abs() < 1e-6 {
        format!("1e{}", exponent as i32)
    } else {
        String::new()
    }
}
