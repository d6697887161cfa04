//! Opens client connections with the settings that measuring needs.

use redis::IntoConnectionInfo;

use super::login::log_in;
use super::redis_error;
use crate::base::error::Result;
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
        let logged_in = open().map_err(redis_error).and_then(|mut connection| {
            log_in(self, |command| command.exec(&mut connection))?;
            Ok(connection)
        });
        logged_in.map_err(|error| self.unreached(error))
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
        let settings = redis::RedisConnectionInfo::default().set_skip_set_lib_name();
        let tcp = redis::io::tcp::TcpSettings::default().set_nodelay(true);
        let info = address.into_connection_info().map_err(redis_error)?;
        let info = info.set_redis_settings(settings).set_tcp_settings(tcp);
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
