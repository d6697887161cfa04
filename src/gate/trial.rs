//! One case's progress through the blocks, and its place in the record.

use std::time::Duration;

use super::pace;
use super::protocol::{Listed, Slice};
use super::stats::{FEWEST_BLOCKS, REPEATS, Rule};
use crate::error::{Error, Result};
use crate::record::{self, Evidence, LatencyKind, Verdict};

pub(super) struct Trial {
    /// Each side's figures so far.
    pub figures: [record::Case; 2],
    /// Trials for which these are equal can share a pair of servers.
    pub servers: [usize; 2],
    /// The candidate's server, by its name in the record.
    pub server_name: Option<String>,
    /// Whether either side's server goes on working after it has replied.
    pub is_deferred: bool,
    pub stretch: Duration,
    pub error: Option<Error>,
    rule: Rule,
    log_ratios: Vec<f64>,
    /// The blocks that it gets whatever the budget.
    promised: usize,
}

impl Trial {
    /// `cases` is the number that the whole gate compares.
    pub fn new([base, candidate]: [Listed; 2], cases: usize) -> Self {
        let threshold = candidate.threshold;
        let own_time = Duration::from_nanos(candidate.time_ns.unwrap_or(0));
        Self {
            servers: [base.server, candidate.server],
            figures: [base.case, candidate.case],
            server_name: None,
            is_deferred: false,
            stretch: own_time.max(pace::STRETCH),
            error: None,
            rule: Rule { threshold, cases },
            log_ratios: Vec::new(),
            // With fewer, not even a huge regression could fail.
            promised: FEWEST_BLOCKS,
        }
    }

    pub fn id(&self) -> String {
        self.figures[1].id.clone()
    }

    pub fn blocks(&self) -> usize {
        self.log_ratios.len()
    }

    pub fn is_open(&self) -> bool {
        self.error.is_none() && !self.rule.is_settled(&self.log_ratios)
    }

    pub fn is_owed_blocks(&self) -> bool {
        self.blocks() < self.promised
    }

    /// A change that stands out when the budget ends still gets its chance to show again.
    pub fn promise_repeats(&mut self) {
        if self.rule.awaits_repeats(&self.log_ratios) {
            self.promised = self.blocks() + REPEATS;
        }
    }

    fn has_fixed_rate(&self) -> bool {
        self.figures[1].latency_kind == LatencyKind::OpenLoop
    }

    /// Adds a block from each side's totals. No time is left out, so a rare stall counts in full.
    pub fn observe(&mut self, totals: [Slice; 2], figures: [record::Case; 2]) -> Result<()> {
        // At a fixed rate the clock shows only the rate, so the operations' own times are compared.
        let [base, candidate] = totals.map(|total| match self.has_fixed_rate() {
            true => total.latency_ns / total.operations as f64,
            false => total.elapsed_ns as f64 / total.operations as f64,
        });
        let log_ratio = (candidate / base).ln();
        if !log_ratio.is_finite() {
            return Err(Error::failed("a side did no work in a whole block"));
        }
        self.log_ratios.push(log_ratio);
        self.figures = figures;
        Ok(())
    }

    pub fn into_case(self) -> record::Case {
        let judgement = self.rule.judge(&self.log_ratios);
        let has_fixed_rate = self.has_fixed_rate();
        let [base, mut case] = self.figures;
        case.server = self.server_name;
        case.gate = Some(Evidence {
            block_ratios: self.log_ratios.iter().map(|x| x.exp()).collect(),
            detectable: judgement.detectable,
            base_throughput: base.throughput,
            base_latency_ns: base.latency_ns,
            ..no_evidence(self.rule.threshold)
        });
        if has_fixed_rate {
            let warning = "at a fixed rate the time ratio compares mean latency";
            case.warnings.push(warning.to_owned());
        }
        match &self.error {
            Some(error) => case.fail(error),
            None => (case.verdict, case.time_ratio) = (Some(judgement.verdict), judgement.ratio),
        }
        case
    }
}

/// A case that was not measured, because the other side has nothing to compare it with.
pub(super) fn unmeasured(listed: Listed, verdict: Verdict) -> record::Case {
    record::Case {
        verdict: Some(verdict),
        gate: Some(no_evidence(listed.threshold)),
        ..listed.case
    }
}

fn no_evidence(threshold: f64) -> Evidence {
    Evidence {
        threshold,
        block_ratios: Vec::new(),
        detectable: None,
        accepted: false,
        base_throughput: None,
        base_latency_ns: None,
    }
}
