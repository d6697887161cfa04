//! Keeps a suite's own commands from changing anything on the user's server but the run's keys.
//!
//! A suite is checked when it is read, by a built-in table, and again before it runs, by the server's
//! own account of its commands. Only the second check refuses a command that it does not know.

mod arg;
mod effect;
mod lua;
mod rules;
mod table;
#[cfg(test)]
mod tests;

pub(super) use rules::Guard;

use super::plan;
use super::setup::{self, Values};
use crate::base::error::Result;
use crate::base::{cancel, console};
use crate::model::{Case, Endpoint, Piece, ServerSpec, SetupScript, Source, Template};

/// The server, if it is one that the guard protects.
fn protected(spec: &ServerSpec) -> Option<&Endpoint> {
    match &spec.source {
        Source::Url(endpoint) if !spec.disposable => Some(endpoint),
        _ => None,
    }
}

/// Values for a check that comes before the run has its own. No script can hold this prefix.
fn stand_ins(keys: Option<u64>) -> Values {
    Values {
        prefix: format!("twinbench_{:08x}_", rand::random::<u32>()),
        keys: keys.unwrap_or(u32::MAX.into()),
        payload: 1,
    }
}

/// Checks a set-up script's syntax and, for a protected server, its commands. It connects to nothing.
pub(super) fn check_setup(script: &SetupScript, spec: &ServerSpec) -> Result<()> {
    let values = stand_ins(None);
    let guard = protected(spec).map(|endpoint| Guard::offline(endpoint, &values.prefix));
    if let Some(warning) = setup::check(script, &values, guard.as_ref())? {
        console::warn(warning);
    }
    Ok(())
}

/// Checks a case's commands, and connects to nothing.
pub(super) fn check_op(case: &Case) -> Result<()> {
    match protected(case.server()).filter(|_| case.op.scripts().next().is_some()) {
        Some(endpoint) => {
            let prefix = stand_ins(None).prefix;
            check_steps(case, &Guard::offline(endpoint, &prefix), &prefix)
        }
        None => Ok(()),
    }
}

/// Checks the cases' commands and set-up scripts by their servers' accounts.
pub(super) fn preflight(cases: &[&Case]) -> Result<()> {
    for cases in cases.chunk_by(|a, b| a.group == b.group && a.server() == b.server()) {
        let Some(case) = cases.iter().find(|case| has_own_commands(case)) else {
            continue;
        };
        let values = stand_ins(case.keys);
        let Some(guard) = for_case(case, &values.prefix)? else {
            continue;
        };
        for case in cases {
            check_steps(case, &guard, &values.prefix)?;
        }
        if let Some(script) = &case.setup {
            setup::check(script, &values, Some(&guard))?;
        }
    }
    Ok(())
}

/// Checks a case's commands by its server's account, and returns the guard for its set-up script.
/// `None` if there is nothing to guard.
pub(super) fn for_case(case: &Case, prefix: &str) -> Result<Option<Guard>> {
    let Some(endpoint) = protected(case.server()).filter(|_| has_own_commands(case)) else {
        return Ok(None);
    };
    let endpoint = Endpoint {
        timeout: case.server().timeout,
        ..endpoint.clone()
    };
    let owned = prefix.to_owned();
    let guard = cancel::abandonable(move || Guard::ask(&endpoint, &owned))?;
    check_steps(case, &guard, prefix)?;
    Ok(Some(guard))
}

pub(super) fn has_own_commands(case: &Case) -> bool {
    case.setup.is_some() || case.op.scripts().next().is_some()
}

fn check_steps(case: &Case, guard: &Guard, prefix: &str) -> Result<()> {
    for (name, script) in case.op.scripts() {
        for step in &script.steps {
            let checked = guard.check_words(&plan::command(&step.words, prefix, 1));
            checked.map_err(|error| error.during(format_args!("the op {name:?}")))?;
        }
    }
    Ok(())
}

/// Whether a command is known to change nothing.
pub(super) fn is_read(words: &[Template]) -> bool {
    matches!(words.first().map(Vec::as_slice), Some([Piece::Text(name)]) if table::is_read(name))
}
