//! Responses as users have them: classes, and the columns of a survival table.

use faer::Mat;
use prox_models::ColumnType::{Dates, Durations, Flags, Labels, Numbers};
use prox_models::{ColumnType, FamilySpec, Regression, Response, SurvivalColumns};

#[test]
fn classes_are_coded_as_their_family_needs() {
    let code = |labels: &[&str], name: &str| {
        Response::from_labels(labels)?.code(&FamilySpec { name: name.into(), parameters: vec![] })
    };
    assert_eq!(code(&["b", "a", "b"], "binomial").unwrap().y, [1.0, 0.0, 1.0]);
    assert_eq!(code(&["b", "a"], "multinomial").unwrap().y, [0.0, 1.0, 1.0, 0.0]);
    assert_eq!(code(&["b", "a", "c"], "multinomial").unwrap().family.parameters(), [3.0]);
    for (labels, name, message) in [
        (&["a", "a"][..], "binomial", "y has only one class, \"a\""),
        (&["a", "b", "c"], "binomial", "y has 3 classes, which needs family=\"multinomial\""),
        (&["a", "b"], "poisson", "y does not suit the family poisson"),
    ] {
        assert_eq!(code(labels, name).err().unwrap().to_string(), message);
    }
}

#[test]
fn survival_columns_are_found_or_refused_by_name() {
    let find = |columns: &[(&str, ColumnType)]| SurvivalColumns::find(columns);
    let found = find(&[("strata", Labels), ("status", Numbers), ("duration", Durations)]).unwrap();
    assert_eq!((found.time, found.event, found.stratum), (2, 1, Some(0)));
    let late = find(&[("event", Flags), ("start", Numbers), ("stop", Numbers)]).unwrap();
    assert_eq!((late.start, late.time, late.event), (Some(1), 2, 0));
    for other in ["t_start", "id", "CNSR", "stop"] {
        let refusal =
            find(&[("time", Numbers), ("event", Flags), (other, Numbers)]).unwrap_err().to_string();
        assert!(refusal.contains(other) && refusal.contains("Cox takes only"), "{refusal}");
    }
    assert!(find(&[("time", Dates), ("event", Flags)]).unwrap_err().to_string().contains("dates"));
}

#[test]
fn a_cox_model_scores_other_rows() {
    let x = Mat::from_fn(40, 1, |i, _| (i as f64).sin());
    let times = Vec::from_iter((0..40).map(|i| (1 + i % 3) as f64 * (-x[(i, 0)]).exp()));
    let rows = |n: usize| Response::survival(times[..n].to_vec(), &vec![1.0; n], None).unwrap();
    let model = Regression::from_response(&x, rows(40)).unwrap().fit(0.01).unwrap();
    let score =
        |n: usize| model.deviance_explained_of(x.subrows(0, n), rows(n), None, None).unwrap();
    assert!((score(40) - model.deviance_explained()).abs() < 1e-9 && score(20) > 0.05);
}
