use mysql::prelude::Queryable;
use redis::Commands;

use super::Bench;
use crate::load::Stop;
use crate::measure::Measurement;
use crate::model::record::{self, Provider};
use crate::{stores, suite};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[test]
fn a_closure_gets_both_urls_and_the_hit_rate_that_redis_counts() {
    let bench = Bench::new()
        .mysql_setup("CREATE TABLE t (v INT); INSERT INTO t VALUES (7)")
        .redis_and_mysql(
            "read",
            |redis, mysql| -> Result<_> {
                Ok((
                    redis::Client::open(redis)?.get_connection()?,
                    mysql::Conn::new(mysql)?,
                ))
            },
            |(redis, mysql), _| -> Result<()> {
                let value: Option<u8> = mysql.query_first("SELECT v FROM t")?;
                redis.set::<_, _, ()>("there", value.ok_or("no row")?)?;
                Ok(redis.mget(&["there", "there", "there", "not there"])?)
            },
        )
        .mysql("read", |url| mysql::Conn::new(url), |mysql, _| mysql.ping());
    let suite = suite::load(None, "", &bench.options).unwrap();
    let ids = Vec::from_iter(suite.all_cases().map(|it| it.id.as_str()));
    assert_eq!(ids, ["rust/read/cached", "rust/read/alone"]);

    let case = &suite.questions[0].cases[0];
    let mut targets = stores::pool(Some(Provider::Process))
        .start(&case.targets)
        .unwrap();
    let mut open = Measurement::open(case, &mut targets, &suite.closures, 1, Vec::new()).unwrap();
    let sample = open.sample(Stop::exactly(100)).unwrap();
    open.figures.add(&sample);
    open.read_meter();
    let mut result = record::Case::describe(case);
    open.figures.fill(&mut result);
    assert_eq!(
        (result.hit_rate, result.cache.unwrap().hits),
        (Some(0.75), Some(300))
    );
}
