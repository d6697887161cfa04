//! Whole gates on a simulated machine: the real turns, pace and rule against seeded noise.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_distr::{StandardNormal, StudentT};

use super::stats::Rule;
use super::{pace, turns};
use crate::load::Rng;
use crate::record::Verdict;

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

#[derive(Clone, Copy)]
enum Change {
    None,
    /// The candidate's time per operation is multiplied by this.
    Steady(f64),
    /// The candidate stops for 100 ms after each second of work.
    Stalls,
}

struct Machine {
    rng: Rng,
    noise: Noise,
    log_speed: f64,
}

impl Machine {
    fn new(noise: Noise, seed: u64) -> Self {
        Self {
            rng: Rng::seed_from_u64(seed),
            noise,
            log_speed: 0.0,
        }
    }

    /// The work done in one turn, in seconds at full speed, and the seconds that it took.
    fn turn(&mut self, turn: f64) -> (f64, f64) {
        let draw: f64 = self.rng.random();
        let mut stall = 0.0;
        match self.noise {
            Noise::Drifting => self.log_speed = self.log_speed * 0.998 + (draw - 0.5) * 0.08,
            Noise::Bursty if draw < 0.1 => self.log_speed = -0.7 - self.log_speed,
            Noise::HeavyTailed if draw < 0.02 => stall = 0.003 * (0.02 / draw).sqrt(),
            _ => {}
        }
        (turn * self.log_speed.exp(), turn + stall)
    }

    /// A fresh server's own speed.
    fn bias(&mut self) -> f64 {
        let draw: f64 = match self.noise {
            Noise::HeavyTailed => self.rng.sample(StudentT::new(3.0).unwrap()),
            _ => self.rng.sample(StandardNormal),
        };
        (0.012 * draw).exp()
    }

    fn log_ratio(&mut self, change: Change, time: Duration) -> f64 {
        let mut speed = [self.bias(), self.bias()];
        if let Change::Steady(ratio) = change {
            speed[1] /= ratio;
        }
        let mut until_stall: f64 = self.rng.random();
        let mut totals = [(0.0, 0.0); 2];
        let mut order = Rng::seed_from_u64(self.rng.random());
        turns::alternate(&mut order, time, turns::TURN, |side, turn| {
            let (work, mut took) = self.turn(turn.as_secs_f64());
            if side == 1 && matches!(change, Change::Stalls) {
                until_stall -= took;
                if until_stall < 0.0 {
                    until_stall += 1.0;
                    took += 0.1;
                }
            }
            totals[side].0 += work * speed[side];
            totals[side].1 += took;
            Ok(Duration::from_secs_f64(took))
        })
        .unwrap();
        let [base, candidate] = totals.map(|(work, time)| time / work);
        (candidate / base).ln()
    }

    fn verdict(&mut self, change: Change, rule: Rule) -> Verdict {
        let mut blocks = Vec::new();
        while !rule.is_settled(&blocks) {
            blocks.push(self.log_ratio(change, pace::time(blocks.len(), rule.cases)));
        }
        rule.judge(&blocks).verdict
    }
}

fn rule(cases: usize) -> Rule {
    let threshold = 0.05;
    Rule { threshold, cases }
}

/// In how many of 100 gates of 20 cases the one changed case got `verdict`.
fn found(noise: Noise, change: Change, verdict: Verdict) -> usize {
    let mut machine = Machine::new(noise, 2);
    let verdicts = (0..100).map(|_| machine.verdict(change, rule(20)));
    verdicts.filter(|&given| given == verdict).count()
}

#[test]
fn identical_sides_fail_at_most_1_gate_in_100_at_20_cases() {
    for noise in NOISES {
        let mut machine = Machine::new(noise, 1);
        let verdicts: Vec<_> = (0..200 * 20)
            .map(|_| machine.verdict(Change::None, rule(20)))
            .collect();
        let gates = verdicts.chunks(20);
        let alarms = gates.filter(|v| v.contains(&Verdict::Regressed)).count();
        assert!(alarms <= 2, "{noise:?}: {alarms} of 200");
        let unchanged = verdicts.iter().filter(|&&v| v == Verdict::Unchanged);
        assert!(unchanged.count() >= 3800, "{noise:?}");
    }
}

/// With blocks so noisy that the threshold protects nothing, only the corrections are left.
#[test]
fn false_alarms_stay_under_1_in_100_when_the_noise_dwarfs_the_threshold() {
    let mut rng = Rng::seed_from_u64(3);
    let mut is_alarm = || {
        let mut blocks = Vec::new();
        while !rule(20).is_settled(&blocks) {
            blocks.push(0.5 * rng.sample::<f64, _>(StandardNormal));
        }
        rule(20).judge(&blocks).verdict == Verdict::Regressed
    };
    let alarms = (0..300).filter(|_| (0..20).any(|_| is_alarm())).count();
    assert!(alarms <= 3, "{alarms} of 300");
}

#[test]
fn a_tenth_slower_or_faster_is_found_in_9_gates_of_10() {
    for noise in NOISES {
        let slower = found(noise, Change::Steady(1.1), Verdict::Regressed);
        let faster = found(noise, Change::Steady(1.0 / 1.1), Verdict::Improved);
        assert!(slower >= 90 && faster >= 90, "{noise:?}: {slower} {faster}");
    }
}

#[test]
fn a_tenth_lost_in_one_stall_a_second_is_found_in_4_gates_of_5() {
    for noise in NOISES {
        let caught = found(noise, Change::Stalls, Verdict::Regressed);
        assert!(caught >= 80, "{noise:?}: {caught}");
    }
}
