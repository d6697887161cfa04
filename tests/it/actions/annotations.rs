//! What a gate with many regressions tells GitHub.

use crate::report::{print, synthetic};

#[test]
fn there_are_ten_errors_at_most_and_the_worst_come_first() {
    let ids = Vec::from_iter((1..=14).map(|number| format!("group/op{number}")));
    let slower = |(at, id): (usize, &'_ String)| (id.clone(), 1.2 + (at * 5 % 14) as f64 / 10.0);
    let cases = Vec::from_iter(ids.iter().enumerate().map(slower));
    let verdicts = Vec::from_iter(cases.iter().map(|it| (it.0.as_str(), "regressed", it.1)));
    let text = print(synthetic::gate(1, &verdicts), "annotations");
    let errors = Vec::from_iter(text.lines().filter(|it| it.starts_with("::error")));
    assert_eq!(errors.len(), 10, "{text}");
    assert!(
        errors[0].contains("group/op12 ") && errors[1].contains("group/op9 "),
        "{text}"
    );
    assert!(
        errors[9].ends_with("5 more are in the step's summary"),
        "{text}"
    );
}
