//! A bench target that measures its own data-access code. Copy it to `benches/`.

use mysql::prelude::Queryable;
use redis::Commands;

const SCHEMA: &str = "CREATE TABLE visits (id INT PRIMARY KEY, n INT NOT NULL)";
const VISIT: &str = "INSERT INTO visits VALUES (?, 1) ON DUPLICATE KEY UPDATE n = n + 1";

fn main() -> std::process::ExitCode {
    twinbench::Bench::new()
        .redis(
            "visit_in_redis",
            |url| redis::Client::open(url)?.get_connection(),
            |redis, input| redis.hincr::<_, _, _, u64>("visits", input.key(), 1),
        )
        .mysql_setup(SCHEMA)
        .mysql(
            "visit_in_mysql",
            |url| mysql::Conn::new(url),
            |mysql, input| mysql.exec_drop(VISIT, (input.key(),)),
        )
        .run()
}
