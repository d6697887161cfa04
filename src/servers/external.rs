//! The user's own server, on which we keep to a prefix.

use super::describe::{self, Origin};
use super::server::{ExternalServer, Ownership};
use super::{Backend, Server, random_hex};
use crate::base::error::Result;
use crate::model::record::{Network, Provider};
use crate::model::{Address, Endpoint, ServerSpec};

impl ExternalServer {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            endpoint: endpoint.clone(),
            prefix: format!("twinbench_{}_", random_hex(8)),
            allow_replica: false,
        }
    }

    pub fn open(self, backend: &'static dyn Backend, spec: &ServerSpec) -> Result<Server> {
        let endpoint = Endpoint {
            timeout: spec.timeout,
            ..self.endpoint.clone()
        };
        let without_password = Endpoint {
            password: None,
            ..endpoint.clone()
        };
        let origin = Origin {
            provider: Provider::External,
            source: backend.url(&without_password).reveal().to_owned(),
            network: network(&endpoint),
            warnings: Vec::new(),
        };
        let description = describe::ask(backend, &endpoint)?;
        if !self.allow_replica {
            description.check_writable(&endpoint)?;
        }
        Ok(Server {
            spec: spec.clone(),
            info: description.into_record(spec.store, origin, &[]),
            endpoint,
            backend,
            pinned_to: None,
            changed: Vec::new(),
            ownership: Ownership::External(Box::new(self)),
        })
    }
}

fn network(endpoint: &Endpoint) -> Network {
    let is_loopback = |host: &str| {
        host == "localhost" || (host.parse()).is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    };
    match &endpoint.address {
        Address::Unix(_) => Network::UnixSocket,
        Address::Tcp { .. } if endpoint.tls.is_some() => Network::Tls,
        Address::Tcp { host, .. } if is_loopback(host) => Network::Loopback,
        Address::Tcp { .. } => Network::Tcp,
    }
}
