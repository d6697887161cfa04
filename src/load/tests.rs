//! The engine's counting and stopping, with clients that need no server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use super::*;
use crate::error::{Error, Result};

struct Calls<F>(F);

impl<F: FnMut(u32) -> Result<()> + Send> Client for Calls<F> {
    fn execute(&mut self, size: u32) -> Result<Outcome> {
        (self.0)(size).map(|()| Outcome::default())
    }
}

fn workload(
    (clients, depth, rate): (u32, u32, Option<u64>),
    upkeep: impl Upkeep + 'static,
    call: impl FnMut(u32) -> Result<()> + Send + Clone + 'static,
) -> Workload {
    let drivers = Blocking::all((0..clients).map(|_| Calls(call.clone())));
    Workload::new(
        Shape {
            clients,
            depth,
            rate,
        },
        drivers,
        Box::new(upkeep),
    )
    .unwrap()
}

#[test]
fn an_exact_count_ends_with_a_partial_batch() {
    let sent = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&sent);
    let mut workload = workload((7, 16, None), NoUpkeep, move |size| {
        counter.fetch_add(size.into(), SeqCst);
        Ok(())
    });
    for count in [0, 1, 1003] {
        let tally = workload.run(Stop::exactly(count)).unwrap().tally;
        assert_eq!((tally.operations, tally.latencies.count()), (count, count));
        assert_eq!(sent.swap(0, SeqCst), count);
    }
}

#[test]
fn every_client_gets_its_rounds_however_short_the_slice() {
    let mut workload = workload((9, 2, None), NoUpkeep, |_| Ok(()));
    let tally = workload.run(Stop::slice(Duration::ZERO)).unwrap().tally;
    let shares: Vec<_> = tally.shares.iter().map(|share| share.operations).collect();
    assert_eq!(shares, [2 * u64::from(MIN_ROUNDS); 9]);
}

#[test]
fn a_supply_never_runs_dry_and_is_refilled_off_the_clock() {
    const REFILL: Duration = Duration::from_millis(20);
    struct Supply(Arc<AtomicU64>, Arc<AtomicU64>);
    impl Upkeep for Supply {
        fn capacity(&self) -> Option<u64> {
            Some(100)
        }
        fn reset(&mut self) -> Result<()> {
            std::thread::sleep(REFILL);
            self.0.store(100, SeqCst);
            self.1.fetch_add(1, SeqCst);
            Ok(())
        }
    }
    let (left, refills) = (Arc::new(AtomicU64::new(100)), Arc::new(AtomicU64::new(0)));
    let supply = Supply(Arc::clone(&left), Arc::clone(&refills));
    let mut workload = workload((3, 7, None), supply, move |size| {
        let taken = left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(size.into()));
        taken.map(drop).map_err(|_| Error::failed("empty"))
    });
    let start = std::time::Instant::now();
    let sample = workload.run(Stop::exactly(1000)).unwrap();
    assert_eq!((sample.tally.operations, refills.load(SeqCst)), (1000, 9));
    assert!(sample.elapsed + 9 * REFILL <= start.elapsed());
}

#[test]
fn a_stall_is_charged_to_the_requests_of_the_next_sample_too() {
    let mut stall = Duration::from_millis(300);
    let mut workload = workload((1, 1, Some(1000)), NoUpkeep, move |_| {
        std::thread::sleep(std::mem::take(&mut stall));
        Ok(())
    });
    workload.run(Stop::exactly(50)).unwrap();
    // These were due from 50 to 100 ms, and could not be sent before 300 ms.
    let next = workload.run(Stop::exactly(50)).unwrap();
    assert!(next.tally.latencies.min() > 195_000_000);
}

#[test]
fn a_stall_that_outlasts_a_slice_is_charged_to_the_next_one() {
    let mut stall = Duration::from_millis(300);
    let mut workload = workload((1, 1, Some(1000)), NoUpkeep, move |_| {
        std::thread::sleep(std::mem::take(&mut stall));
        Ok(())
    });
    let time = Some(Duration::from_millis(10));
    let stalled = workload
        .run(Stop {
            time,
            ..Stop::default()
        })
        .unwrap();
    assert_eq!(stalled.tally.operations, 1);
    let next = workload.run(Stop::exactly(50)).unwrap();
    assert!(next.tally.latencies.min() > 245_000_000);
}

#[test]
fn a_fixed_rate_is_never_exceeded() {
    let mut workload = workload((4, 1, Some(100)), NoUpkeep, |_| Ok(()));
    assert!(workload.run(Stop::exactly(3)).unwrap().throughput() < 100.001);
}

#[test]
fn a_client_that_fails_or_panics_ends_an_endless_run() {
    let mut failing = workload((2, 1, None), NoUpkeep, |_| Err(Error::failed("no")));
    assert_eq!(failing.run(Stop::default()).unwrap_err().to_string(), "no");
    assert!(failing.run(Stop::exactly(1)).is_err());
    let mut panicking = workload((2, 1, None), NoUpkeep, |_| panic!("oh"));
    let error = panicking.run(Stop::default()).unwrap_err();
    assert_eq!(error.to_string(), "a client panicked: oh");
}
