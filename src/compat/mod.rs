//! Commands that take the arguments of `redis-benchmark` and `sysbench` and print what they print.

pub(crate) mod redis;
pub(crate) mod sysbench;
