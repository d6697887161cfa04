//! The runs so far, as a Markdown table.

use clap::ValueEnum;

use crate::situation::{Case, Run, Situation};

const VERDICTS: [&str; 4] = ["regressed", "improved", "unchanged", "inconclusive"];

pub fn markdown(runs: &[Run]) -> String {
    let mut table = "| Situation | Required | Runs (beside the hog) | Runs with a regression \
                     | Cases | Time ratio: median (range) | Median run |\n\
                     |---|---|---|---|---|---|---|\n"
        .to_owned();
    for &situation in Situation::value_variants() {
        let runs: Vec<_> = runs.iter().filter(|r| r.situation == situation).collect();
        table += &row(situation, &runs);
    }
    table
}

fn describe(situation: Situation) -> [&'static str; 2] {
    match situation {
        Situation::Identical => [
            "identical sides, both stores",
            "at most 1 failed gate in 20; at least 85% `unchanged`",
        ],
        Situation::Criterion => ["the same, by Criterion's comparison", ""],
        Situation::Slower => ["Redis 10% slower", "caught in 18 of 20"],
        Situation::Stalls => ["the same 10% in one stall a second", "caught in 4 of 5"],
        Situation::Synced => [
            "MySQL commits from unsynced to synced",
            "caught in 3 of 3; reads not blamed",
        ],
        Situation::SmallRedo => [
            "MySQL with an 8 MiB redo log",
            "never `improved`; agrees with long runs",
        ],
        Situation::IdenticalWrites => ["identical sides, MySQL updates", "as for identical sides"],
    }
}

fn row(situation: Situation, runs: &[&Run]) -> String {
    let [title, required] = describe(situation);
    let count = |test: fn(&Run) -> bool| runs.iter().filter(|run| test(run)).count();
    let hogged = count(|run| run.beside_hog);
    let failed = count(|run| run.cases.iter().any(|case| case.verdict == "regressed"));
    let cases = runs.iter().flat_map(|run| &run.cases);
    // Here the read and the write have different right answers.
    let groups: &[&str] = match situation {
        Situation::Synced => &["write", "read"],
        _ => &[""],
    };
    let (mut verdicts, mut ratios) = (Vec::new(), Vec::new());
    for group in groups {
        let cases: Vec<_> = cases.clone().filter(|c| c.id.starts_with(group)).collect();
        let label = if group.is_empty() { "" } else { "s: " };
        let estimates = cases.iter().filter_map(|case| Some(case.ratio?.estimate));
        verdicts.push(format!("{group}{label}{}", tally(&cases)));
        ratios.extend(spread(estimates).map(|text| format!("{group}{label}{text}")));
    }
    if let Some(long) = spread(runs.iter().filter_map(|run| run.long_ratio)) {
        let agreeing = count(|run| {
            let both = run.long_ratio.zip(run.cases.first().and_then(|c| c.ratio));
            both.is_some_and(|(long, gate)| (gate.low..=gate.high).contains(&long))
        });
        let all = runs.len();
        ratios.push(format!(
            "long runs {long}, inside the gate's interval in {agreeing} of {all}"
        ));
    }
    let seconds = sorted(runs.iter().map(|run| run.seconds));
    let time = median(&seconds).map_or(String::new(), |seconds| format!("{seconds:.0} s"));
    let (done, verdicts, ratios) = (runs.len(), verdicts.join("; "), ratios.join("; "));
    format!(
        "| {title} | {required} | {done} ({hogged}) | {failed} | {verdicts} | {ratios} | {time} |\n"
    )
}

fn tally(cases: &[&Case]) -> String {
    let counts = VERDICTS.iter().filter_map(|verdict| {
        let count = cases.iter().filter(|case| case.verdict == *verdict).count();
        (count > 0).then(|| format!("{count} {verdict}"))
    });
    counts.collect::<Vec<_>>().join(", ")
}

fn spread(values: impl Iterator<Item = f64>) -> Option<String> {
    let values = sorted(values);
    let (median, low, high) = (median(&values)?, values.first()?, values.last()?);
    Some(format!("{median:.3} ({low:.3} to {high:.3})"))
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> Option<f64> {
    let upper = sorted.get(sorted.len() / 2)?;
    Some((sorted[(sorted.len() - 1) / 2] + upper) / 2.0)
}
