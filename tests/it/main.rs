//! Tests of the built program and the public library, against real servers. They are one binary
//! because linking it is most of the cost of building it.

mod actions;
mod bench_target;
mod compat_redis;
mod compat_sysbench;
mod containers;
mod faults;
mod gate;
mod history;
mod layers;
mod mysql_store;
mod own_servers;
mod redis_store;
mod report;
mod run;
mod seeding;
mod servers;
mod suites;
mod support;
mod versus;
