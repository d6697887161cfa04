//! The situations in which the right answer is known, and one run of each.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;
use crate::lab::Lab;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Situation {
    /// The same suite on both sides: two Redis cases and a MySQL read
    Identical,
    /// Criterion's own comparison of two runs of that suite
    Criterion,
    /// Redis loses 10% of its busy time, evenly
    Slower,
    /// Redis loses 100 ms after each second of work
    Stalls,
    /// MySQL's commits go from unsynced to synced
    Synced,
    /// MySQL's redo log shrinks to 8 MiB, under unsynced updates
    SmallRedo,
    /// The same MySQL update on both sides, which is measured in stretches
    IdenticalWrites,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub situation: Situation,
    pub beside_hog: bool,
    pub seconds: f64,
    pub cases: Vec<Case>,
    /// The time ratio of two long runs, one for each side, made after the gate.
    pub long_ratio: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Case {
    pub id: String,
    pub verdict: String,
    pub ratio: Option<Ratio>,
    pub blocks: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ratio {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

/// Deep pipelines keep Redis busy, so that a share of its busy time is that share of the clock.
const BUSY_REDIS: &str = r#"
[[group]]
name = "redis"
store = "redis"
ops = ["set", "get"]
depth = 50
clients = 8
keys = 10_000
"#;

const UNSYNCED: &str =
    "[mysql]\nargs = [\"--innodb-flush-log-at-trx-commit=0\", \"--sync-binlog=0\"]\n";
const SYNCED: &str =
    "[mysql]\nargs = [\"--innodb-flush-log-at-trx-commit=1\", \"--sync-binlog=1\"]\n";
/// Unsynced, since commits that wait for the disk may be too slow to fill even a small log.
const SMALL_REDO: &str = "[mysql]\nargs = [\"--innodb-flush-log-at-trx-commit=0\", \
                          \"--sync-binlog=0\", \"--innodb-redo-log-capacity=8M\"]\n";

/// As in the built-in suites.
const SHORT: &str = "[measure]\nwarm_up = \"500ms\"\ntime = \"1.5s\"\nplots = false\n";
const LONG: &str = "[measure]\nwarm_up = \"3s\"\ntime = \"20s\"\nplots = false\n";

fn mysql(name: &str, op: &str) -> String {
    format!(
        "[[group]]\nname = \"{name}\"\nstore = \"mysql\"\nops = [\"{op}\"]\n\
         clients = 4\ntables = 1\nrows = 20_000\n"
    )
}

impl Situation {
    /// How many runs its requirement speaks of.
    pub fn runs(self) -> usize {
        match self {
            Self::Identical | Self::Slower => 20,
            Self::Criterion => 8,
            Self::Stalls => 5,
            Self::Synced | Self::SmallRedo | Self::IdenticalWrites => 3,
        }
    }

    pub fn run(self, lab: &mut Lab, beside_hog: bool) -> Result<Run> {
        let read = mysql("read", "oltp_point_select");
        let write = mysql("write", "oltp_update_non_index");
        // Each side's servers, then the groups of both.
        let (sides, groups) = match self {
            Self::Identical | Self::Criterion => (Default::default(), read + BUSY_REDIS),
            Self::Slower | Self::Stalls => {
                let stall_ms = if self == Self::Stalls { 100 } else { 0 };
                let sides = [lab.slowed_redis(0, 0)?, lab.slowed_redis(10, stall_ms)?];
                (sides, BUSY_REDIS.to_owned())
            }
            Self::Synced => ([UNSYNCED, SYNCED].map(String::from), read + &write),
            Self::SmallRedo => ([UNSYNCED, SMALL_REDO].map(String::from), write),
            Self::IdenticalWrites => (Default::default(), write),
        };
        let [base, candidate] = sides.map(|servers| servers + &groups);
        let began = Instant::now();
        let cases = match self {
            Self::Criterion => criterion_verdicts(&lab.criterion(&format!("{SHORT}{base}"))?)?,
            _ => gate_verdicts(&lab.gate(&base, &candidate)?),
        };
        let seconds = began.elapsed().as_secs_f64();
        let long = |suite: &str| -> Result<f64> {
            let record = lab.run(&format!("{LONG}{suite}"))?;
            let throughput = record["cases"][0]["throughput"]["estimate"].as_f64();
            Ok(throughput.ok_or("a long run has no throughput")?)
        };
        let long_ratio = match self {
            Self::SmallRedo => Some(long(&base)? / long(&candidate)?),
            _ => None,
        };
        Ok(Run {
            situation: self,
            beside_hog,
            seconds,
            cases,
            long_ratio,
        })
    }
}

fn gate_verdicts(record: &Value) -> Vec<Case> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let case = |case: &Value| Case {
        id: text(&case["id"]),
        verdict: text(&case["verdict"]),
        ratio: Ratio::deserialize(&case["time_ratio"]).ok(),
        blocks: case["gate"]["block_ratios"].as_array().map_or(0, Vec::len),
    };
    let cases = record["cases"].as_array().into_iter().flatten();
    cases.map(case).collect()
}

/// Criterion keeps its verdicts nowhere but in what it prints.
fn criterion_verdicts(printed: &str) -> Result<Vec<Case>> {
    let sentences = [
        ("Performance has regressed", "regressed"),
        ("Performance has improved", "improved"),
        ("No change in performance", "unchanged"),
        ("Change within noise threshold", "unchanged"),
    ];
    let case = |line: &str| {
        let (_, verdict) = sentences.iter().find(|(words, _)| line.contains(words))?;
        Some(Case {
            verdict: (*verdict).to_owned(),
            ..Case::default()
        })
    };
    let cases: Vec<_> = printed.lines().filter_map(case).collect();
    if cases.is_empty() {
        return Err(format!("Criterion compared nothing:\n{printed}").into());
    }
    Ok(cases)
}
