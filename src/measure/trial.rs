//! One case on all sides, and its progress through the blocks.

use std::collections::BTreeMap;

use super::protocol::Turn;
use super::side::Fault;
use crate::model::record;

/// Each list has an entry for each side.
pub(super) struct Trial {
    /// The figures so far.
    pub figures: Vec<record::Case>,
    /// Trials for which these are equal can share their servers.
    pub sharing: Vec<usize>,
    /// As they describe themselves; empty until they have been prepared.
    pub servers: Vec<record::Server>,
    /// Whether a side's server goes on working after it has replied.
    pub is_deferred: bool,
    /// The sum of the turns of each block.
    pub blocks: Vec<Vec<Turn>>,
    pub fault: Option<Fault>,
}

impl Trial {
    pub fn new(figures: Vec<record::Case>, sharing: Vec<usize>) -> Self {
        Self {
            figures,
            sharing,
            servers: Vec::new(),
            is_deferred: false,
            blocks: Vec::new(),
            fault: None,
        }
    }

    pub fn id(&self, side: usize) -> String {
        self.figures[side].id.clone()
    }

    /// The logarithm of each block's `cost` on side 1 over that on side 0.
    pub fn log_ratios(&self, cost: impl Fn(&Turn) -> f64) -> Vec<f64> {
        self.blocks
            .iter()
            .map(|block| (cost(&block[1]) / cost(&block[0])).ln())
            .collect()
    }
}

/// The trials that can share each set of servers.
pub(super) fn by_servers<'a>(
    trials: impl IntoIterator<Item = &'a mut Trial>,
) -> Vec<Vec<&'a mut Trial>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for trial in trials {
        groups.entry(trial.sharing.clone()).or_default().push(trial);
    }
    groups.into_values().collect()
}
