//! A bench target that measures its own data-access code. Copy it to `benches/`.

use mysql::{Conn, prelude::Queryable};
use redis::{Client, Commands, Connection, RedisResult};
use twinbench::{Bench, Input};

fn in_redis(redis: &mut Connection, input: &mut Input) -> RedisResult<u64> {
    redis.hincr(format!("{}visits", input.prefix()), input.key(), 1)
}

fn in_mysql(mysql: &mut Conn, input: &mut Input) -> mysql::Result<()> {
    let table = format!("{}visits", input.prefix());
    let upsert = format!("INSERT INTO {table} VALUES (?, 1) ON DUPLICATE KEY UPDATE n = n + 1");
    mysql.exec_drop(upsert, (input.key(),))
}

fn main() -> std::process::ExitCode {
    let connect = |url: &str| Client::open(url)?.get_connection();
    Bench::new()
        .redis("visit_in_redis", connect, in_redis)
        .mysql_setup("CREATE TABLE ${prefix}visits (id INT PRIMARY KEY, n INT NOT NULL)")
        .mysql("visit_in_mysql", |url| Conn::new(url), in_mysql)
        .run()
}
