//! What the user is told about an import.

use std::cmp::Reverse;

use super::coverage::share;
use super::draft::Draft;
use crate::base::text::plain;

/// The most reasons that are listed one by one.
const MOST_REASONS: usize = 60;

/// The sentences that say how much of the log the suite has.
pub(super) fn headline(draft: &Draft, hit_rate: Option<f64>) -> String {
    let (coverage, covered) = (&draft.coverage, draft.covered());
    let mut text = format!(
        "The suite covers {} of the traffic: {} of the log's {} entries, in {} shape(s).",
        coverage.share(covered),
        covered,
        coverage.entries,
        draft.operations.len()
    );
    if coverage.overhead() > 0 {
        let share = share(covered, coverage.entries - coverage.overhead());
        text +=
            &format!(" Without what only manages connections and transactions, that is {share}.");
    }
    if let Some(rate) = hit_rate {
        let percent = (100.0 * rate).floor();
        text += &format!(" When tried, {percent:.0}% of its operations hit.");
    }
    text
}

pub(super) fn shapes(draft: &Draft) -> String {
    let mut text = format!(
        "{:>12} {:>6} {:>5} {:>7}  Shape\n",
        "Count", "Share", "Hits", "Values"
    );
    for operation in &draft.operations {
        let hits = operation
            .hit_rate
            .map(|rate| format!("{:.0}%", (100.0 * rate).floor()));
        text += &format!(
            "{:>12} {:>6} {:>5} {:>7}  {}\n",
            operation.count,
            draft.coverage.share(operation.entries),
            hits.as_deref().unwrap_or("-"),
            operation.lines(),
            operation.name
        );
    }
    text
}

/// Empty if nothing was.
pub(super) fn left_out(draft: &Draft) -> String {
    let reasons = draft.coverage.left_out.iter();
    let mut reasons: Vec<_> = reasons.map(|(why, count)| (plain(why), *count)).collect();
    if reasons.is_empty() {
        return String::new();
    }
    reasons.sort_by_key(|(_, count)| Reverse(*count));
    let rest = reasons.split_off(MOST_REASONS.min(reasons.len()));
    if !rest.is_empty() {
        let entries = rest.iter().map(|(_, count)| count).sum();
        reasons.push((format!("{} more reasons", rest.len()), entries));
    }
    let mut text = format!("\n{:>12} {:>6}  Left out\n", "Entries", "Share");
    for (reason, count) in reasons {
        let share = draft.coverage.share(count);
        text += &format!("{count:>12} {share:>6}  {reason}\n");
    }
    text
}
