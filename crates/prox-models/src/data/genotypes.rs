//! New genotypes in the columns of a model: by its markers, counting its alleles, and with its means.

use std::collections::{HashMap, HashSet};

use prox_design::{
    Design, DesignRef, Marker, Part, Recombination, Recombined, Repeated, SideBySide,
};

use super::views::owned;
use crate::error::{ModelError, Result, check_size};
use crate::model::fitted::Model;
use crate::model::genotypes::{GenotypeRun, has_markers, markers_by_column};

/// A genotype counts one allele, and so this less the other's count.
const PLOIDY: f64 = 2.0;

/// Where a model's column is in a new matrix.
#[derive(Clone, Copy, Default)]
struct Found {
    column: usize,
    /// Whether it counts the other allele there.
    is_flipped: bool,
}

/// `x` in the columns of some `models` of one regression, of which there is at least one.
pub fn matched<'x>(models: &[Model], x: &'x dyn Design) -> Result<DesignRef<'x>> {
    let (known, n_cols) = (&*models[0].metadata.genotypes, models[0].metadata.n_inputs);
    if let Some(names) = models[0].column_names().filter(|_| !has_markers(known)) {
        require_places(names, x)?;
    }
    let given = if known.is_empty() { Vec::new() } else { GenotypeRun::all_of(x) };
    let found = if has_markers(known) && has_markers(&given) && known != given {
        by_marker(
            models,
            &markers_by_column(known, n_cols),
            &markers_by_column(&given, x.n_cols()),
        )?
    } else {
        check_size("x", "columns", n_cols, x.n_cols())?;
        if given.is_empty() || known == given {
            return Ok(DesignRef::Borrowed(x));
        }
        (0..n_cols).map(|column| Some(Found { column, is_flipped: false })).collect()
    };

    let mut means = vec![None; x.n_cols()];
    for (j, &mean) in known.iter().flat_map(|run| run.columns().zip(&run.means)) {
        if let Some(Found { column, is_flipped }) = found[j] {
            means[column] = Some(if is_flipped { PLOIDY - mean } else { mean });
        }
    }
    // Each run follows `x` again with the model's means, and is read in place of its columns there.
    let (mut parts, mut places) = (vec![Part::Matrix(x.into())], Vec::from_iter(0..x.n_cols()));
    let mut n_places = x.n_cols();
    for (first, run) in x.genotypes() {
        let Some(own) = run.means() else { continue };
        let means = Vec::from_iter(
            own.iter().zip(&means[first..]).map(|(&own, known)| known.unwrap_or(own)),
        );
        parts.push(Part::Matrix(DesignRef::Owned(run.imputed_with(&means)?)));
        (0..own.len()).for_each(|j| places[first + j] = n_places + j);
        n_places += own.len();
    }
    let (mut shifts, mut signs) = (vec![0.0; n_cols], Recombination::identity(n_cols));
    for j in (0..n_cols).filter(|&j| found[j].is_some_and(|found| found.is_flipped)) {
        shifts[j] = PLOIDY;
        signs.set(&[j], &[j], &[-1.0]);
    }
    // No model reads a column that was not found, so any other may stand there.
    let sources =
        Vec::from_iter(found.iter().map(|found| places[found.unwrap_or_default().column]));
    let ordered = owned(Repeated::new(owned(SideBySide::new(parts)?), sources));
    Ok(owned(Recombined::new(ordered.into_shifted(&shifts), signs.into())))
}

/// Refuses markers of `x` that a model has as plain columns with these `names`, in other places. It does not know
/// which allele those count, so they cannot be matched.
fn require_places(names: &[String], x: &dyn Design) -> Result<()> {
    for (first, run) in x.genotypes() {
        let known = HashSet::<&str>::from_iter(names.iter().map(String::as_str));
        for (j, name) in
            (first..).zip(run.markers().into_iter().flat_map(|all| all.iter().map(Marker::name)))
        {
            if known.contains(&*name) && names.get(j) != Some(&name) {
                let cause = "was another column in the fit, which had no alleles to match it by: give X as it was there";
                return Err(ModelError::Marker { name, cause: cause.into() });
            }
        }
    }
    Ok(())
}

/// For each of the `known` columns that some model uses, its place among the `given` ones. Columns that are no
/// markers pair in their order.
fn by_marker(
    models: &[Model],
    known: &[Option<&Marker>],
    given: &[Option<&Marker>],
) -> Result<Vec<Option<Found>>> {
    let others =
        |all: &[Option<&Marker>]| Vec::from_iter((0..all.len()).filter(|&j| all[j].is_none()));
    let (known_others, given_others) = (others(known), others(given));
    check_size("x", "columns beside its markers", known_others.len(), given_others.len())?;
    let mut found = vec![None; known.len()];
    for (j, column) in known_others.into_iter().zip(given_others) {
        found[j] = Some(Found { column, is_flipped: false });
    }
    let mut by_name = HashMap::<String, Vec<(usize, &Marker)>>::new();
    for (column, marker) in given.iter().enumerate().filter_map(|(j, marker)| Some((j, (*marker)?)))
    {
        by_name.entry(marker.name()).or_default().push((column, marker));
    }
    for model in models {
        for j in model.coefficients().indices().iter().map(|t| t / model.n_responses()) {
            if let (Some(marker), None) = (known[j], found[j]) {
                let namesakes = by_name.get(&marker.name()).map_or(&[][..], Vec::as_slice);
                let is_in_place = given.get(j) == Some(&Some(marker));
                found[j] = Some(if is_in_place {
                    Found { column: j, is_flipped: false }
                } else {
                    find(marker, namesakes)?
                });
            }
        }
    }
    Ok(found)
}

/// The one among its `namesakes` that has the `marker`'s alleles, and if several have, its locus too.
fn find(marker: &Marker, namesakes: &[(usize, &Marker)]) -> Result<Found> {
    let refusal = |cause: String| Err(ModelError::Marker { name: marker.name(), cause });
    let [counted, other] = marker.alleles();
    let mut fitting = Vec::from_iter(namesakes.iter().filter_map(|&(column, candidate)| {
        let is_flipped = !have_alleles([counted, other], candidate);
        let fits = !is_flipped || have_alleles([other, counted], candidate);
        fits.then_some((Found { column, is_flipped }, candidate))
    }));
    let n_fitting = fitting.len();
    fitting.retain(|(_, candidate)| n_fitting == 1 || candidate.locus() == marker.locus());
    match (&fitting[..], namesakes) {
        ([(found, _)], _) => Ok(*found),
        (_, []) => refusal("is used by the model, but is not in X".into()),
        (_, [(_, first), ..]) if n_fitting == 0 => refusal(format!(
            "had the alleles {counted}/{other} in the fit, but has {} in X",
            first.alleles().join("/")
        )),
        _ => refusal(format!("is in X {n_fitting} times: give each marker a name of its own")),
    }
}

/// Whether a `marker` has these `alleles` in this order. One that a file's samples lack agrees with any, but
/// the other must then agree.
fn have_alleles(alleles: [&str; 2], marker: &Marker) -> bool {
    let is_known = |allele: &str| !matches!(allele, "0" | ".");
    let pairs = alleles.into_iter().zip(marker.alleles());
    let mut compared = pairs.filter(|(a, b)| is_known(a) && is_known(b)).peekable();
    alleles == marker.alleles()
        || compared.peek().is_some() && compared.all(|(a, b)| a.eq_ignore_ascii_case(b))
}
