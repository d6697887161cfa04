//! How long each side runs a case in one block.

use std::time::Duration;

use crate::measure::scheduler::Pace;
use crate::measure::stats::FEWEST_BLOCKS;
use crate::measure::trial::Trial;

/// For each side, before a case that is measured in turns.
const WARM_UP: Duration = Duration::from_millis(80);

/// For each side, before and as the one long turn of a case with deferred work.
const LONG_WARM_UP: Duration = Duration::from_millis(500);
const LONG_TURN: Duration = Duration::from_millis(2500);

/// Enough for a clear case, which is most of them.
const FIRST: Duration = Duration::from_millis(350);

/// For a case that the first blocks left in doubt, as a stall that hits only some blocks does.
const LATER: Duration = Duration::from_secs(1);

/// The least work for a fresh server, so that it lives to see a stall that comes once a second.
const PER_SERVER: Duration = Duration::from_millis(1050);

/// For a case that is one of `sharing` on its servers, and whose group asks for `own_time`.
pub(super) fn of(trial: &Trial, sharing: usize, own_time: Duration) -> Pace {
    if trial.is_deferred {
        return Pace {
            warm_up: LONG_WARM_UP,
            time: own_time.max(LONG_TURN),
        };
    }
    let own = if trial.blocks.len() < FEWEST_BLOCKS {
        FIRST
    } else {
        LATER
    };
    Pace {
        warm_up: WARM_UP,
        time: own.max(PER_SERVER / sharing.max(1) as u32),
    }
}
