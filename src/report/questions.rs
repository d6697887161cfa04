//! The answers that a record holds, of every kind.

use super::answer::Answer;
use super::cache;
use crate::model::record::Record;

pub(super) fn answers(record: &Record) -> Vec<Answer> {
    cache::answers(record)
}
