//! How long each side runs a case in one block.

use std::time::Duration;

use crate::measure::block::Pace;
use crate::measure::stats::FEWEST_BLOCKS;
use crate::measure::trial::Trial;
use crate::measure::turns::TURN;
use crate::model::record::LatencyKind;

fn knob(name: &str, default: u64) -> Duration {
    Duration::from_millis(std::env::var(name).map_or(default, |it| it.parse().unwrap()))
}

/// For a case that is one of `sharing` on its servers, and whose group asks for `own_time`.
pub(super) fn of(trial: &Trial, sharing: usize, own_time: Duration) -> Pace {
    if trial.is_deferred && (trial.pause.is_none() || !knob("K_LONG", 0).is_zero()) {
        return Pace {
            warm_up: Duration::from_millis(500),
            time: own_time.max(knob("K_LONG", 2500)),
            turn: None,
        };
    }
    let own = if trial.blocks.len() < FEWEST_BLOCKS {
        knob("K_FIRST", 350)
    } else {
        knob("K_LATER", 1000)
    };
    let (mut warm_up, mut time) = (
        knob("K_WARM", 80),
        own.max(knob("K_SERVER", 2000) / sharing.max(1) as u32),
    );
    if trial.is_deferred {
        (warm_up, time) = (
            knob("K_WWARM", 200),
            time.max(own_time).max(knob("K_WRITE", 1000)),
        );
    }
    let turn = match trial.figures[1].latency_kind {
        LatencyKind::OpenLoop => Duration::from_millis(100),
        LatencyKind::ClosedLoop => knob("K_TURN", TURN.as_millis() as u64),
    };
    Pace {
        warm_up,
        time,
        turn: Some(turn),
    }
}
