//! A case as a row of the page.

use super::plot::Chart;
use crate::model::record::Case;

pub(super) struct Row<'a> {
    pub case: &'a Case,
    pub anchor: String,
    pub throughput: String,
    pub interval: String,
    pub p50: String,
    pub p99: String,
    /// In a gate.
    pub judged: Option<Judged>,
    pub facts: Vec<(&'static str, String)>,
    pub charts: Vec<Chart>,
    pub links: Vec<(&'static str, String)>,
}

pub(super) struct Judged {
    pub verdict: &'static str,
    pub qualifier: String,
    pub change: String,
    pub interval: String,
    /// Percentages of the track's width: the threshold's two sides, then low, estimate and high.
    pub places: Option<[String; 5]>,
}
