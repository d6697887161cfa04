//! Turns the clients' errors into the server's message and what to change.

use std::fmt::Display;

use crate::error::Error;
use crate::store::Store;

/// Parts of a message in lower case, and the advice for a message with any of them. The first row
/// that matches counts.
type Rows = [(&'static [&'static str], &'static str)];

const PACKET: &str = "raise the server's max_allowed_packet, or use a smaller payload or depth";
const REPLICA: &str = "this is a read-only replica, so use the primary";
const OTHER_PROTOCOL: &str = "this port speaks another protocol, or wants TLS; check the address";

#[rustfmt::skip]
const REDIS: &Rows = &[
    (&["noauth", "authentication required"], "the server wants a password, as in redis://:PASSWORD@host"),
    (&["without any password configured"], "the server has no password, so give none"),
    (&["wrongpass", "authentication failed", "invalid password"], "check the user and the password"),
    (&["noperm", "no permissions"], "let this ACL user run that command on those keys (a suite's are twinbench_*)"),
    (&["'maxmemory'"], "Redis is out of memory: raise its maxmemory, or use fewer keys or a smaller payload"),
    (&["max number of clients"], "raise the server's maxclients, or use fewer clients"),
    (&["read only replica", "read only slave"], REPLICA),
    (&["moved ", "moved:", "crossslot", "clusterdown", "in cluster mode"], "this is a cluster node, which holds only some keys; use a standalone server"),
    (&["misconf"], "the server cannot save its data; check its disk"),
    (&["db index is out of range"], "use a lower database number"),
    (&["invalid bulk length"], "raise the server's proto-max-bulk-len, or use a smaller payload"),
    (&["parse error", "incomplete response"], OTHER_PROTOCOL),
];

#[rustfmt::skip]
const TRANSPORT: &Rows = &[
    (&["too many open files"], "there are too few file descriptors: each client needs one, so raise `ulimit -n` or use fewer clients"),
    (&["unknownissuer", "badsignature", "causedasendentity"], "no trusted authority signed the server's certificate; give the CA file (in a URL, ?ca=FILE)"),
    (&["not valid for name", "notvalidforname"], "connect by a name that the server's certificate lists"),
    (&["certificaterequired"], "the server wants a client certificate (in a URL, ?cert=FILE&key=FILE)"),
    (&["corrupt message", "does not have this capability"], "this port does not speak TLS"),
    (&["out of sync", "unsupported protocol", "unexpected packet", "buf doesn't have enough data", "could not parse"], OTHER_PROTOCOL),
    (&["larger than max_allowed_packet", "packet too large"], PACKET),
    (&["connection refused"], "nothing listens there; check the address, and that the server is running"),
    (&["failed to lookup address"], "check the host's name"),
    (&["cannot assign requested address"], "this machine has run out of ports; use fewer clients, or keep connections open"),
    (&["connection reset", "broken pipe", "end of file", "server disconnected"], "the server closed the connection: it may have died, want TLS, or speak another protocol"),
];

/// How a socket's time-out reads: the system calls it "try again".
const TIMED_OUT: [&str; 4] = [
    "resource temporarily unavailable",
    "timed out",
    "connect timeout",
    "would block",
];

/// The server's message and, for the usual causes, what to change. Takes the `redis` crate's errors
/// and the text of an error reply alike.
pub(crate) fn redis_error(error: impl Display) -> Error {
    let text = error.to_string();
    // The crate's parser explains itself over several lines.
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match find(REDIS, &line) {
        Some(advice) => explained(Store::Redis, &line, Some(advice)),
        None => transport(Store::Redis, &line),
    }
}

/// The server's message and, for the usual causes, what to change.
pub(crate) fn mysql_error(error: mysql::Error) -> Error {
    let text = match error {
        mysql::Error::MySqlError(error) => {
            return explained(Store::Mysql, &error.to_string(), mysql_advice(&error));
        }
        // The outer type would wrap each in `Name { }`.
        mysql::Error::IoError(error) => error.to_string(),
        mysql::Error::CodecError(error) => error.to_string(),
        mysql::Error::DriverError(error) => error.to_string(),
        mysql::Error::TlsError(error) => error.to_string(),
        error => error.to_string(),
    };
    transport(Store::Mysql, &text)
}

/// Like [`mysql_error`], for an error while connecting.
pub(super) fn mysql_greeting_error(error: mysql::Error) -> Error {
    match error {
        // Another protocol's first bytes read as a packet of a wild length, or out of order.
        mysql::Error::CodecError(cause) if std::error::Error::source(&cause).is_none() => {
            explained(
                Store::Mysql,
                "the greeting is not MySQL's",
                Some(OTHER_PROTOCOL),
            )
        }
        error => mysql_error(error),
    }
}

fn mysql_advice(error: &mysql::MySqlError) -> Option<&'static str> {
    Some(match error.code {
        1045 | 1698 => "check the user and the password, and whether the account requires TLS",
        1040 => "raise the server's max_connections, or use fewer clients",
        1203 | 1226 => "raise this user's max_user_connections, or use fewer clients",
        1044 | 1142 | 1143 => {
            "grant this user CREATE, DROP, ALTER, INDEX, SELECT, INSERT, UPDATE and DELETE on the \
             database"
        }
        1046 | 1049 => "name a database that exists (in a URL, mysql://user@host/DATABASE)",
        1290 if error.message.contains("read-only") => REPLICA,
        1792 | 1836 => REPLICA,
        1153 => PACKET,
        1461 => "raise the server's max_prepared_stmt_count, or use fewer clients or tables",
        1021 | 1114 => "the server's disk is full; use fewer rows",
        1037 | 1038 | 1041 => "the server is out of memory; use fewer clients or a smaller payload",
        3159 => "the server wants TLS (in a URL, ?tls=true)",
        _ => return None,
    })
}

fn transport(store: Store, text: &str) -> Error {
    let lower = text.to_lowercase();
    if TIMED_OUT.iter().any(|part| lower.contains(part)) {
        let advice = "the server is frozen or overloaded, or the port speaks another protocol; \
                      a suite can give a slow server a longer `timeout`";
        return explained(store, "timed out waiting for an answer", Some(advice));
    }
    explained(store, text, find(TRANSPORT, text))
}

fn find(rows: &Rows, text: &str) -> Option<&'static str> {
    let text = text.to_lowercase();
    // A part counts only where a word begins: "removed " is not "moved ".
    let has = |part: &&str| {
        let mut starts = text.match_indices(part).map(|(at, _)| &text[..at]);
        starts.any(|before| !before.ends_with(char::is_alphabetic))
    };
    let row = rows.iter().find(|(parts, _)| parts.iter().any(has));
    row.map(|(_, advice)| *advice)
}

fn explained(store: Store, message: &str, advice: Option<&str>) -> Error {
    let store = store.title();
    match advice {
        Some(advice) => {
            let message = message.trim_end_matches('.');
            Error::failed(format_args!("{store}: {message}; {advice}"))
        }
        None => Error::failed(format_args!("{store}: {message}")),
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn running_out_of_descriptors_is_said_plainly() {
        let full = || io::Error::from(rustix::io::Errno::MFILE);
        for error in [redis_error(full()), mysql_error(full().into())] {
            assert!(error.to_string().contains("ulimit -n"), "{error}");
        }
    }

    #[test]
    fn an_unusual_error_gets_no_advice() {
        let error = redis_error("ERR the key was removed early");
        assert_eq!(error.to_string(), "Redis: ERR the key was removed early");
    }
}
