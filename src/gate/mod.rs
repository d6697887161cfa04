//! The regression gate: two workers measure the same cases in turns, on fresh servers each block.
//!
//! The gate's own process launches the workers, plans, schedules and judges. Only the workers
//! (`worker`, `session`, `describe`) touch a suite or a server, and `protocol` lies between the two.

mod cargo;
mod checkout;
mod describe;
mod launch;
mod merge;
mod outcome;
mod pace;
mod plan;
mod prepare;
mod protocol;
mod schedule;
mod seats;
mod session;
mod side;
#[cfg(test)]
mod simulation;
pub(crate) mod stats;
mod trial;
pub(crate) mod turns;
mod worker;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rand::SeedableRng;
use regex::Regex;

pub(crate) use cargo::Bench;
pub(crate) use merge::merge;
pub(crate) use outcome::Policy;
pub(crate) use worker::serve;

use crate::error::{self, Result, Status};
use crate::load::Rng;
use crate::record::{Difference, Gate, Kind, OutDir, Provider, Record, Shard};
use crate::{console, report};
use checkout::Checkout;
use launch::Base;
use plan::{Entry, Plan};
use schedule::Budget;
use side::{BASE, CANDIDATE, Sides};
use trial::Trial;

/// Set in a bench target's environment when the gate runs it as a worker.
pub(crate) const WORKER_VARIABLE: &str = "TWINBENCH_WORKER";

/// The suite of a gate that names none and finds none.
const BUILT_IN: &str = "gate";

pub(crate) struct Options {
    pub filter: Option<Regex>,
    pub suite: Option<String>,
    /// A suite file or a git revision.
    pub base: String,
    pub bench: Option<Bench>,
    pub provider: Option<Provider>,
    pub budget: Duration,
    pub policy: Policy,
    /// This shard's number, from 1, and how many there are.
    pub shard: Option<(usize, usize)>,
    pub out: PathBuf,
    pub json: bool,
}

pub(crate) fn run(options: &Options) -> Result<Status> {
    let is_revision = !Path::new(&options.base).is_file();
    let checkout = is_revision.then(|| Checkout::of(&options.base));
    let checkout = checkout.transpose()?;
    let out = OutDir::create(&options.out)?;
    let launches = launch::resolve(options, checkout.as_ref())?;
    let mut record = Record::begin(Kind::Gate, &launches.suite);
    let mut gate = Gate {
        base: options.base.clone(),
        base_git: checkout.as_ref().map(|checkout| checkout.commit.clone()),
        base_servers: Default::default(),
        differences: Vec::new(),
        passed: false,
        strict: false,
        failure: None,
        notice: None,
        shard: None,
    };
    let (candidate, cases) = launches.candidate.start(CANDIDATE)?;
    let (base, base_cases) = match launches.base {
        Base::Ready(launch) => Some(launch.start(BASE)?),
        Base::Missing(what) => {
            gate.notice = Some(format!("{what}, so there is nothing to compare with yet"));
            None
        }
    }
    .unzip();
    let sides = base.map(|base| Sides {
        workers: [base, candidate],
        rng: Rng::seed_from_u64(rand::random()),
    });
    let base_cases = base_cases.unwrap_or_default();
    let plan = Plan::new(base_cases, cases, options.filter.as_ref())?;
    gate.shard = options.shard.map(|(index, count)| Shard {
        index,
        count,
        plan: plan.digest(),
    });
    if let (Some(checkout), Some(_), Some(_)) = (&checkout, &options.bench, &sides) {
        gate.differences.push(Difference {
            what: "Rust code and dependencies".to_owned(),
            base: checkout.commit.commit.chars().take(12).collect(),
            candidate: "the working tree".to_owned(),
        });
    }
    gate.differences.extend_from_slice(&plan.differences);
    announce(&gate);
    measure(options, plan, sides, &mut record, &mut gate)?;
    drop(checkout);
    for case in &mut record.cases {
        case.rerun = rerun(options, &case.id);
    }
    record.end();
    let status = outcome::conclude(&mut record, gate, &options.policy);
    outcome::publish(&record, &out, options.json)?;
    Ok(status)
}

fn announce(gate: &Gate) {
    if let Some(notice) = &gate.notice {
        console::note(format_args!("notice: {notice}"));
    } else if gate.differences.is_empty() {
        console::note("nothing differs between the sides' suites; --bench compares Rust code too");
    } else {
        console::note("what differs (base -> candidate):");
        for difference in &gate.differences {
            let (what, base) = (&difference.what, &difference.base);
            let line = format!("  - {what}: {base} -> {}", difference.candidate);
            console::note(report::plain(&line));
        }
    }
}

/// Fills in this shard's cases. After a signal or a worker's death they hold what was measured.
fn measure(
    options: &Options,
    plan: Plan,
    sides: Option<Sides>,
    record: &mut Record,
    gate: &mut Gate,
) -> Result<()> {
    let (index, count) = options.shard.unwrap_or((1, 1));
    let compared = plan.pairs();
    let mut trials = Vec::new();
    // `None` keeps the place of the next trial.
    let mut cases = Vec::new();
    for entry in plan.entries.into_iter().skip(index - 1).step_by(count) {
        match entry {
            Entry::Alone(listed, verdict) => cases.push(Some(trial::unmeasured(*listed, verdict))),
            Entry::Pair(pair) => {
                trials.push(Trial::new(*pair, compared));
                cases.push(None);
            }
        }
    }
    if let Some(sides) = &mut { sides } {
        let budget = Budget {
            began: Instant::now(),
            time: options.budget,
        };
        let servers = &mut record.servers;
        let ended = prepare::prepare(sides, &mut trials, options.provider, servers, gate)
            .and_then(|()| schedule::run(sides, &mut trials, budget));
        match ended {
            Err(error) if error.kind() == error::Kind::Usage => return Err(error),
            Err(error) if error.kind() == error::Kind::Failed => {
                let open = trials.iter_mut().filter(|trial| trial.is_open());
                open.for_each(|trial| trial.error = Some(error.clone()));
            }
            _ => {}
        }
    }
    let mut measured = trials.into_iter().map(Trial::into_case);
    let cases = cases.into_iter();
    record.cases = cases
        .filter_map(|c| c.or_else(|| measured.next()))
        .collect();
    Ok(())
}

fn rerun(options: &Options, id: &str) -> String {
    let filter = format!("^{}$", regex::escape(id));
    let mut words = vec!["twinbench", "gate", &filter, "--base", &options.base];
    words.extend(options.suite.iter().flat_map(|suite| ["--suite", suite]));
    if let Some(bench) = &options.bench {
        words.extend(["--bench", &bench.target]);
        words.extend(bench.package.iter().flat_map(|name| ["--package", name]));
        words.extend(bench.features.iter().flat_map(|list| ["--features", list]));
    }
    shlex::try_join(words).unwrap_or_default()
}
