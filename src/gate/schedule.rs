//! Runs blocks until every case is settled or the budget is spent.

use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::SliceRandom;

use super::prepare::by_servers;
use super::protocol::{Request, Slice};
use super::seats::Seats;
use super::side::{Side, Sides};
use super::trial::Trial;
use super::{pace, turns};
use crate::error::Result;
use crate::{console, machine, report};

/// The time after which doubtful cases get no more blocks.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub began: Instant,
    pub time: Duration,
}

impl Budget {
    fn allows(self, trial: &Trial) -> bool {
        trial.is_owed_blocks() || self.began.elapsed() < self.time
    }
}

/// An error ends the gate. One that concerns a single case is left in its trial.
pub(super) fn run(sides: &mut Sides, trials: &mut [Trial], budget: Budget) -> Result<()> {
    run_blocks(sides, trials, budget)?;
    trials.iter_mut().for_each(Trial::promise_repeats);
    run_blocks(sides, trials, budget)
}

fn run_blocks(sides: &mut Sides, trials: &mut [Trial], budget: Budget) -> Result<()> {
    let all = trials.len();
    loop {
        let open = trials.iter_mut();
        let open: Vec<_> = open.filter(|t| t.is_open() && budget.allows(t)).collect();
        let Some(block) = open.iter().map(|trial| trial.blocks() + 1).max() else {
            return Ok(());
        };
        let left = budget.time.saturating_sub(budget.began.elapsed());
        console::note(format_args!(
            "block {block}: {} of {all} cases undecided, {} s of the budget left",
            open.len(),
            left.as_secs()
        ));
        let (deferred, prompt): (Vec<_>, Vec<_>) = open.into_iter().partition(|t| t.is_deferred);
        let mut groups = by_servers(prompt);
        groups.extend(deferred.into_iter().map(|trial| vec![trial]));
        groups.shuffle(&mut sides.rng);
        for group in groups {
            on_fresh_servers(sides, group, budget)?;
        }
    }
}

fn on_fresh_servers(sides: &mut Sides, mut group: Vec<&mut Trial>, budget: Budget) -> Result<()> {
    group.shuffle(&mut sides.rng);
    let sharing = group.len();
    let seats = Seats::draw(machine::cores::allowed(), &mut sides.rng);
    let mut are_started = false;
    for trial in group.into_iter().filter(|trial| budget.allows(trial)) {
        let mut measure = || {
            if !are_started {
                let (case, core) = (trial.id(), seats.server(trial));
                sides.both::<()>(&Request::Start { case, core })?;
            }
            let (case, seed, cores) = (trial.id(), sides.rng.random(), seats.clients(trial));
            sides.both::<()>(&Request::Open { case, seed, cores })?;
            match trial.is_deferred {
                true => in_stretches(sides, trial),
                false => in_turns(sides, trial, pace::time(trial.blocks(), sharing)),
            }
        };
        let result = measure();
        // After a failure the servers may be dead or dirty, so the next case gets new ones.
        are_started = result.is_ok();
        if let Err(error) = result {
            sides.check()?;
            console::warn(report::plain(&format!("{} failed: {error}", trial.id())));
            trial.error = Some(error);
        }
    }
    sides.both::<()>(&Request::Stop).map(drop)
}

fn in_turns(sides: &mut Sides, trial: &mut Trial, time: Duration) -> Result<()> {
    let mut totals = [Slice::default(); 2];
    for (time, warm_up) in [(pace::WARM_UP, true), (time, false)] {
        totals = Default::default();
        turns::alternate(&mut sides.rng, time, turns::TURN, |side, turn| {
            let slice = run_for(&mut sides.workers[side], turn, warm_up)?;
            totals[side].operations += slice.operations;
            totals[side].elapsed_ns += slice.elapsed_ns;
            totals[side].latency_ns += slice.latency_ns;
            Ok(Duration::from_nanos(slice.elapsed_ns))
        })?;
    }
    trial.observe(totals, sides.both(&Request::Close { stop: false })?)
}

/// Each side works without a break, so that it cannot catch up while the other is timed. Its
/// server is then removed, so that what it still had to do is not charged to the other.
fn in_stretches(sides: &mut Sides, trial: &mut Trial) -> Result<()> {
    let mut totals = [Slice::default(); 2];
    let mut figures = trial.figures.clone();
    for side in turns::order(&mut sides.rng) {
        let worker = &mut sides.workers[side];
        run_for(worker, pace::STRETCH_WARM_UP, true)?;
        totals[side] = run_for(worker, trial.stretch, false)?;
        figures[side] = worker.call(&Request::Close { stop: true })?;
    }
    trial.observe(totals, figures)
}

fn run_for(worker: &mut Side, time: Duration, warm_up: bool) -> Result<Slice> {
    let nanos = time.as_nanos() as u64;
    worker.call(&Request::Run { nanos, warm_up })
}
