//! Turns rows from the server into an operation's named values.

use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Column, Value};

use super::{Admin, sql, value};
use crate::base::error::{Error, Result};
use crate::base::text::{advice, same};
use crate::load::QUERY_ROWS;
use crate::model::{Datum, Piece, Row, Template};
use crate::servers::Server;

/// Runs a value's query, in a transaction that cannot write.
pub(super) fn fetch(server: &Server, words: &[Template], fields: &[String]) -> Result<Vec<Row>> {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        _ => server.prefix().to_owned(),
    };
    let query: String = words.iter().flatten().map(piece).collect();
    let mut depth = 0;
    let is_ordered = sql::code(&query).any(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is("ORDER")
    });
    let mut admin = Admin::connect(server.endpoint())?;
    admin.run(format!(
        "SET sql_select_limit = {}; START TRANSACTION READ ONLY",
        QUERY_ROWS + 1
    ))?;
    let fields = fields.to_vec();
    let rows: Result<Vec<_>, String> = admin.call(move |conn| {
        let rows = conn.exec_iter(query, ())?.take(QUERY_ROWS + 1);
        rows.map(|row| Ok(pick(&row?, &fields))).collect()
    })?;
    let mut rows = rows.map_err(|why| Error::usage(format_args!("its query {why}")))?;
    // Otherwise a new index could change which rows a seed draws, and which are the hot ones.
    if !is_ordered {
        rows.sort();
    }
    Ok(rows)
}

/// These columns of `row`; the first for an empty name. An error says what the statement lacks.
pub(super) fn pick(row: &mysql::Row, fields: &[String]) -> Result<Row, String> {
    let columns = row.columns_ref();
    let field = |field: &String| {
        let is_it = |column: &Column| field.is_empty() || same(&column.name_str(), field);
        let found = columns.iter().position(is_it);
        let found = found.and_then(|at| Some(datum(row.as_ref(at)?, &columns[at])));
        found.ok_or_else(|| {
            let advice = advice(field, columns.iter().map(Column::name_str));
            format!("returns no column {field:?}; {advice}")
        })
    };
    fields.iter().map(field).collect()
}

/// The same for either protocol.
fn datum(value: &Value, column: &Column) -> Datum {
    let kind = column.column_type();
    let is_number = kind.is_numeric_type() || kind == ColumnType::MYSQL_TYPE_NEWDECIMAL;
    match value {
        &Value::Int(number) => Datum::Int(number),
        &Value::UInt(number) => number.into(),
        Value::Bytes(bytes) if !is_number => Datum::text(bytes),
        _ => match value::text(value, column) {
            None => Datum::Null,
            // Whatever a server sends, only digits are ever written without quotes.
            Some(text) if is_number && text.parse().is_ok_and(f64::is_finite) => {
                Datum::number(&text)
            }
            Some(text) => Datum::text(text),
        },
    }
}

/// As a prepared statement's parameter. The server gives text the type that its place calls for.
pub(super) fn parameter(datum: Datum) -> Value {
    match datum {
        // The server prepares a statement again if a parameter is unsigned and its column is not.
        Datum::Int(number) => Value::Int(number),
        Datum::Unsigned(number) => Value::UInt(number),
        Datum::Decimal(digits) => Value::Bytes(digits.into_boxed_bytes().into()),
        Datum::Bytes(bytes) => Value::Bytes(bytes.into()),
        // A statement with a list is not prepared.
        Datum::Null | Datum::List(_) => Value::NULL,
    }
}
