//! Server URLs. They are split by hand because people paste passwords into them unescaped, and a
//! general parser would take what follows a `/`, `?` or `#` in one for something else.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Address, Endpoint, Secret, Tls};
use crate::error::{Error, Result};
use crate::server::ServerSpec;
use crate::store::Store;

/// Each query parameter's name, then the names that other clients give it.
const PARAMETERS: [&[&str]; 9] = [
    &["ca", "cacert", "ssl-ca", "ssl_ca", "ssl_ca_certs"],
    &["cert", "ssl-cert", "ssl_cert"],
    &["key", "ssl-key", "ssl_key"],
    &[
        "tls",
        "ssl",
        "ssl-mode",
        "ssl_mode",
        "sslmode",
        "require_ssl",
    ],
    &["socket"],
    &["db"],
    &["user", "username"],
    &["pass", "password"],
    &["prefer_socket"],
];

const IN_WORD: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
const IN_PATH: &AsciiSet = &IN_WORD.remove(b'/');

/// Why a URL is refused. Being static, it cannot quote a password.
type Refusal = &'static str;

impl Endpoint {
    /// Reads a URL. An error never repeats the password.
    pub fn parse(store: Store, url: &str) -> Result<Self> {
        parse(store, url.trim()).map_err(|why| {
            let form = match store {
                Store::Redis => "redis://user:password@host:6379/0, rediss://… or unix:///path",
                Store::Mysql => "mysql://user:password@host:3306/database",
            };
            let title = store.title();
            Error::usage(format_args!("the {title} URL {why} (expected {form})"))
        })
    }

    /// The URL that [`Self::parse`] and the usual client crates read, password included. The
    /// crates have their own ways to take certificates.
    pub fn url(&self, store: Store) -> Secret {
        let word = |text: &str| utf8_percent_encode(text, IN_WORD).to_string();
        let path = |path: &Path| utf8_percent_encode(&path.to_string_lossy(), IN_PATH).to_string();
        let user = self.user.as_deref().map(word);
        let password = self.password.as_ref().map(|it| word(it.reveal()));
        let database = self.database.as_deref().map(word);
        let login = match (&user, &password) {
            (None, None) => String::new(),
            (Some(user), None) => format!("{user}@"),
            (user, Some(password)) => format!("{}:{password}@", user.as_deref().unwrap_or("")),
        };
        let end = database
            .as_ref()
            .map_or(String::new(), |it| format!("/{it}"));
        let mut query = Vec::new();
        let base = match (store, &self.address) {
            (Store::Redis, Address::Unix(socket)) => {
                query.extend([("db", database), ("user", user), ("pass", password)]);
                format!("redis+unix://{}", path(socket))
            }
            (Store::Redis, tcp) if self.tls.is_some() => format!("rediss://{login}{tcp}{end}"),
            (Store::Redis, tcp) => format!("redis://{login}{tcp}{end}"),
            (Store::Mysql, Address::Unix(socket)) => {
                query.push(("socket", Some(path(socket))));
                format!("mysql://{login}localhost{end}")
            }
            (Store::Mysql, tcp) => {
                // Or the `mysql` crate would leave this address for a socket.
                query.push(("prefer_socket", Some("false".to_owned())));
                query.push(("tls", self.tls.as_ref().map(|_| "true".to_owned())));
                format!("mysql://{login}{tcp}{end}")
            }
        };
        if let Some(tls) = &self.tls {
            query.push(("ca", tls.ca_file.as_deref().map(path)));
            if let Some((cert, key)) = &tls.identity {
                query.extend([("cert", Some(path(cert))), ("key", Some(path(key)))]);
            }
        }
        let pair = |(name, value): (&str, Option<String>)| Some(format!("{name}={}", value?));
        let query: Vec<_> = query.into_iter().filter_map(pair).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        Secret::new(format!("{base}{mark}{}", query.join("&")))
    }
}

fn parse(store: Store, url: &str) -> Result<Endpoint, Refusal> {
    let (scheme, rest) = url.split_once("://").ok_or("has no scheme")?;
    let (unix, secure, port) = match (store, scheme.to_lowercase().as_str()) {
        (Store::Redis, "redis" | "valkey") => (false, false, 6379),
        (Store::Redis, "rediss" | "valkeys") => (false, true, 6379),
        (Store::Redis, "unix" | "redis+unix" | "valkey+unix") => (true, false, 0),
        (Store::Mysql, "mysql" | "mariadb") => (false, false, 3306),
        _ => return Err("has the wrong scheme"),
    };
    let (login, rest) = match rest {
        path if unix && path.starts_with('/') => ("", path),
        rest => split_login(rest),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut query = parameters(query)?;
    let mut take = |name| query.remove(name).filter(|value| !value.is_empty());

    let (address, database) = match (place.split_once('/').unwrap_or((place, "")), take("socket")) {
        _ if unix => (
            Address::Unix(decode(place)?.ok_or("has no path")?.into()),
            "",
        ),
        ((_, database), Some(socket)) => (Address::Unix(socket.into()), database),
        ((host, database), None) => (tcp(host, port)?, database),
    };
    let database = decode(database.trim_end_matches('/'))?.or(take("db"));
    if store == Store::Redis && database.iter().any(|it| it.parse::<u32>().is_err()) {
        return Err("has a database that is not a number");
    }
    let tls = tls(secure, &mut take)?;
    if tls.is_some() && matches!(address, Address::Unix(_)) {
        return Err("asks for TLS on a Unix socket, which carries none");
    }
    Ok(Endpoint {
        address,
        user: decode(user)?.or(take("user")),
        password: decode(password)?.or(take("pass")).map(Secret::new),
        database,
        tls,
        timeout: ServerSpec::DEFAULT_TIMEOUT,
    })
}

/// Splits at the last `@` before the query, whose values may hold one too.
fn split_login(rest: &str) -> (&str, &str) {
    let begins_query = |at: &usize| {
        let pair = rest[at + 1..].split_once('=');
        pair.is_some_and(|(name, _)| parameter(name).is_some())
    };
    let mut marks = rest.match_indices('?').map(|(at, _)| at);
    let end = marks.find(begins_query).unwrap_or(rest.len());
    match rest[..end].rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    }
}

fn parameter(name: &str) -> Option<&'static str> {
    let has = |names: &&[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    PARAMETERS.into_iter().find(has).map(|names| names[0])
}

fn parameters(query: &str) -> Result<HashMap<&'static str, String>, Refusal> {
    let unknown = "has a parameter that is none of ca, cert, key, tls, socket, db, user and pass";
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=').ok_or(unknown)?;
        let name = parameter(name).ok_or(unknown)?;
        Ok((name, decode(value)?.unwrap_or_default()))
    };
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    pairs.map(pair).collect()
}

fn tcp(text: &str, default_port: u16) -> Result<Address, Refusal> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            let port = port.parse().ok().filter(|port| *port > 0);
            (host, port.ok_or("has a port that is not from 1 to 65535")?)
        }
        _ => (text, default_port),
    };
    let host = match url::Host::parse(host).map_err(|_| "has no valid host")? {
        url::Host::Ipv6(address) => address.to_string(),
        host => host.to_string(),
    };
    Ok(Address::Tcp { host, port })
}

fn tls(
    secure: bool,
    take: &mut impl FnMut(&'static str) -> Option<String>,
) -> Result<Option<Tls>, Refusal> {
    let identity = match (take("cert"), take("key")) {
        (Some(cert), Some(key)) => Some((cert.into(), key.into())),
        (None, None) => None,
        _ => return Err("needs both `cert` and `key`, or neither"),
    };
    let tls = Tls {
        ca_file: take("ca").map(PathBuf::from),
        identity,
        insecure: false,
    };
    let implied = secure || tls != Tls::default();
    match take("tls").map(|mode| mode.to_lowercase()).as_deref() {
        None => Ok(implied.then_some(tls)),
        Some("true" | "1" | "required" | "verify_ca" | "verify_identity") => Ok(Some(tls)),
        Some("false" | "0" | "disabled") if !implied => Ok(None),
        Some("false" | "0" | "disabled") => Err("both asks for TLS and switches it off"),
        Some(_) => Err("has a `tls` that is neither true nor false; TLS is always verified"),
    }
}

/// `None` for an empty part.
fn decode(part: &str) -> Result<Option<String>, Refusal> {
    let text = percent_decode_str(part).decode_utf8();
    let text = text.map_err(|_| "has a % escape that is not UTF-8; write a plain % as %25")?;
    Ok((!text.is_empty()).then(|| text.into_owned()))
}
