//! How long each side runs a case in one block.

use std::time::Duration;

use super::stats::FEWEST_BLOCKS;

/// For each side, before a case that is measured in turns.
pub(super) const WARM_UP: Duration = Duration::from_millis(80);

/// For each side, before and as the stretch of a case with deferred work.
pub(super) const STRETCH_WARM_UP: Duration = Duration::from_millis(500);
pub(super) const STRETCH: Duration = Duration::from_millis(2500);

/// Enough for a clear case, which is most of them.
const FIRST: Duration = Duration::from_millis(350);

/// For a case that the first blocks left in doubt, as a stall that hits only some blocks does.
const LATER: Duration = Duration::from_secs(1);

/// The least work for a fresh server, so that it lives to see a stall that comes once a second.
const PER_SERVER: Duration = Duration::from_millis(1050);

/// Each side's time in turns, for a case with `blocks` behind it that is one of `sharing` cases
/// on this pair of servers.
pub(super) fn time(blocks: usize, sharing: usize) -> Duration {
    let own = if blocks < FEWEST_BLOCKS { FIRST } else { LATER };
    own.max(PER_SERVER / sharing.max(1) as u32)
}
