//! The runs so far, as a Markdown table.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::run::Run;
use crate::situation::{Expected, Situation};

/// The share of cases that identical sides must leave `unchanged`.
const UNCHANGED_PERCENT: usize = 90;

pub fn markdown(runs: &[Run]) -> String {
    let mut table = "| Situation | Required | Right runs | Met | Cases \
                     | Time ratio: median (range) | Seconds after seeding |\n\
                     |---|---|---|---|---|---|---|\n"
        .to_owned();
    for &situation in Situation::value_variants() {
        let runs: Vec<_> = runs.iter().filter(|r| r.situation == situation).collect();
        table += &format!("| {} |\n", row(situation, &runs).join(" | "));
    }
    table
}

fn row(situation: Situation, runs: &[&Run]) -> [String; 7] {
    let (expected, least, of) = situation.required();
    let cases: Vec<_> = runs.iter().flat_map(|run| &run.cases).collect();
    let right = runs.iter().filter(|run| run.faults().is_empty()).count();
    let mut is_met = right * of >= least * runs.len();
    let mut required = format!("{least} of {of}");
    if situation == Situation::Identical {
        let unchanged = cases.iter().filter(|it| it.verdict == "unchanged").count();
        is_met &= unchanged * 100 >= UNCHANGED_PERCENT * cases.len();
        required += &format!("; {UNCHANGED_PERCENT}% `unchanged`");
    }
    let met = match (is_met, runs.len()) {
        (_, 0) => "not run",
        (true, done) if done < of => "so far",
        (true, _) => "yes",
        (false, _) => "**no**",
    };
    let faults = tally(runs.iter().flat_map(|run| run.faults()));
    let right = format!("{right} of {}; {faults}", runs.len());
    let changed = (cases.iter()).filter(|it| match expected {
        Expected::Blame(id, _) => it.id == id,
        _ => true,
    });
    let estimates = changed.filter_map(|case| Some(case.time_ratio?.estimate));
    let mut ratios = Vec::from_iter(spread(estimates, 3));
    let bounds = cases.iter().filter(|case| case.gate.lower_bound).count();
    ratios.extend((bounds > 0).then(|| format!("a lower bound in {bounds}")));
    let long = spread(runs.iter().filter_map(|run| run.long_ratio), 3);
    ratios.extend(long.map(|long| format!("long runs {long}")));
    let [required, met] = [required, met.to_owned()].map(|it| match least {
        0 => String::new(),
        _ => it,
    });
    [
        situation.words().1,
        required,
        right.trim_end_matches("; ").to_owned(),
        met,
        tally(cases.iter().map(|case| case.verdict.as_str())),
        ratios.join("; "),
        spread(runs.iter().map(|run| run.after_seeding), 0).unwrap_or_default(),
    ]
}

fn tally<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    let counts = counts.iter().map(|(word, count)| format!("{count} {word}"));
    counts.collect::<Vec<_>>().join(", ")
}

fn spread(values: impl Iterator<Item = f64>, decimals: usize) -> Option<String> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let (low, high, count) = (values.first()?, values.last()?, values.len());
    let median = (values[(count - 1) / 2] + values[count / 2]) / 2.0;
    Some(format!(
        "{median:.decimals$} ({low:.decimals$}–{high:.decimals$})"
    ))
}
