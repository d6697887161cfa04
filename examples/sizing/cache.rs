//! A bench target that measures its own cache-aside code against MySQL alone. Copy it to `benches/`.

use std::error::Error;

use mysql::{Conn, prelude::Queryable};
use redis::{Client, Commands, Connection};
use twinbench::{Bench, Input};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn select(mysql: &mut Conn, prefix: &str, id: u64) -> Result<String> {
    let query = format!("SELECT c FROM {prefix}sbtest1 WHERE id = ?");
    Ok(mysql.exec_first(query, (id,))?.ok_or("no such row")?)
}

fn uncached(mysql: &mut Conn, input: &mut Input) -> Result<String> {
    let id = input.key();
    select(mysql, input.prefix(), id)
}

fn cached((redis, mysql): &mut (Connection, Conn), input: &mut Input) -> Result<String> {
    let id = input.key();
    let key = format!("{}row:{id}", input.cache_prefix());
    if let Some(value) = redis.get(&key)? {
        return Ok(value);
    }
    let value = select(mysql, input.prefix(), id)?;
    redis.set_ex::<_, _, ()>(&key, &value, 60)?;
    Ok(value)
}

fn connect(redis: &str, mysql: &str) -> Result<(Connection, Conn)> {
    Ok((Client::open(redis)?.get_connection()?, Conn::new(mysql)?))
}

fn main() -> std::process::ExitCode {
    Bench::new()
        .redis_and_mysql("read_row", connect, cached)
        .mysql("read_row", |url| Conn::new(url), uncached)
        .run()
}
