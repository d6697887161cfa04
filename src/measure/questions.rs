//! Hands each of a suite's questions to the code that answers it.

use std::time::Duration;

use super::cache;
use crate::model::record::{Provider, Record};
use crate::suite::{Ask, Question, Suite};

/// The time on the clock that `question` will take.
pub(crate) fn planned_time(suite: &Suite, question: &Question) -> Duration {
    match &question.ask {
        Ask::Cache(plan) => cache::planned_time(suite, question, plan),
    }
}

/// Adds the answer to `record`, or the failure. After a signal it may add nothing.
pub(crate) fn answer(
    suite: &Suite,
    question: &Question,
    provider: Option<Provider>,
    record: &mut Record,
) {
    match &question.ask {
        Ask::Cache(plan) => cache::answer(suite, question, plan, provider, record),
    }
}
