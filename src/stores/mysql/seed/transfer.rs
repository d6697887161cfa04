//! Gets rows into a table, by `LOAD DATA LOCAL` or by multi-row `INSERT`s.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use indicatif::ProgressBar;
use mysql::prelude::Queryable;
use mysql::{Conn, LocalInfileHandler};

use super::table::Rows;
use super::{Table, quoted};
use crate::base::error::{Error, Result};
use crate::stores::mysql::Admin;

/// Bytes of rows in one `LOAD DATA`, which is one transaction.
const LOAD_BYTES: usize = 8 << 20;

/// Bytes of rows in one `INSERT`: within the smallest `max_allowed_packet` that is a default.
const INSERT_BYTES: usize = 512 << 10;

/// How MySQL 5, MySQL 8 and MariaDB say that `LOAD DATA LOCAL` is switched off.
const LOCAL_REFUSED: [u16; 3] = [1148, 3948, 4166];

pub(super) fn fill(
    admin: &mut Admin,
    table: &Table,
    mut ids: Range<u64>,
    bar: &ProgressBar,
) -> Result<()> {
    let source = Arc::new(table.source());
    let mut sample = Vec::new();
    source.write(ids.start, b"'", &mut sample);
    let row_bytes = sample.len() + 3;
    let mut local = true;
    while !ids.is_empty() {
        let bytes = if local { LOAD_BYTES } else { INSERT_BYTES };
        let count = ((bytes / row_bytes) as u64).clamp(1, ids.end - ids.start);
        let part = ids.start..ids.start + count;
        let (name, source) = (quoted(&table.name), Arc::clone(&source));
        let stored = admin.call(move |conn| {
            let sent = match local {
                true => load_data(conn, &name, source, part),
                false => insert(conn, &name, &source, part),
            };
            match sent {
                Err(mysql::Error::MySqlError(e)) if local && LOCAL_REFUSED.contains(&e.code) => {
                    Ok(None)
                }
                sent => sent.map(|()| Some(conn.affected_rows())),
            }
        })?;
        match stored {
            None => local = false,
            Some(stored) if stored == count => {
                ids.start += count;
                bar.inc(count);
            }
            // `LOAD DATA LOCAL` skips a bad row where `INSERT` would fail.
            Some(stored) => {
                return Err(Error::failed(format_args!(
                    "MySQL stored {stored} of {count} rows; is something else writing to the table?"
                )));
            }
        }
    }
    Ok(())
}

fn load_data(conn: &mut Conn, table: &str, rows: Arc<Rows>, ids: Range<u64>) -> mysql::Result<()> {
    // Whichever file the server asks for, it gets these rows: no file is ever opened.
    conn.set_local_infile_handler(Some(LocalInfileHandler::new(move |_, out| {
        let mut line = Vec::new();
        ids.clone().try_for_each(|id| {
            line.clear();
            rows.write(id, b"", &mut line);
            line.push(b'\n');
            out.write_all(&line)
        })
    })));
    // The rows are ASCII, and a one-byte character set is the quickest for the server to scan.
    conn.query_drop(format!(
        "LOAD DATA LOCAL INFILE 'rows' INTO TABLE {table} CHARACTER SET binary \
         FIELDS TERMINATED BY ','"
    ))
}

fn insert(conn: &mut Conn, table: &str, rows: &Rows, ids: Range<u64>) -> mysql::Result<()> {
    let mut sql = format!("INSERT INTO {table} VALUES ").into_bytes();
    for id in ids {
        sql.push(b'(');
        rows.write(id, b"'", &mut sql);
        sql.extend_from_slice(b"),");
    }
    sql.pop();
    conn.query_drop(String::from_utf8_lossy(&sql))
}
