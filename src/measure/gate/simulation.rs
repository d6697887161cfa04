//! Whole gates on a simulated machine: the real scheduler and rule against seeded noise.

use std::cell::RefCell;
use std::rc::Rc;

use rand::{RngExt, SeedableRng};
use rand_distr::{StandardNormal, StudentT};

use super::tests::gate;
use super::*;
use crate::load::Rng;
use crate::measure::scripted::Script;
use crate::model::record::Verdict;

#[derive(Clone, Copy, Debug)]
enum Noise {
    /// The machine's speed wanders by tens of percent within seconds.
    Drifting,
    /// A neighbour halves the speed for about 100 ms at a time.
    Bursty,
    /// Turns stall for Pareto times, and servers' own biases follow Student's t with 3 degrees.
    HeavyTailed,
}

const NOISES: [Noise; 3] = [Noise::Drifting, Noise::Bursty, Noise::HeavyTailed];

struct Machine {
    rng: Rng,
    noise: Noise,
    log_speed: f64,
}

struct Server {
    machine: Rc<RefCell<Machine>>,
    /// What the time per operation of the case `g/0` is multiplied by.
    slowdown: f64,
    bias: f64,
}

impl Script for Server {
    fn hear(&mut self, request: &Request) -> Result<()> {
        let machine = &mut *self.machine.borrow_mut();
        if let Request::Open { .. } = request {
            let draw: f64 = match machine.noise {
                Noise::HeavyTailed => machine.rng.sample(StudentT::new(3.0).unwrap()),
                _ => machine.rng.sample(StandardNormal),
            };
            self.bias = (0.012 * draw).exp();
        }
        Ok(())
    }

    fn turn(&mut self, case: &str, time: Duration) -> (f64, Duration) {
        let machine = &mut *self.machine.borrow_mut();
        let (draw, mut stall): (f64, _) = (machine.rng.random(), 0.0);
        match machine.noise {
            Noise::Drifting => machine.log_speed = machine.log_speed * 0.998 + (draw - 0.5) * 0.08,
            Noise::Bursty if draw < 0.1 => machine.log_speed = -0.7 - machine.log_speed,
            Noise::HeavyTailed if draw < 0.02 => stall = 0.003 * (0.02 / draw).sqrt(),
            _ => {}
        }
        let speed =
            machine.log_speed.exp() * self.bias / if case == "g/0" { self.slowdown } else { 1.0 };
        (
            time.as_nanos() as f64 * speed,
            time + Duration::from_secs_f64(stall),
        )
    }
}

/// The verdicts of each of `gates` gates of 20 cases.
fn simulate(noise: Noise, slowdown: f64, gates: u64) -> Vec<Vec<Verdict>> {
    let names: Vec<_> = (0..20).map(|n| n.to_string()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let one = |seed| {
        let machine = Rc::new(RefCell::new(Machine {
            rng: Rng::seed_from_u64(seed),
            noise,
            log_speed: 0.0,
        }));
        let servers = [1.0, slowdown].map(|slowdown| Server {
            machine: Rc::clone(&machine),
            slowdown,
            bias: 1.0,
        });
        gate(&names, servers, Duration::from_secs(540), !seed)
            .iter()
            .flat_map(|it| it.verdict)
            .collect()
    };
    (0..gates).map(one).collect()
}

#[test]
fn identical_sides_fail_at_most_1_gate_in_100_at_20_cases() {
    for noise in NOISES {
        let gates = simulate(noise, 1.0, 200);
        assert!(
            gates
                .iter()
                .filter(|it| it.contains(&Verdict::Regressed))
                .count()
                <= 2,
            "{noise:?}"
        );
        assert!(
            gates
                .concat()
                .iter()
                .filter(|it| **it == Verdict::Unchanged)
                .count()
                >= 3800,
            "{noise:?}"
        );
    }
}

#[test]
fn a_tenth_slower_or_faster_is_found_in_9_gates_of_10() {
    for noise in NOISES {
        for (slowdown, verdict) in [(1.1, Verdict::Regressed), (1.0 / 1.1, Verdict::Improved)] {
            let found = simulate(noise, slowdown, 30)
                .iter()
                .filter(|it| it[0] == verdict)
                .count();
            assert!(found >= 27, "{noise:?} {verdict:?}: {found}");
        }
    }
}
