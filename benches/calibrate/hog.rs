//! A noisy neighbour: one thread that spins and sleeps in bursts of random length.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// Stops when dropped.
pub struct Hog {
    _running: Sender<()>,
}

impl Hog {
    pub fn start() -> Self {
        let (_running, stop) = mpsc::channel();
        let burst = || Duration::from_millis(rand::random_range(20..400));
        std::thread::spawn(move || {
            while stop.recv_timeout(burst()) == Err(RecvTimeoutError::Timeout) {
                let end = Instant::now() + burst();
                while Instant::now() < end {
                    std::hint::spin_loop();
                }
            }
        });
        Self { _running }
    }
}
