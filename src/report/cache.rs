//! What there is to say about a cache.

use super::answer::Answer;
use crate::model::record::Record;

pub(super) fn answers(_record: &Record) -> Vec<Answer> {
    Vec::new()
}
