//! The user's own server, on which we keep to a prefix.

use super::throwaway::Origin;
use super::{Address, Endpoint, Hold, Server, ServerSpec, describe, random_hex};
use crate::error::Result;
use crate::record::{Network, Provider};

/// Our stay on a server that we did not start.
#[derive(Clone)]
pub(super) struct Visit {
    endpoint: Endpoint,
    /// What our keys and tables begin with.
    pub prefix: String,
    /// Whether a read-only replica will do.
    pub allow_replica: bool,
}

impl Visit {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            endpoint: endpoint.clone(),
            prefix: format!("twinbench_{}_", random_hex(8)),
            allow_replica: false,
        }
    }

    pub fn open(self, spec: &ServerSpec) -> Result<Server> {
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
            source: without_password.url(spec.store).reveal().to_owned(),
            network: network(&endpoint),
            warnings: Vec::new(),
        };
        let description = describe::ask(spec.store, &endpoint)?;
        if !self.allow_replica {
            description.check_writable(&endpoint)?;
        }
        Ok(Server {
            spec: spec.clone(),
            info: description.into_record(origin, &[]),
            endpoint,
            hold: Hold::Own(Box::new(self)),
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
