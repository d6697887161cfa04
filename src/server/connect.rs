//! Opens client connections with the settings that measuring needs, and explains their errors.

use super::{Address, Endpoint};
use crate::error::{Error, Result};

impl Endpoint {
    /// A logged-in connection with `TCP_NODELAY` and time-outs.
    pub fn redis(&self) -> Result<redis::Connection> {
        use redis::IntoConnectionInfo;
        let address = match &self.address {
            Address::Tcp { host, port } => redis::ConnectionAddr::Tcp(host.clone(), *port),
            Address::Unix(path) => redis::ConnectionAddr::Unix(path.clone()),
        };
        let mut login = redis::RedisConnectionInfo::default().set_skip_set_lib_name();
        if let Some(password) = &self.password {
            login = login.set_password(password.reveal());
        }
        let open = || -> redis::RedisResult<_> {
            let info = address.into_connection_info()?.set_redis_settings(login);
            let tcp = redis::io::tcp::TcpSettings::default().set_nodelay(true);
            let client = redis::Client::open(info.set_tcp_settings(tcp))?;
            let connection = client.get_connection_with_timeout(self.timeout)?;
            connection.set_read_timeout(Some(self.timeout))?;
            connection.set_write_timeout(Some(self.timeout))?;
            Ok(connection)
        };
        open().map_err(redis_error)
    }

    /// Options that keep to this address and have time-outs, for the caller to add to.
    pub fn mysql_options(&self) -> Result<mysql::OptsBuilder> {
        let options = mysql::OptsBuilder::new()
            .user(self.user.clone())
            .pass(self.password.as_ref().map(|password| password.reveal()))
            .db_name(self.database.clone())
            // By default the crate moves to the socket that the server names, which for a container
            // may be another server's.
            .prefer_socket(false)
            .tcp_connect_timeout(Some(self.timeout))
            .read_timeout(Some(self.timeout))
            .write_timeout(Some(self.timeout));
        Ok(match &self.address {
            Address::Tcp { host, port } => options.ip_or_hostname(Some(host)).tcp_port(*port),
            Address::Unix(path) => options.socket(Some(path.to_string_lossy())),
        })
    }

    pub fn mysql(&self) -> Result<mysql::Conn> {
        self.mysql_with(self.mysql_options()?)
    }

    /// Connects with `options`, which came from [`Self::mysql_options`].
    pub fn mysql_with(&self, options: mysql::OptsBuilder) -> Result<mysql::Conn> {
        mysql::Conn::new(options).map_err(mysql_error)
    }
}

/// The server's message and, for the usual causes, what to change. Takes the `redis` crate's errors
/// and the text of an error reply alike.
pub(crate) fn redis_error(error: impl std::fmt::Display) -> Error {
    Error::failed(format_args!("Redis: {error}"))
}

/// The server's message and, for the usual causes, what to change.
pub(crate) fn mysql_error(error: mysql::Error) -> Error {
    Error::failed(format_args!("MySQL: {error}"))
}
