//! A card for each of the suite's questions: the sentence, its chart and its figures.

use super::cache;
use super::plot::Chart;
use crate::base::error::Result;
use crate::model::record::Record;
use crate::report::answer::Answer;
use crate::report::questions;

pub(super) struct Card {
    pub answer: Answer,
    pub chart: Option<Chart>,
}

pub(super) fn cards(record: &Record) -> Result<Vec<Card>> {
    let card = |answer: Answer| {
        let chart = cache::chart(record, &answer.id)?;
        Ok(Card { answer, chart })
    };
    questions::answers(record).into_iter().map(card).collect()
}
