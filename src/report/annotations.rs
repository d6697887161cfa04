//! A record as GitHub Actions workflow commands.

use super::escape::{command_message, command_property};
use super::{summary, words};
use crate::model::record::{Record, Verdict};

/// An error for each case that fails the run or the gate, and a notice for each accepted one.
pub(crate) fn annotations(record: &Record) -> String {
    let strict = record.gate.as_ref().is_some_and(|gate| gate.strict);
    let mut commands = String::new();
    let mut add = |level: &str, id: &str, what: &str, detail: &str| {
        let title = command_property(&format!("twinbench: {id} {what}"));
        let message = command_message(&format!("{id}: {detail}"));
        commands.push_str(&format!("::{level} title={title}::{message}\n"));
    };
    for case in summary::worst_first(record) {
        let (level, what) = match words::is_accepted(case) {
            true => (
                "notice",
                format!("{} (accepted)", words::verdict_name(case)),
            ),
            false => ("error", words::verdict_name(case).to_owned()),
        };
        match case.verdict {
            Some(Verdict::Regressed) => add(level, &case.id, &what, &words::slowdown(case)),
            Some(Verdict::Inconclusive | Verdict::Removed | Verdict::NotComparable) if strict => {
                add(level, &case.id, &what, &format!("{what} under --strict"));
            }
            _ => {}
        }
    }
    for (id, message) in summary::failures(record) {
        add("error", id, "failed", message);
    }
    let Some(gate) = &record.gate else {
        return commands;
    };
    // A gate can fail with no case to blame, as when none was decided.
    let failure = gate
        .failure
        .as_ref()
        .filter(|_| !commands.contains("::error title"));
    for (level, text) in [("error", failure), ("notice", gate.notice.as_ref())] {
        if let Some(text) = text {
            commands.push_str(&format!(
                "::{level} title=twinbench::{}\n",
                command_message(text)
            ));
        }
    }
    commands
}
