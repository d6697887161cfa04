//! Measures whether a cache is worth it.

use std::time::Duration;

use crate::model::record::{Provider, Record};
use crate::suite::cache::Plan;
use crate::suite::{Question, Suite};

pub(super) fn planned_time(_suite: &Suite, _question: &Question, _plan: &Plan) -> Duration {
    Duration::ZERO
}

pub(super) fn answer(
    _suite: &Suite,
    _question: &Question,
    _plan: &Plan,
    _provider: Option<Provider>,
    _record: &mut Record,
) {
}
