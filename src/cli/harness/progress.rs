//! One line before each step of a run, with the time remaining.

use std::time::{Duration, Instant};

use crate::base::console;

pub(super) struct Progress {
    /// Each step's planned measuring time.
    planned: Vec<Duration>,
    done: usize,
    start: Instant,
}

impl Progress {
    pub fn new(planned: Vec<Duration>) -> Self {
        Self {
            planned,
            done: 0,
            start: Instant::now(),
        }
    }

    pub fn step(&mut self, name: &str) {
        let (done, left) = self.planned.split_at(self.done);
        // Starting, loading and drawing are taken to cost each step what they have cost so far.
        let extra =
            self.start.elapsed().saturating_sub(done.iter().sum()) / done.len().max(1) as u32;
        let left = (left.iter().sum::<Duration>() + extra * left.len() as u32).as_secs();
        let left = if left < 90 {
            format!("{left} s")
        } else {
            format!("{} min", left.div_ceil(60))
        };
        self.done += 1;
        console::note(format_args!(
            "[{}/{}] {name} (about {left} left)",
            self.done,
            self.planned.len()
        ));
    }
}
