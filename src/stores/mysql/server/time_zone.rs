//! Gives a throwaway server its suite's time zone, with the rules of this machine's zone files.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mysql::prelude::Queryable;

use crate::base::error::{Error, Result};
use crate::model::Endpoint;
use crate::stores::mysql::Admin;
use crate::stores::mysql::settings::ZONE_HOLDER;

const ER_UNKNOWN_TIME_ZONE: u16 = 1298;

/// A day before the first `TIMESTAMP`, in seconds. The last is `i32::MAX`.
const FIRST: i64 = -86_400;

/// The server has chosen among the zones of the suite's option groups and flags.
pub(super) fn apply(endpoint: &Endpoint) -> Result<()> {
    let mut admin = Admin::on_server(endpoint)?;
    let held: Vec<Option<String>> = admin.rows(format!("SELECT @@GLOBAL.{ZONE_HOLDER}"))?;
    let Some(name) = held.into_iter().flatten().find(|it| !it.is_empty()) else {
        return Ok(());
    };
    let set = format!("SET GLOBAL time_zone = @@GLOBAL.{ZONE_HOLDER}");
    let first_try = set.clone();
    // An offset needs no rules, and a copy of seeded data has them.
    let is_set = admin.call(move |conn| match conn.query_drop(first_try) {
        Err(mysql::Error::MySqlError(it)) if it.code == ER_UNKNOWN_TIME_ZONE => Ok(false),
        outcome => outcome.map(|()| true),
    })?;
    if is_set {
        return Ok(());
    }
    let zone = read(&name)?;
    admin.skip_binary_log()?;
    (statements(&zone).into_iter().chain([set])).try_for_each(|sql| admin.run(sql))
}

fn read(name: &str) -> Result<TimeZone> {
    let folder = std::env::var_os("TZDIR").filter(|it| !it.is_empty());
    let folder = folder.map_or("/usr/share/zoneinfo".into(), PathBuf::from);
    let bytes = std::fs::read(folder.join(name)).ok();
    let zone = bytes.and_then(|bytes| TimeZone::tzif(name, &bytes).ok());
    zone.ok_or_else(|| {
        Error::failed(format_args!(
            "the default time zone {name:?} is not in {}; correct its name, install tzdata, or \
             use an offset such as +01:00",
            folder.display()
        ))
    })
}

/// Fills the zone tables with this one zone.
fn statements(zone: &TimeZone) -> [String; 5] {
    let first = Timestamp::from_second(FIRST).expect("it is in range");
    let later = zone.following(first).map(|it| it.timestamp());
    let changes = [first].into_iter().chain(later);
    let (mut types, mut transitions) = (Vec::new(), Vec::new());
    for time in changes.take_while(|it| it.as_second() <= i32::MAX.into()) {
        let info = zone.to_offset_info(time);
        let kind = format!("{}, {}", info.offset().seconds(), info.dst().is_dst());
        let id = types.iter().position(|it| *it == kind).unwrap_or_else(|| {
            types.push(kind);
            types.len() - 1
        });
        transitions.push(format!("(@zone, {}, {id})", time.as_second()));
    }
    let types = types.iter().enumerate();
    let types = Vec::from_iter(types.map(|(id, kind)| format!("(@zone, {id}, {kind}, '')")));
    [
        "INSERT INTO mysql.time_zone (Use_leap_seconds) VALUES ('N')".to_owned(),
        "SET @zone = LAST_INSERT_ID()".to_owned(),
        format!(
            "INSERT INTO mysql.time_zone_transition_type VALUES {}",
            types.join(",")
        ),
        format!(
            "INSERT INTO mysql.time_zone_transition VALUES {}",
            transitions.join(",")
        ),
        format!("INSERT INTO mysql.time_zone_name VALUES (@@GLOBAL.{ZONE_HOLDER}, @zone)"),
    ]
}
