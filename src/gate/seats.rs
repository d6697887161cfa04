//! Which cores both sides use in a block.
//!
//! A virtual machine's cores differ in speed by tens of percent for seconds at a time, and the
//! scheduler leaves a thread where it last ran. One side's server could spend a whole block on the
//! slower core, which no taking of turns would even out.

use rand::seq::SliceRandom;

use super::trial::Trial;
use crate::load::Rng;
use crate::store::Store;

pub(super) struct Seats {
    server: Option<usize>,
    clients: Vec<usize>,
}

impl Seats {
    /// One of `cores` for the server and the rest for its clients. A single core leaves no choice.
    pub fn draw(mut cores: Vec<usize>, rng: &mut Rng) -> Self {
        cores.shuffle(rng);
        Self {
            server: cores.pop().filter(|_| !cores.is_empty()),
            clients: cores,
        }
    }

    /// Redis runs commands on one thread. MySQL, and a server with deferred work, need every core.
    pub fn server(&self, trial: &Trial) -> Option<usize> {
        let is_one_thread = trial.figures[1].store == Store::Redis && !trial.is_deferred;
        self.server.filter(|_| is_one_thread)
    }

    /// Beside a server that is free to move, clients are held only if each gets a core. More than
    /// that keep all cores busy, on both sides alike.
    pub fn clients(&self, trial: &Trial) -> Vec<usize> {
        let fit = trial.figures[1].clients as usize <= self.clients.len();
        match self.server(trial).is_some() || fit {
            true => self.clients.clone(),
            false => Vec::new(),
        }
    }
}
