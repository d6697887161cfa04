//! Opens client connections with the settings that measuring needs.

mod advice;

use std::path::Path;

use redis::IntoConnectionInfo;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub(crate) use advice::{mysql_error, redis_error};

use super::{Address, Endpoint, Tls};
use crate::error::{Error, Result};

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
            Some(tls) => redis::Client::build_with_tls(info, tls.load()?),
            None => redis::Client::open(info),
        }
        .map_err(redis_error)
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
            Address::Tcp { host, port } => {
                let tls = self.tls.as_ref().map(Tls::for_mysql).transpose()?;
                let options = options.ip_or_hostname(Some(host)).tcp_port(*port);
                options.ssl_opts(tls)
            }
            Address::Unix(path) => options.socket(Some(path.to_string_lossy())),
        })
    }

    pub fn mysql(&self) -> Result<mysql::Conn> {
        self.mysql_with(self.mysql_options()?)
    }

    /// Connects with `options`, which came from [`Self::mysql_options`].
    pub fn mysql_with(&self, options: mysql::OptsBuilder) -> Result<mysql::Conn> {
        mysql::Conn::new(options)
            .map_err(|error| self.unreached(advice::mysql_greeting_error(error)))
    }

    fn unreached(&self, error: Error) -> Error {
        error.during(format_args!("connecting to {}", self.address))
    }
}

impl Tls {
    /// Reads the files, with errors that say which one is wrong.
    fn load(&self) -> Result<redis::TlsCertificates> {
        // rustls panics if a program's other crates enable a second provider and none is chosen.
        // This fails only where one has been.
        #[allow(deprecated, reason = "its successor needs a C toolchain")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client_tls = match &self.identity {
            Some((cert, key)) => Some(redis::ClientTlsConfig {
                client_cert: certificates(cert)?,
                client_key: read(key)?,
            }),
            None => None,
        };
        Ok(redis::TlsCertificates {
            client_tls,
            root_cert: self.ca_file.as_deref().map(certificates).transpose()?,
        })
    }

    fn for_mysql(&self) -> Result<mysql::SslOpts> {
        // The crate reads the files itself, but does not name one that it cannot.
        self.load()?;
        let identity = self.identity.clone();
        let identity = identity.map(|(cert, key)| mysql::ClientIdentity::new(cert, key));
        Ok(mysql::SslOpts::default()
            .with_root_cert_path(self.ca_file.clone())
            .with_client_identity(identity)
            .with_danger_accept_invalid_certs(self.insecure)
            .with_danger_skip_domain_validation(self.insecure))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path)
        .map_err(|error| Error::usage(format_args!("TLS: reading {}: {error}", path.display())))
}

fn certificates(path: &Path) -> Result<Vec<u8>> {
    let pem = read(path)?;
    if CertificateDer::from_pem_slice(&pem).is_err() {
        let path = path.display();
        return Err(Error::usage(format_args!(
            "TLS: {path} holds no PEM certificate"
        )));
    }
    Ok(pem)
}
