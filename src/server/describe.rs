//! Asks a server what it is and how it is set up. What it will not tell us is left out.

use std::collections::BTreeMap;

use mysql::prelude::Queryable;

use super::program::leading_version;
use super::throwaway::Origin;
use super::{Endpoint, mysql_error, redis_error};
use crate::cancel;
use crate::error::{Error, Result};
use crate::record;
use crate::store::Store;

type Values = BTreeMap<String, String>;

/// The settings that bear on speed or durability.
const REDIS_SETTINGS: &str = "\
    appendonly appendfsync save io-threads maxmemory maxmemory-policy maxclients hz activedefrag \
    modules";
const MYSQL_SETTINGS: &str = "\
    innodb_flush_log_at_trx_commit innodb_flush_method innodb_doublewrite log_bin sync_binlog \
    binlog_format innodb_buffer_pool_size innodb_redo_log_capacity innodb_log_file_size \
    innodb_io_capacity innodb_adaptive_hash_index innodb_page_size performance_schema \
    transaction_isolation tx_isolation max_connections thread_handling character_set_server \
    local_infile general_log slow_query_log";

const UNKNOWN: &str = "unknown";

pub(super) struct Description {
    store: Store,
    product: String,
    version: String,
    durability: String,
    settings: Values,
    /// The setting that makes it refuse writes, if one does.
    read_only: Option<&'static str>,
}

pub(super) fn ask(store: Store, endpoint: &Endpoint) -> Result<Description> {
    let endpoint = endpoint.clone();
    cancel::abandonable(move || match store {
        Store::Redis => redis(&endpoint),
        Store::Mysql => mysql(&endpoint),
    })
}

impl Description {
    pub fn check_writable(&self, endpoint: &Endpoint) -> Result<()> {
        let Some(setting) = self.read_only else {
            return Ok(());
        };
        Err(Error::failed(format_args!(
            "{} is a read-only replica ({setting} is on), and every case writes its data first: \
             use the primary",
            endpoint.address
        )))
    }

    /// `changed` names settings to record besides the usual ones.
    pub fn into_record(mut self, origin: Origin, changed: &[String]) -> record::Server {
        let usual = match self.store {
            Store::Redis => REDIS_SETTINGS,
            Store::Mysql => MYSQL_SETTINGS,
        };
        self.settings.retain(|name, _| {
            let secret = ["password", "pass", "pwd"]
                .iter()
                .any(|s| name.ends_with(s));
            !secret && (changed.contains(name) || usual.split_whitespace().any(|u| u == name))
        });
        record::Server {
            store: self.store,
            product: self.product,
            version: self.version,
            provider: origin.provider,
            source: origin.source,
            network: origin.network,
            durability: self.durability,
            settings: self.settings,
            warnings: origin.warnings,
        }
    }
}

pub(super) fn defers_writes(server: &record::Server) -> bool {
    server.store == Store::Mysql || !in_memory_only(&server.settings)
}

fn in_memory_only(settings: &Values) -> bool {
    let is = |name, value| settings.get(name).is_some_and(|v| v == value);
    is("appendonly", "no") && is("save", "")
}

fn redis(endpoint: &Endpoint) -> Result<Description> {
    let mut connection = endpoint.redis()?;
    // A refusal is no failure, but a broken connection or a missing password is.
    let mut ask = |words: &[&str]| match redis::cmd(words[0])
        .arg(&words[1..])
        .query(&mut connection)
    {
        Ok(value) => Ok(value),
        Err(error) if error.code().is_some_and(|code| code != "NOAUTH") => Ok(redis::Value::Nil),
        Err(error) => Err(redis_error(error)),
    };
    let info: String = redis::from_redis_value(ask(&["INFO"])?).unwrap_or_default();
    let config = ask(&["CONFIG", "GET", "*"])?;
    let mut settings: Values = redis::from_redis_value(config).unwrap_or_default();
    let modules = info
        .lines()
        .filter_map(|line| line.strip_prefix("module:name="));
    let mut modules: Vec<_> = modules.filter_map(|rest| rest.split(',').next()).collect();
    if !modules.is_empty() {
        modules.sort_unstable();
        settings.insert("modules".to_owned(), modules.join(" "));
    }
    let pairs = info.lines().filter_map(|line| line.split_once(':'));
    let info: BTreeMap<_, _> = pairs.collect();
    let field = |name: &str| info.get(name).copied();

    let refuse = |what| {
        Err(Error::failed(format_args!(
            "{} is {what}",
            endpoint.address
        )))
    };
    if field("cluster_enabled") == Some("1") {
        return refuse("a cluster node, which holds only some keys: use a standalone server");
    }
    if field("redis_mode").or(field("server_mode")) == Some("sentinel") {
        return refuse("a Sentinel, which holds no data: use the primary that it watches");
    }
    let read_only = field("role") == Some("slave") && field("slave_read_only") != Some("0");

    // The others also give a `redis_version`, for old clients.
    let products = ["Valkey", "Dragonfly", "Garnet", "Redict", "Redis"];
    let named = |product: &'static str| {
        field(&format!("{}_version", product.to_lowercase())).map(|version| (product, version))
    };
    let (product, version) =
        (products.into_iter().find_map(named)).unwrap_or(("Redis-compatible", UNKNOWN));
    let setting = |name: &str| settings.get(name).map(String::as_str);
    let durability = match (
        setting("appendonly"),
        setting("appendfsync"),
        setting("save"),
    ) {
        _ if in_memory_only(&settings) => "in memory only".to_owned(),
        (Some("yes"), Some("always"), _) => "append-only file, synced before each reply".to_owned(),
        (Some("yes"), Some("everysec"), _) => "append-only file, synced every second".to_owned(),
        (Some("yes"), ..) => "append-only file, synced when the system chooses".to_owned(),
        (Some(_), _, Some(points)) => format!("snapshots only (save {points})"),
        _ if field("aof_enabled") == Some("1") => "append-only file; CONFIG is denied".to_owned(),
        _ => format!("{UNKNOWN}: CONFIG is denied"),
    };
    Ok(Description {
        store: Store::Redis,
        read_only: read_only.then_some("replica-read-only"),
        product: product.to_owned(),
        version: version.to_owned(),
        durability,
        settings,
    })
}

fn mysql(endpoint: &Endpoint) -> Result<Description> {
    let mut connection = endpoint.mysql()?;
    let text = |bytes: Option<Vec<u8>>| String::from_utf8_lossy(&bytes.unwrap_or_default()).into();
    let mut ask = |sql: &str| match connection.query_map(sql, |(a, b)| (text(a), text(b))) {
        Ok(rows) => Ok(Values::from_iter(rows)),
        Err(mysql::Error::MySqlError(_)) => Ok(Values::new()),
        Err(error) => Err(mysql_error(error)),
    };
    let mut settings = ask("SHOW GLOBAL VARIABLES")?;
    settings.extend(ask("SELECT 'version', VERSION()")?);
    let setting = |name: &str| settings.get(name).map_or("", String::as_str);

    let switches = ["super_read_only", "read_only", "innodb_read_only"];
    let read_only = switches.into_iter().find(|name| setting(name) == "ON");

    let label = format!("{} {}", setting("version"), setting("version_comment"));
    let forks = ["MariaDB", "Percona", "TiDB", "Vitess"];
    let product = (forks.into_iter().find(|fork| label.contains(fork))).unwrap_or("MySQL");
    let redo = match setting("innodb_flush_log_at_trx_commit") {
        "" => "redo log unknown",
        "0" => "redo log written and synced every second",
        "2" => "redo log written at each commit, synced every second",
        _ => "redo log synced at each commit",
    };
    let binary = match (setting("log_bin"), setting("sync_binlog")) {
        ("", _) => UNKNOWN.to_owned(),
        ("OFF", _) => "off".to_owned(),
        (_, "0") => "synced when the system chooses".to_owned(),
        (_, "1") => "synced at each commit".to_owned(),
        (_, commits) => format!("synced every {commits} commits"),
    };
    Ok(Description {
        store: Store::Mysql,
        read_only,
        product: product.to_owned(),
        version: leading_version(setting("version")).to_owned(),
        durability: format!("{redo}; binary log {binary}"),
        settings,
    })
}
