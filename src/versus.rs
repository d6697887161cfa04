//! Redis against MySQL, measured as the gate measures: the two take turns, a pair of fresh servers
//! is one observation, and all the time spent counts.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::error::{Error, Result};
use crate::gate::{stats, turns};
use crate::load::{Rng, Sample, Stop, Workload};
use crate::record::{self, Point};
use crate::server::{Pool, Server, Snapshot};
use crate::suite::{Case, Comparison, Suite, Timing};
use crate::{cancel, console, store};

type Servers = BTreeMap<String, record::Server>;

/// A comparison's results so far. Side 0 is Redis and side 1 MySQL.
struct Pair<'a> {
    comparison: &'a Comparison,
    results: [record::Case; 2],
    blocks: Vec<[Sample; 2]>,
    threads: [usize; 2],
}

/// The time on the clock that the suite's comparisons will take, if it has any.
pub(crate) fn planned_time(suite: &Suite) -> Option<Duration> {
    let turns = 2 * suite.timing.compare_blocks * suite.comparisons.len() as u32;
    (turns > 0).then(|| (suite.timing.compare_time + suite.timing.warm_up) * turns)
}

/// After a signal, gives the comparisons that got their blocks.
pub(crate) fn compare(
    suite: &Suite,
    pool: &mut Pool,
    servers: &mut Servers,
) -> Vec<record::Comparison> {
    let mut pairs: Vec<_> = suite.comparisons.iter().map(Pair::new).collect();
    let mut waiting: Vec<_> = pairs.iter_mut().collect();
    while let Some(first) = waiting.first().map(|pair| pair.cases()) {
        let shares_servers = |pair: &&mut Pair<'_>| {
            (0..2).all(|side| pair.cases()[side].server == first[side].server)
        };
        let mut sharing: Vec<_>;
        (sharing, waiting) = waiting.into_iter().partition(shares_servers);
        if let Err((side, error)) = run_blocks(&mut sharing, &suite.timing, pool, servers) {
            if cancel::requested() {
                break;
            }
            sharing.iter_mut().for_each(|pair| pair.fail(side, &error));
        }
    }
    let finished = |pair: &Pair<'_>| {
        pair.failed() || pair.blocks.len() == suite.timing.compare_blocks as usize
    };
    pairs
        .into_iter()
        .filter(finished)
        .map(Pair::into_record)
        .collect()
}

/// A failure, and the side that it is on.
type Sided<T> = Result<T, (usize, Error)>;

/// Does `step` for both sides, in random order.
fn both<T>(rng: &mut Rng, mut step: impl FnMut(usize) -> Result<T>) -> Sided<[T; 2]> {
    let order = turns::order(rng);
    let mut step = |side| step(side).map_err(|error| (side, error));
    let mut results = [step(order[0])?, step(order[1])?];
    results.rotate_left(order[0]);
    Ok(results)
}

/// `pairs` all have the same two servers.
fn run_blocks(
    pairs: &mut [&mut Pair<'_>],
    timing: &Timing,
    pool: &mut Pool,
    listed: &mut Servers,
) -> Sided<()> {
    let rng = &mut Rng::seed_from_u64(rand::random());
    let snapshots = both(rng, |side| {
        let server = pool.start(&pairs[0].cases()[side].server)?;
        let name = record::list_server(listed, server.info());
        for pair in pairs.iter_mut() {
            pair.results[side].server = Some(name.clone());
            store::seed(pair.cases()[side], &server)?;
        }
        server.into_snapshot()
    })?;
    let ids: Vec<_> = pairs
        .iter()
        .map(|pair| pair.comparison.id.clone())
        .collect();
    for block in 1..=timing.compare_blocks {
        console::note(format_args!(
            "block {block} of {}: {}",
            timing.compare_blocks,
            ids.join(" ")
        ));
        let mut running: Option<[Server; 2]> = None;
        pairs.shuffle(rng);
        for pair in pairs.iter_mut().filter(|pair| !pair.failed()) {
            // After a failure the servers may be dead or dirty, so the next pair gets new ones.
            let mut servers = match running.take() {
                Some(servers) => servers,
                None => both(rng, |side| Snapshot::start(&snapshots[side]))?,
            };
            match pair.block(&servers, timing, rng) {
                Err(failure) if cancel::requested() => return Err(failure),
                Err((side, error)) => pair.fail(side, &servers[side].explain(error)),
                Ok(()) => running = Some(servers),
            }
        }
    }
    Ok(())
}

impl<'a> Pair<'a> {
    fn new(comparison: &'a Comparison) -> Self {
        Self {
            comparison,
            results: [&comparison.redis, &comparison.mysql].map(record::Case::describe),
            blocks: Vec::new(),
            threads: [0; 2],
        }
    }

    fn cases(&self) -> [&'a Case; 2] {
        [&self.comparison.redis, &self.comparison.mysql]
    }

    fn failed(&self) -> bool {
        self.results.iter().any(|result| result.error.is_some())
    }

    fn fail(&mut self, side: usize, error: &Error) {
        console::note(format_args!("error: {}: {error}", self.comparison.id));
        self.results[side].fail(error);
    }

    fn block(&mut self, servers: &[Server; 2], timing: &Timing, rng: &mut Rng) -> Sided<()> {
        let (cases, seed) = (self.cases(), rand::random());
        let open = |side: usize| store::open(cases[side], &servers[side], seed);
        let mut samples = [Sample::default(), Sample::default()];
        let warm = |side| {
            let mut workload: Workload = open(side)?;
            workload.run(Stop::slice(timing.warm_up))?;
            workload.forget_backlog();
            Ok(workload)
        };
        if (0..2).any(|side| cases[side].op.writes() && servers[side].defers_writes()) {
            // A server would catch up during the other's turn, so each gets one unbroken stretch,
            // and has settled again before the other begins.
            samples = both(rng, |side| {
                let mut workload = warm(side)?;
                self.threads[side] = workload.threads();
                let sample = workload.run(Stop::slice(timing.compare_time))?;
                workload.close().map(|()| sample)
            })?;
        } else {
            let mut workloads = both(rng, warm)?;
            let mut running = 0;
            let alternated =
                turns::alternate(rng, timing.compare_time, turns::TURN, |side, turn| {
                    running = side;
                    let slice = workloads[side].run(Stop::slice(turn))?;
                    samples[side].merge(&slice);
                    Ok(slice.elapsed)
                });
            alternated.map_err(|error| (running, error))?;
            for (side, workload) in workloads.into_iter().enumerate() {
                self.threads[side] = workload.threads();
                workload.close().map_err(|error| (side, error))?;
            }
        }
        self.blocks.push(samples);
        Ok(())
    }

    fn into_record(mut self) -> record::Comparison {
        if self.failed() {
            self.blocks.clear();
        }
        for (side, result) in self.results.iter_mut().enumerate() {
            let mut total = Sample::default();
            self.blocks
                .iter()
                .for_each(|block| total.merge(&block[side]));
            let points = self
                .blocks
                .iter()
                .map(|block| Point::of(&block[side]))
                .collect();
            result.measure(&total, points, self.threads[side]);
        }
        let log_ratio =
            |[redis, mysql]: &[Sample; 2]| (redis.throughput() / mysql.throughput()).ln();
        let log_ratios: Vec<_> = self.blocks.iter().map(log_ratio).collect();
        let [redis, mysql] = self.results;
        record::Comparison {
            id: self.comparison.id.clone(),
            rung: self.comparison.rung.clone(),
            note: self.comparison.note.clone(),
            work: self.comparison.work.clone(),
            ratio: stats::interval(&log_ratios, 0.025),
            blocks: self.blocks.len() as u32,
            redis,
            mysql,
        }
    }
}

#[cfg(test)]
mod tests {
    use mysql::prelude::Queryable;

    use super::*;
    use crate::load::filler;
    use crate::record::Provider;

    #[test]
    fn both_stores_hold_the_same_data_after_the_same_sequence() {
        let suite = crate::suite::load(Some("versus"), "", &Default::default()).unwrap();
        let find = |id: &str| suite.comparisons.iter().find(|pair| pair.id == id).unwrap();
        let mut pool = Pool::new(Some(Provider::Process));
        let first = find("versus/unsynced_ycsb_a");
        let servers = [&first.redis, &first.mysql].map(|case| pool.start(&case.server).unwrap());
        for (op, keys) in [("ycsb_a", 200), ("ycsb_f", 201), ("point_write", 202)] {
            let pair = find(&format!("versus/unsynced_{op}"));
            let _still_open =
                [(&pair.redis, &servers[0]), (&pair.mysql, &servers[1])].map(|(case, server)| {
                    let case = Case {
                        clients: 1,
                        keys: Some(keys),
                        ..case.clone()
                    };
                    let mut workload = store::open(&case, server, 42).unwrap();
                    workload.run(Stop::exactly(300)).unwrap();
                    workload
                });
            let names: Vec<_> = (1..=keys).map(|key| format!("key:{key:012}")).collect();
            let mut redis = servers[0].endpoint().redis().unwrap();
            let in_redis: Vec<Vec<u8>> = redis::cmd("MGET").arg(names).query(&mut redis).unwrap();
            let select = format!("SELECT v FROM kv_{keys}_1000 ORDER BY id");
            let in_mysql: Vec<Vec<u8>> = servers[1]
                .endpoint()
                .mysql()
                .unwrap()
                .query(select)
                .unwrap();
            assert!(in_redis == in_mysql, "{op}");
            let written = in_redis
                .iter()
                .filter(|value| **value != filler(1000))
                .count();
            assert!((50..keys as usize).contains(&written), "{op}: {written}");
        }
    }
}
