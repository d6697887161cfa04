//! The results as Markdown.

use std::fmt::{self, Display, Formatter};

use crate::client::{Client, Cost, ratios};
use crate::ratio::Ratio;

const MEMORY_TARGET_MIB: f64 = 64.0;

/// Ours over the peer's: the least throughput, and the most client CPU time for an operation.
#[derive(Clone, Copy)]
pub struct Targets {
    pub throughput: f64,
    pub cpu: Option<f64>,
}

#[derive(Default)]
pub struct Table {
    speed: Vec<String>,
    memory: Vec<String>,
    notes: Vec<String>,
}

impl Table {
    /// `costs` has a list for each client, ours first. Each ratio is against the peer that is
    /// better in that respect.
    pub fn speed(&mut self, id: &str, clients: &[Client], costs: &[Vec<Cost>], targets: Targets) {
        let by_mean = |a: &(_, Ratio), b: &(_, Ratio)| a.1.mean.total_cmp(&b.1.mean);
        let (faster, rate) = ratios(costs, |c| c.per_second)
            .min_by(by_mean)
            .expect("a peer");
        let (leaner, cpu) =
            (ratios(costs, |c| c.cpu_seconds_each).max_by(by_mean)).expect("a peer");
        let per_second = |of: usize| Ratio::of(costs[of].iter().map(|c| c.per_second)).mean;
        let cpu_time = |of: usize| {
            let micros = Ratio::of(costs[of].iter().map(|c| c.cpu_seconds_each)).mean * 1e6;
            if micros.is_nan() {
                return "CPU not measured".to_owned();
            }
            format!("{micros:.2} µs")
        };
        let rate_target = verdict("≥", targets.throughput, rate.mean >= targets.throughput);
        let cpu_target = targets.cpu.map(|most| verdict("≤", most, cpu.mean <= most));
        let cells = [
            format!("`{id}`"),
            costs[0].len().to_string(),
            rate.to_string(),
            rate_target,
            cpu.to_string(),
            cpu_target.unwrap_or_default(),
            format!("{:.0}/s, {}", per_second(0), cpu_time(0)),
            format!("{:.0}/s ({})", per_second(faster), clients[faster].title),
            format!("{} ({})", cpu_time(leaner), clients[leaner].title),
        ];
        add(&mut self.speed, &cells);
    }

    pub fn memory(&mut self, id: &str, work: &str, bytes: u64) {
        let mib = bytes as f64 / f64::from(1 << 20);
        let cells = [
            format!("`{id}`"),
            work.to_owned(),
            format!("{mib:.1} MiB"),
            verdict("<", MEMORY_TARGET_MIB, mib < MEMORY_TARGET_MIB),
        ];
        add(&mut self.memory, &cells);
    }

    pub fn note(&mut self, sentence: &str) {
        self.notes.push(format!("{sentence}\n"));
    }

    pub fn is_empty(&self) -> bool {
        self.speed.is_empty() && self.memory.is_empty()
    }
}

/// Also shows the row at once, as progress.
fn add(rows: &mut Vec<String>, cells: &[String]) {
    let row = format!("| {} |\n", cells.join(" | "));
    eprint!("{row}");
    rows.push(row);
}

fn verdict(sign: &str, target: f64, met: bool) -> String {
    format!(
        "{sign} {target}: {}",
        if met { "met" } else { "**missed**" }
    )
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.speed.is_empty() {
            writeln!(
                f,
                "| Work | Pairs | Throughput, ours ÷ peer | Target | Client CPU per operation, ours ÷ peer \
                 | Target | Ours | Fastest peer | Leanest peer |\n{}|\n{}\n\
                 A ratio is the geometric mean of its pairs, with its 95% interval in brackets.\n",
                "|---".repeat(9),
                self.speed.concat()
            )?;
        }
        if !self.memory.is_empty() {
            let head = "| Row | Work | Peak memory | Target |\n|---|---|---|---|";
            writeln!(f, "{head}\n{}", self.memory.concat())?;
        }
        f.write_str(&self.notes.concat())
    }
}
