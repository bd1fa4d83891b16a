use super::rounding::ROUNDING;
use crate::results::{Certificate, Report};

/// The report at the fraction `t` of the way between the solutions at two strengths, if it proves `tol`.
///
/// `bend` is the fall in the strength times the rise in the penalty at the strength 1.
pub fn interpolated(ends: [Report; 2], t: f64, bend: f64, tol: f64) -> Option<Report> {
    let [Some(first), Some(last)] = ends.map(|end| end.certificate.and(end.gap)) else {
        return None;
    };
    let excess = t * (1.0 - t) * bend.max(0.0);
    let objective = (1.0 - t) * ends[0].objective + t * ends[1].objective + excess;
    let gap = (1.0 - t) * first + t * last + excess + ROUNDING * objective;
    let certificate = Some(Certificate::DualityGap);
    (gap <= tol * objective).then_some(Report {
        certificate,
        objective,
        gap: Some(gap),
        ..Report::default()
    })
}
