//! The one scheduler: it runs blocks on any number of sides for as long as a [`Policy`] wants them.

use std::time::Duration;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::affinity::CpuAffinity;
use super::protocol::{Prepared, Request, Turn};
use super::side::{Fault, Sides};
use super::trial::{Trial, by_servers};
use super::turns;
use crate::base::console;
use crate::base::error::Error;
use crate::base::machine::cores;
use crate::base::text::plain;
use crate::model::record::Provider;

/// What a gate or a comparison decides for itself.
pub(super) trait Policy {
    fn wants_block(&mut self, trial: &Trial) -> bool;

    /// The times for a trial that is one of `sharing` on its servers.
    fn pace(&self, trial: &Trial, sharing: usize) -> Pace;

    /// A line of progress, before a block in which `open` trials run.
    fn progress(&self, open: usize) -> String;
}

/// How long each side runs a case in one block.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub warm_up: Duration,
    pub time: Duration,
}

/// Has each side seed the servers that `group` shares, and keep snapshots of them.
pub(super) fn prepare(
    sides: &mut Sides,
    group: &mut [&mut Trial],
    provider: Option<Provider>,
) -> Result<(), Fault> {
    let cases = |side| group.iter().map(|trial| trial.id(side)).collect();
    let prepared: Vec<Prepared> = sides.ask_all(|side| Request::Prepare {
        cases: cases(side),
        provider,
    })?;
    for trial in group {
        for (side, prepared) in prepared.iter().enumerate() {
            let id = trial.id(side);
            trial.servers.push(prepared.server.clone());
            trial.is_deferred |= prepared.deferred.contains(&id);
            if let Some(error) = prepared.failed.get(&id).map(Error::failed) {
                trial.fault.get_or_insert(Fault { side, error });
            }
        }
    }
    Ok(())
}

/// A fault that concerns one case is left in its trial. Any other ends the run.
pub(super) fn run(
    sides: &mut Sides,
    trials: &mut [Trial],
    policy: &mut dyn Policy,
) -> Result<(), Fault> {
    loop {
        let open = trials
            .iter_mut()
            .filter(|it| it.fault.is_none() && policy.wants_block(it));
        let open: Vec<_> = open.collect();
        let Some(block) = open.iter().map(|trial| trial.blocks.len() + 1).max() else {
            return Ok(());
        };
        if !sides.is_quiet {
            console::note(format_args!(
                "block {block}: {}",
                policy.progress(open.len())
            ));
        }
        let (deferred, prompt): (Vec<_>, Vec<_>) = open.into_iter().partition(|t| t.is_deferred);
        let mut groups = by_servers(prompt);
        groups.extend(deferred.into_iter().map(|trial| vec![trial]));
        groups.shuffle(&mut sides.rng);
        for group in groups {
            on_fresh_servers(sides, group, policy)?;
        }
    }
}

fn on_fresh_servers(
    sides: &mut Sides,
    mut group: Vec<&mut Trial>,
    policy: &mut dyn Policy,
) -> Result<(), Fault> {
    group.shuffle(&mut sides.rng);
    let sharing = group.len();
    let affinity = CpuAffinity::draw(cores::allowed(), &mut sides.rng);
    let mut are_started = false;
    for trial in group {
        if !policy.wants_block(trial) {
            continue;
        }
        let mut measure = || {
            if !are_started {
                sides.ask_all::<()>(|side| Request::Start {
                    case: trial.id(side),
                    core: affinity.server(trial, side),
                })?;
            }
            let seed = sides.rng.random();
            sides.ask_all::<()>(|side| Request::Open {
                case: trial.id(side),
                seed,
                cores: affinity.clients(trial, side),
            })?;
            let pace = policy.pace(trial, sharing);
            let block = match trial.is_deferred {
                true => in_one_turn_each(sides, trial, pace),
                false => in_short_turns(sides, trial, pace),
            }?;
            if let Some(side) = block.iter().position(|total| total.operations == 0) {
                let error = Error::failed("it did no work in a whole block");
                return Err(Fault { side, error });
            }
            trial.blocks.push(block);
            Ok(())
        };
        let result = measure();
        // After a failure the servers may be dead or dirty, so the next case gets new ones.
        are_started = result.is_ok();
        if let Err(fault) = result {
            sides.check()?;
            let (id, error) = (trial.id(fault.side), sides.blame(fault.clone()));
            console::warn(plain(&format!("{id} failed: {error}")));
            trial.fault = Some(fault);
        }
    }
    sides.ask_all::<()>(|_| Request::Stop).map(drop)
}

fn in_short_turns(sides: &mut Sides, trial: &mut Trial, pace: Pace) -> Result<Vec<Turn>, Fault> {
    let mut totals = vec![Turn::default(); trial.figures.len()];
    let mut rng = sides.rng.fork();
    for (time, warm_up) in [(pace.warm_up, true), (pace.time, false)] {
        totals.fill(Turn::default());
        turns::alternate(&mut rng, totals.len(), time, turns::TURN, |side, time| {
            let turn = run_for(sides, side, time, warm_up)?;
            totals[side].operations += turn.operations;
            totals[side].elapsed_ns += turn.elapsed_ns;
            totals[side].latency_ns += turn.latency_ns;
            Ok(Duration::from_nanos(turn.elapsed_ns))
        })?;
    }
    let figures = sides.ask_all::<Box<_>>(|_| Request::Close { stop: false })?;
    trial.figures = figures.into_iter().map(|it| *it).collect();
    Ok(totals)
}

/// Each side works without a break, so that it cannot catch up while another is timed. Its server
/// is then removed, so that what it still had to do is not charged to another.
fn in_one_turn_each(sides: &mut Sides, trial: &mut Trial, pace: Pace) -> Result<Vec<Turn>, Fault> {
    let mut totals = vec![Turn::default(); trial.figures.len()];
    for side in sides.order() {
        run_for(sides, side, pace.warm_up, true)?;
        totals[side] = run_for(sides, side, pace.time, false)?;
        trial.figures[side] = *sides.ask::<Box<_>>(side, Request::Close { stop: true })?;
    }
    Ok(totals)
}

fn run_for(sides: &mut Sides, side: usize, time: Duration, warm_up: bool) -> Result<Turn, Fault> {
    let nanos = time.as_nanos() as u64;
    sides.ask(side, Request::Run { nanos, warm_up })
}
