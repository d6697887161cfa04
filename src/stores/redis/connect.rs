//! Opens client connections with the settings that measuring needs.

use redis::IntoConnectionInfo;

use super::redis_error;
use crate::base::error::{Error, Result};
use crate::model::{Address, Endpoint};
use crate::servers::Certificates;

impl Endpoint {
    /// A logged-in connection with `TCP_NODELAY` and time-outs.
    pub fn redis(&self) -> Result<redis::Connection> {
        let client = self.redis_client()?;
        let open = || -> redis::RedisResult<_> {
            let connection = client.get_connection_with_timeout(self.timeout)?;
            connection.set_read_timeout(Some(self.timeout))?;
            connection.set_write_timeout(Some(self.timeout))?;
            Ok(connection)
        };
        open().map_err(|error| {
            // A server without AUTH quotes the arguments of the command that it does not know.
            let text = error.to_string();
            let safe = text.split(", with args beginning with").next();
            self.unreached(redis_error(safe.unwrap_or_default()))
        })
    }

    fn redis_client(&self) -> Result<redis::Client> {
        let address = match (self.address.clone(), &self.tls) {
            (Address::Unix(path), _) => redis::ConnectionAddr::Unix(path),
            (Address::Tcp { host, port }, None) => redis::ConnectionAddr::Tcp(host, port),
            (Address::Tcp { host, port }, Some(tls)) => redis::ConnectionAddr::TcpTls {
                host,
                port,
                insecure: tls.insecure,
                tls_params: None,
            },
        };
        let secure = matches!(address, redis::ConnectionAddr::TcpTls { .. });
        let mut login = redis::RedisConnectionInfo::default().set_skip_set_lib_name();
        if let Some(user) = &self.user {
            // A user without a password still has to log in, or it would be `default`.
            login = login.set_username(user).set_password("");
        }
        if let Some(password) = &self.password {
            login = login.set_password(password.reveal());
        }
        if let Some(database) = &self.database {
            let not_a_number = |_| Error::usage("a Redis database is a number");
            login = login.set_db(database.parse().map_err(not_a_number)?);
        }
        let tcp = redis::io::tcp::TcpSettings::default().set_nodelay(true);
        let info = address.into_connection_info().map_err(redis_error)?;
        let info = info.set_redis_settings(login).set_tcp_settings(tcp);
        match self.tls.as_ref().filter(|_| secure) {
            Some(tls) => {
                let Certificates {
                    identity,
                    roots: root_cert,
                } = tls.load()?;
                let client_tls = identity.map(|(client_cert, client_key)| redis::ClientTlsConfig {
                    client_cert,
                    client_key,
                });
                redis::Client::build_with_tls(
                    info,
                    redis::TlsCertificates {
                        client_tls,
                        root_cert,
                    },
                )
            }
            None => redis::Client::open(info),
        }
        .map_err(redis_error)
    }
}
