//! After a mix has failed, finds the members that are to blame, so that the others can go on.

use std::time::Duration;

use super::protocol::{Request, Turn};
use super::side::{Fault, Sides};
use super::trial::Trial;
use crate::base::console;
use crate::base::error::Error;
use crate::base::text::plain;

/// How long each member runs by itself on each side, and on the side that failed if none is found so.
const FIRST_TRY: Duration = Duration::from_millis(100);
const LONGER_TRY: Duration = Duration::from_secs(1);

/// If the first members that are opened all fail in the same words, the cause is none of them.
const ALIKE: usize = 3;

/// Takes the members that fail on any side out of `trial`, which then starts again. Says whether
/// there were any. `running` is the member that ran by itself when `fault` came.
pub(super) fn set_aside(
    sides: &mut Sides,
    trial: &mut Trial,
    fault: &Fault,
    running: Option<&str>,
) -> Result<bool, Fault> {
    if trial.separable.is_empty() {
        return Ok(false);
    }
    if !sides.is_quiet {
        let id = trial.id(fault.side);
        console::note(plain(&format!(
            "{id} failed, so each member of its mix is tried by itself"
        )));
    }
    let mut found = Vec::new();
    for side in 0..trial.figures.len() {
        found.extend(Probe::run(sides, trial, side, FIRST_TRY)?);
    }
    // What fails only for a rare value need not have failed again.
    if !found.iter().any(|(_, it)| it.side == fault.side) {
        match running {
            Some(member) => found.push((member.to_owned(), fault.clone())),
            None => found.extend(Probe::run(sides, trial, fault.side, LONGER_TRY)?),
        }
    }
    for (member, fault) in &found {
        let (id, error) = (trial.id(fault.side), sides.blame(fault.clone()));
        console::warn(plain(&format!(
            "the member {member} of {id} failed: {error}"
        )));
    }
    let has_any = !found.is_empty();
    if has_any {
        trial.restart_without(found);
    }
    Ok(has_any)
}

/// Tries the members of one mix on one side.
struct Probe<'a> {
    sides: &'a mut Sides,
    trial: &'a Trial,
    side: usize,
    has_opened: bool,
    failed: Vec<(String, Error)>,
}

impl Probe<'_> {
    /// The members that fail. There are none if the side fails whatever it is asked.
    fn run(
        sides: &mut Sides,
        trial: &Trial,
        side: usize,
        time: Duration,
    ) -> Result<Vec<(String, Fault)>, Fault> {
        let mut probe = Probe {
            sides,
            trial,
            side,
            has_opened: false,
            failed: Vec::new(),
        };
        // A server that does not start again is the case's fault, which the caller has.
        let is_sound = probe.try_all(&trial.separable, time).is_ok() && !probe.is_hopeless();
        probe.sides.check()?;
        let failed = probe.failed.into_iter().filter(|_| is_sound);
        Ok(failed
            .map(|(member, error)| (member, Fault { side, error }))
            .collect())
    }

    /// A statement may be refused as soon as it is prepared. Halving then finds its member.
    fn try_all(&mut self, mut members: &[String], time: Duration) -> Result<(), Fault> {
        while !members.is_empty() && !self.is_hopeless() {
            self.start()?;
            let tried = match (self.open(members), members) {
                (Ok(()), _) => self.run_until_one_fails(members, time),
                (Err(fault), [member]) => {
                    self.failed.push((member.clone(), fault.error));
                    1
                }
                (Err(_), _) => {
                    let half = members.len() / 2;
                    self.try_all(&members[..half], time)?;
                    half
                }
            };
            members = &members[tried..];
        }
        Ok(())
    }

    fn is_hopeless(&self) -> bool {
        let mut errors = self.failed.iter().map(|(_, error)| error.to_string());
        let first = errors.next();
        let are_many = self.failed.len() >= ALIKE.min(self.trial.listed_members[self.side].len());
        !self.has_opened && are_many && errors.all(|it| Some(it) == first)
    }

    /// After a failure the server may be dead, and after a write it is dirty.
    fn start(&mut self) -> Result<(), Fault> {
        let case = self.trial.id(self.side);
        self.sides
            .ask(self.side, Request::Start { case, core: None })
    }

    fn open(&mut self, members: &[String]) -> Result<(), Fault> {
        let kept = Vec::from_iter(
            members
                .iter()
                .map(|it| self.trial.member_name(self.side, it)),
        );
        let mut without = self.trial.listed_members[self.side].clone();
        without.retain(|name| !kept.contains(name));
        let request = Request::Open {
            case: self.trial.id(self.side),
            seed: rand::RngExt::random(&mut self.sides.rng),
            cores: Vec::new(),
            shared: None,
            without,
        };
        self.sides.ask::<()>(self.side, request)?;
        self.has_opened = true;
        Ok(())
    }

    /// Returns how many have run.
    fn run_until_one_fails(&mut self, members: &[String], time: Duration) -> usize {
        for (member, count) in members.iter().zip(1..) {
            let request = Request::Run {
                nanos: time.as_nanos() as u64,
                warm_up: true,
                pause: false,
                member: Some(self.trial.member_name(self.side, member)),
            };
            if let Err(fault) = self.sides.ask::<Turn>(self.side, request) {
                self.failed.push((member.clone(), fault.error));
                return count;
            }
        }
        members.len()
    }
}
