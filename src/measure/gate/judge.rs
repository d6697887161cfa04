//! When a gate's case has had enough blocks, and what its verdict is.

use std::collections::HashMap;
use std::time::Duration;

use super::pace;
use crate::base::error::Error;
use crate::measure::protocol::Listed;
use crate::measure::scheduler::{Pace, Policy};
use crate::measure::stats::{FEWEST_BLOCKS, REPEATS, Rule};
use crate::measure::trial::Trial;
use crate::model::record::{self, Evidence, LatencyKind};

pub(super) struct Judge<'a> {
    /// The time after which doubtful cases get no more blocks, and how much of it has passed.
    budget: Duration,
    spent: &'a dyn Fn() -> Duration,
    cases: HashMap<String, Terms>,
}

struct Terms {
    rule: Rule,
    own_time: Duration,
    /// The blocks that it gets in all, which is settled when the budget ends.
    last_block: Option<usize>,
}

impl<'a> Judge<'a> {
    pub fn new(budget: Duration, spent: &'a dyn Fn() -> Duration) -> Self {
        Self {
            budget,
            spent,
            cases: HashMap::new(),
        }
    }

    /// `compared` is the number of cases that the whole gate compares.
    pub fn admit(&mut self, [base, candidate]: [Listed; 2], compared: usize) -> Trial {
        let terms = Terms {
            rule: Rule {
                threshold: candidate.threshold,
                cases: compared,
            },
            own_time: Duration::from_nanos(candidate.time_ns.unwrap_or(0)),
            last_block: None,
        };
        self.cases.insert(candidate.case.id.clone(), terms);
        Trial::new(
            vec![base.case, candidate.case],
            vec![base.server, candidate.server],
        )
    }

    /// The candidate's figures with their verdict, or with `error`.
    pub fn conclude(&self, trial: &Trial, error: Option<Error>) -> record::Case {
        let (rule, log_ratios) = (self.cases[&trial.id(1)].rule, log_ratios(trial));
        let judgement = rule.judge(&log_ratios);
        let (base, mut case) = (&trial.figures[0], trial.figures[1].clone());
        case.gate = Some(Evidence {
            block_ratios: log_ratios.iter().map(|x| x.exp()).collect(),
            detectable: judgement.detectable,
            base_throughput: base.throughput,
            base_latency_ns: base.latency_ns,
            ..Evidence::none(rule.threshold)
        });
        if case.latency_kind == LatencyKind::OpenLoop {
            case.warnings
                .push("at a fixed rate the time ratio compares mean latency".to_owned());
        }
        match error {
            Some(error) => case.fail(&error),
            None => (case.verdict, case.time_ratio) = (Some(judgement.verdict), judgement.ratio),
        }
        case
    }
}

/// No time is left out, so a rare stall counts in full. At a fixed rate the clock shows only the
/// rate, so the operations' own times are compared.
fn log_ratios(trial: &Trial) -> Vec<f64> {
    trial.log_ratios(|total| match trial.figures[1].latency_kind {
        LatencyKind::OpenLoop => total.latency_ns / total.operations as f64,
        LatencyKind::ClosedLoop => total.elapsed_ns as f64 / total.operations as f64,
    })
}

impl Policy for Judge<'_> {
    fn wants_block(&mut self, trial: &Trial) -> bool {
        let (log_ratios, blocks) = (log_ratios(trial), trial.blocks.len());
        let terms = self.cases.get_mut(&trial.id(1)).expect("it was admitted");
        // With fewer blocks, not even a huge regression could fail.
        if blocks >= FEWEST_BLOCKS && (self.spent)() >= self.budget {
            // A change that stands out now still gets its chance to show again.
            let repeats = if terms.rule.awaits_repeats(&log_ratios) {
                REPEATS
            } else {
                0
            };
            terms.last_block.get_or_insert(blocks + repeats);
        }
        terms.last_block.is_none_or(|last| blocks < last) && !terms.rule.is_settled(&log_ratios)
    }

    fn pace(&self, trial: &Trial, sharing: usize) -> Pace {
        pace::of(trial, sharing, self.cases[&trial.id(1)].own_time)
    }

    fn progress(&self, open: usize) -> String {
        let (all, left) = (self.cases.len(), self.budget.saturating_sub((self.spent)()));
        format!(
            "{open} of {all} cases undecided, {} s of the budget left",
            left.as_secs()
        )
    }
}
