//! Answers Criterion's calls for one case, and keeps what was really measured.

use std::time::{Duration, Instant};

use crate::base::error::Result;
use crate::load::{MIN_ROUNDS, Sample, Stop};
use crate::measure::Measurement;
use crate::model::{Case, record};

/// Lets every connection, statement and buffer be used once before Criterion sizes anything.
const FIRST_TOUCH: Duration = Duration::from_millis(10);

pub(super) struct Sampler {
    measurement: Measurement,
    depth: u64,
    /// How many of the latest calls are the samples; the calls before them were warm-up.
    wanted: usize,
    /// The fewest operations in a sample.
    floor: u64,
    /// While Criterion warms up: the iterations that it will ask for next, and the time left.
    warming: Option<(u64, Duration)>,
    samples: Vec<Sample>,
}

impl Sampler {
    pub fn new(
        mut measurement: Measurement,
        case: &Case,
        warm_up: Duration,
        wanted: usize,
    ) -> Result<Self> {
        measurement.warm_up(Stop::at_least(FIRST_TOUCH))?;
        Ok(Self {
            measurement,
            depth: case.depth.into(),
            wanted,
            floor: case.min_operations.unwrap_or(0).div_ceil(wanted as u64),
            warming: Some((1, warm_up)),
            samples: Vec::new(),
        })
    }

    /// The time that `iterations` batches take. A sample runs more than that if the clients need
    /// it for their rounds, and the time is scaled to match.
    pub fn time(&mut self, iterations: u64) -> Result<Duration> {
        let operations = iterations.saturating_mul(self.depth);
        let sample = match self.warming {
            // Criterion doubles the iterations until its warm-up time has passed, and sizes its
            // samples by the wall time that took, so here it gets exactly what it asks for.
            Some((expected, left)) if iterations == expected && !left.is_zero() => {
                let start = Instant::now();
                let sample = self.measurement.warm_up(Stop::exactly(operations))?;
                self.warming = Some((expected * 2, left.saturating_sub(start.elapsed())));
                sample
            }
            _ => {
                self.warming = None;
                let stop = Stop::exactly(operations.max(self.floor));
                self.measurement.sample(Stop {
                    min_rounds: MIN_ROUNDS,
                    ..stop
                })?
            }
        };
        let time = sample
            .elapsed
            .mul_f64(operations as f64 / sample.tally.operations.max(1) as f64);
        if self.samples.len() == self.wanted {
            self.samples.remove(0);
        }
        self.samples.push(sample);
        Ok(time)
    }

    /// Puts the figures into `result`, and removes the case's data.
    pub fn finish(mut self, result: &mut record::Case, servers_will_go: bool) -> Result<()> {
        let figures = &mut self.measurement.figures;
        self.samples.iter().for_each(|sample| figures.add(sample));
        figures.fill(result);
        self.measurement.close(servers_will_go)
    }
}
