//! Redis in front of MySQL.

mod suites;

use mysql::prelude::Queryable;
use serde_json::Value;

use crate::gate::assert_says;
use crate::support::{Sandbox, TestServer, assert_fits_schema, case, run};

const MEASURE: &str = "[measure]\nwarm_up = '10ms'\ncompare_blocks = 2\ncompare_time = '100ms'\n";

fn group(name: &str, keys: &str) -> String {
    format!("[[group]]\nname = '{name}'\nstore = 'redis+mysql'\n{keys}\n")
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value}"))
}

#[test]
fn a_slow_read_of_ones_own_is_paired_with_mysql_alone_and_ends_in_a_sentence_and_a_chart() {
    let sandbox = Sandbox::new();
    let table =
        "CREATE TABLE products (id INT AUTO_INCREMENT PRIMARY KEY, title VARCHAR(40), added DATE)";
    sandbox.write("schema.sql", table);
    let op = "[op.page]\nvalues.product = { from = 'SELECT id FROM products' }\n\
              run = 'SELECT title, added, SLEEP(0.01) FROM products WHERE id = ${product}'\n";
    let keys =
        "op = 'page'\nsetup = 'schema.sql'\nfill = { products = 20 }\nhit_rate = ['0%', '100%']";
    sandbox.write(
        "twinbench.toml",
        [MEASURE, op, &group("shop", keys)].concat(),
    );
    let ran = sandbox.run(&["run", "--json"]).exits(0);
    let record = ran.json();
    assert_fits_schema(&record);
    sandbox.assert_nothing_left(&[]);

    let answer = &record["caches"][0];
    let [cold, hot] = [0, 1].map(|at| &answer["points"][at]);
    for (point, rate) in [(cold, 0.0), (hot, 1.0)] {
        let cache = &point["case"]["cache"];
        assert_eq!(point["case"]["hit_rate"], rate);
        assert_eq!(cache["database_queries_per_op"], 1.0 - rate);
        assert_eq!(
            (&cache["entries_compared"], &cache["entries_stale"]),
            (&40.into(), &0.into())
        );
        let parts = number(&cache["cpu_ns_per_op"]) + number(&cache["database_cpu_ns_per_op"]);
        assert!((parts / number(&point["case"]["server_cpu_ns_per_op"]) - 1.0).abs() < 1e-6);
    }
    assert_eq!(answer["alone"]["samples"].as_array().unwrap().len(), 4);
    assert!(number(&hot["speed_up"]["estimate"]) > 2.0 * number(&cold["speed_up"]["estimate"]));
    assert!(number(&hot["database_cpu_ratio"]["estimate"]) < 0.5);
    let said = ran.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(
        &said,
        "as fast as MySQL alone, and the same work costs MySQL 100% fewer queries",
    );
    let page =
        std::fs::read_to_string(sandbox.path().join(".twinbench/report/index.html")).unwrap();
    assert_says(&page, "With the cache, against MySQL alone");
}

#[test]
fn on_your_own_servers_a_write_invalidates_its_read_and_nothing_of_yours_is_harmed() {
    let redis = TestServer::redis(&["--maxmemory", "6mb", "--maxmemory-policy", "allkeys-random"]);
    let mysql = TestServer::mysql(&["--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"]);
    let (mut cache, mut database) = (redis.redis_connection(), mysql.mysql_connection());
    redis::cmd("SET")
        .arg("mine")
        .arg(1)
        .exec(&mut cache)
        .unwrap();
    let sandbox = Sandbox::new();
    let write = |name: &str, value: &str| {
        format!(
            "[op.{name}]\nvalues.{value} = '1-20'\n\
             run = 'UPDATE ${{prefix}}sbtest1 SET k = k + 1 WHERE id = ${{{value}}}'\n\
             [op.with_{name}]\nmix = {{ show = 4, {name} = 1 }}\n"
        )
    };
    let suite = [
        MEASURE,
        "[op.show]\nvalues.row = '1-20'\nrun = 'SELECT k FROM ${prefix}sbtest1 WHERE id = ${row}'\n",
        &write("same_name", "row"),
        &write("other_name", "id"),
        &group(
            "own",
            "ops = ['with_same_name', 'with_other_name']\nrows = 20\nclients = 1",
        ),
        &group("large", "op = 'cache_aside'\nkeys = 200\npayload = '40KiB'"),
        &group("sized", "op = 'cache_aside'\nmaxmemory = '3MiB'"),
    ];
    sandbox.write("twinbench.toml", suite.concat());
    let mut command = sandbox.twinbench();
    command
        .env("TWINBENCH_REDIS_URL", &redis.url)
        .env("TWINBENCH_MYSQL_URL", &mysql.url);
    let ran = run(command.args(["run", "--json"])).exits(3);
    let record = ran.json();
    let [same, other, large] = [0, 1, 2].map(|at| &record["caches"][at]["points"][0]["case"]);
    assert_eq!(same["cache"]["entries_stale"], 0);
    assert!(
        number(&same["cache"]["misses"]) > 0.0 && number(&same["cache"]["entries_compared"]) > 0.0
    );
    assert!(same["cache"]["evictions_per_op"].is_null());
    assert_says(
        &other["warnings"].to_string(),
        "cached entries differed from the database",
    );
    assert_says(large["error"].as_str().unwrap(), "it would evict your keys");
    assert_says(&ran.stderr, "TWINBENCH_REDIS_URL cannot be given: sized");

    let keys: Vec<String> = redis::cmd("KEYS").arg("*").query(&mut cache).unwrap();
    assert_eq!(keys, ["mine"]);
    let info: redis::InfoDict = redis::cmd("INFO").arg("all").query(&mut cache).unwrap();
    assert_eq!(info.get("evicted_keys"), Some(0));
    assert!(!info.contains_key(&"cmdstat_config|set") && info.contains_key(&"cmdstat_del"));
    assert_eq!(database.query::<String, _>("SHOW TABLES").unwrap(), [""; 0]);
}

#[test]
fn the_gate_finds_a_slower_read_behind_a_cache() {
    let mysql = TestServer::mysql(&[]);
    let sandbox = Sandbox::new();
    let suite = |seconds: &str| {
        let op = format!("[op.page]\nrun = 'SELECT SLEEP({seconds})'\n");
        let keys = "op = 'page'\nclients = 1\nhit_rate = '50%'\nthreshold = '100%'\ntime = '50ms'";
        format!("mysql.url = '{}'\n{op}{}", mysql.url, group("g", keys))
    };
    sandbox.write("base.toml", suite("0"));
    sandbox.write("twinbench.toml", suite("0.03"));
    let record = sandbox
        .run(&["gate", "--base", "base.toml", "--json"])
        .exits(1)
        .json();
    let gated = case(&record, "g/page/hit_rate=50%");
    assert_eq!(gated["verdict"], "regressed");
    assert!((number(&gated["hit_rate"]) - 0.5).abs() < 0.1, "{gated}");
}

#[test]
fn a_read_that_loses_its_keys_says_how_to_allow_misses() {
    let sandbox = Sandbox::new();
    sandbox.suite(
        "[[group]]\nname = 'g'\nstore = 'redis'\nop = 'get'\nkeys = 200\npayload = '64KiB'\nclients = 1\n\
         args = '--maxmemory 6mb --maxmemory-policy allkeys-lru'",
    );
    assert_says(
        &sandbox.run(&["run"]).exits(3).stderr,
        "allow misses with `expect = \"hit_or_miss\"`",
    );
}
