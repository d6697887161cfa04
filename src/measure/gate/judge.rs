//! When a gate's case has had enough blocks, and what its record says.

use std::collections::HashMap;
use std::time::Duration;

use super::metrics::Findings;
use super::{NAMES, pace, why};
use crate::base::error::Error;
use crate::measure::block::Pace;
use crate::measure::protocol::Listed;
use crate::measure::scheduler::Policy;
use crate::measure::stats::{FEWEST_BLOCKS, LOOKS, REPEATS, Rule};
use crate::measure::trial::Trial;
use crate::model::record::{self, Evidence, LatencyKind, Verdict};
use crate::model::{MetricKind, Thresholds};

pub(super) struct Judge<'a> {
    clock: &'a dyn Fn() -> Duration,
    /// The time on that clock after which doubtful cases get no more blocks.
    deadline: Duration,
    /// When the latest block began, and how long the one before it took.
    block_began: Option<Duration>,
    block_took: Duration,
    cases: HashMap<String, Terms>,
}

struct Terms {
    /// The candidate's, with all the members of its mix.
    identity: String,
    threshold: f64,
    judged: Thresholds,
    /// Its part of the gate's allowance for false alarms.
    share: f64,
    own_time: Duration,
    /// The blocks that it gets in all, once that is known.
    last_block: Option<usize>,
}

impl Terms {
    fn findings(&self, trial: &Trial) -> Findings {
        Findings::of(trial, &self.judged, self.threshold, self.share)
    }
}

impl<'a> Judge<'a> {
    pub fn new(clock: &'a dyn Fn() -> Duration) -> Self {
        Self {
            clock,
            deadline: Duration::MAX,
            block_began: None,
            block_took: Duration::ZERO,
            cases: HashMap::new(),
        }
    }

    pub fn start_budget(&mut self, budget: Duration) {
        self.deadline = (self.clock)().saturating_add(budget);
    }

    /// Whether the budget has ended, or would end in a block that takes as long as the last.
    fn is_out_of_time(&self) -> bool {
        let expected_end = self.block_began.unwrap_or_default() + self.block_took;
        expected_end.max((self.clock)()) >= self.deadline
    }

    /// `compared` is the number of cases that the whole gate compares.
    pub fn admit(&mut self, [base, candidate]: [Listed; 2], compared: usize) -> Trial {
        let mut trial = Trial::new(
            vec![base.case, candidate.case],
            vec![base.server, candidate.server],
        );
        trial.inspections = Some(Vec::new());
        if base.omits && candidate.omits {
            trial.separable.clone_from(&candidate.members);
        }
        // Time alone is the rule of a gate that knows no other metric, and that has no members either.
        if candidate
            .judged
            .keys()
            .any(|kind| *kind != MetricKind::Time)
        {
            trial.members = candidate
                .members
                .into_iter()
                .map(|name| (name, Vec::new()))
                .collect();
        }
        let terms = Terms {
            identity: trial.figures[1].identity.clone(),
            threshold: candidate.threshold,
            judged: candidate.judged,
            share: 1.0 / compared as f64,
            own_time: Duration::from_nanos(candidate.time_ns.unwrap_or(0)),
            last_block: None,
        };
        self.cases.insert(trial.id(1), terms);
        trial
    }

    /// The candidate's figures with their verdict, or with `error`.
    pub fn conclude(&self, trial: &Trial, error: Option<Error>) -> record::Case {
        let terms = &self.cases[&trial.id(1)];
        let findings = terms.findings(trial);
        let time = findings.case.time();
        let (mut base, mut case) = (trial.figures[0].clone(), trial.figures[1].clone());
        case.identity.clone_from(&terms.identity);
        restore_failed_members(&mut case, trial);
        let mut inspections = trial.inspections.clone().unwrap_or_default();
        // The base's members are shown under the candidate's names.
        let inspected = inspections
            .iter_mut()
            .take(1)
            .flatten()
            .map(|it| &mut it.member);
        for name in base
            .members
            .iter_mut()
            .map(|it| &mut it.name)
            .chain(inspected)
        {
            *name = case.formerly.op(name).to_owned();
        }
        case.gate = Some(Evidence {
            block_ratios: time.log_ratios.iter().map(|x| x.exp()).collect(),
            detectable: time.rule.detectable(&time.log_ratios),
            base_throughput: base.throughput,
            base_latency_ns: base.latency_ns,
            base: Some(base.clone().into()),
            // The disk works on for a paused server, and nothing shows how much waiting that hid.
            lower_bound: trial.is_deferred && trial.pause.is_some() && time.looks_worse(),
            ..Evidence::none(terms.threshold)
        });
        let of_base = base
            .warnings
            .iter()
            .filter(|it| !trial.figures[1].warnings.contains(it));
        case.warnings
            .extend(of_base.map(|warning| format!("on the base, {warning}")));
        if case.latency_kind == LatencyKind::OpenLoop {
            case.warnings
                .push("at a fixed rate the time ratio compares mean latency".to_owned());
        }
        if let Some(side) = trial.meters.iter().position(|meters| !meters) {
            let side = ["base", "candidate"][side];
            case.warnings.push(format!(
                "the {side} is built with an earlier twinbench, so only time is judged"
            ));
        }
        let failures = Vec::from_iter(case.members.iter().flat_map(record::Member::failures));
        let of_members = (!failures.is_empty()).then(|| Error::failed(failures.join("; ")));
        if let Some(error) = error.or(of_members.clone().filter(|_| trial.blocks.is_empty())) {
            case.fail(&error);
            return case;
        }
        (case.verdict, case.time_ratio) = (Some(findings.verdict()), Rule::ratio(&time.log_ratios));
        let is_cut_short = case.verdict == Some(Verdict::Regressed);
        (_, case.metrics) = findings.case.to_record(is_cut_short);
        for member in &mut case.members {
            if let Some((_, metrics)) = findings
                .members
                .iter()
                .find(|(name, _)| *name == member.name)
            {
                let (verdict, metrics) = metrics.to_record(is_cut_short);
                (member.verdict, member.metrics) = (Some(verdict), metrics);
            }
        }
        why::explain(
            &mut case,
            [0, 1].map(|side| inspections.get(side).map_or(&[][..], Vec::as_slice)),
        );
        if let Some(error) = of_members {
            // A verdict on what is left of the mix must not pass for one on the case.
            case.verdict = None;
            case.fail(&error);
            case.warnings
                .push("the mix was measured without the members that fail".to_owned());
        }
        case
    }
}

/// A side's figures have only the members that ran.
fn restore_failed_members(case: &mut record::Case, trial: &Trial) {
    let measured = std::mem::take(&mut case.members);
    for name in &trial.listed_members[1] {
        let found = measured.iter().find(|it| it.name == *name).cloned();
        let mut member = found.unwrap_or_else(|| record::Member::named(name));
        let faults = trial.failed_members.iter().filter(|it| it.0 == *name);
        let errors = faults.map(|(_, it)| (NAMES[it.side].to_owned(), it.error.to_string()));
        member.errors = errors.collect();
        case.members.push(member);
    }
}

impl Policy for Judge<'_> {
    fn between_blocks(&mut self) {
        let now = (self.clock)();
        self.block_took = now - self.block_began.replace(now).unwrap_or(now);
    }

    fn wants_block(&mut self, trial: &Trial) -> bool {
        let (blocks, is_out_of_time) = (trial.blocks.len(), self.is_out_of_time());
        let terms = self.cases.get_mut(&trial.id(1)).expect("it was admitted");
        if terms.last_block.is_some_and(|last| blocks >= last) {
            return false;
        }
        let is_settled = LOOKS.contains(&blocks) && terms.findings(trial).is_settled();
        if is_settled || LOOKS.last() == Some(&blocks) {
            terms.last_block = Some(blocks);
        // With fewer blocks, not even a huge regression could fail.
        } else if is_out_of_time && blocks >= FEWEST_BLOCKS && terms.last_block.is_none() {
            // A change that stands out now still gets its chance to show again.
            let repeats = REPEATS * usize::from(terms.findings(trial).awaits_repeats());
            terms.last_block = Some(blocks + repeats);
        }
        terms.last_block.is_none_or(|last| blocks < last)
    }

    fn pace(&self, trial: &Trial, sharing: usize) -> Pace {
        pace::of(trial, sharing, self.cases[&trial.id(1)].own_time)
    }

    fn progress(&self, open: &[&mut Trial]) -> String {
        let owed = |trial: &&mut Trial| {
            self.cases[&trial.id(1)]
                .last_block
                .unwrap_or(FEWEST_BLOCKS)
                .saturating_sub(trial.blocks.len())
        };
        let owed = open.iter().map(owed).max().unwrap_or(0) as u32;
        let undecided = format!("{} of {} cases undecided", open.len(), self.cases.len());
        // Blocks that are owed outlast the budget, and how long one takes shows only after the first.
        if self.block_took.is_zero() {
            return undecided;
        }
        let left = self
            .deadline
            .saturating_sub((self.clock)())
            .max(self.block_took * owed);
        format!("{undecided}, up to {} s left", left.as_secs_f64().ceil())
    }
}
