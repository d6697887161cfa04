//! The user's own server, on which we keep to a prefix.

use std::sync::Arc;

use super::throwaway::Origin;
use super::{Address, Endpoint, Hold, Server, ServerSpec, describe, random_hex};
use crate::error::Result;
use crate::record::{Network, Provider};

/// What our keys and tables on one server begin with.
pub(super) struct Prefix {
    endpoint: Endpoint,
    pub text: String,
}

impl Prefix {
    pub fn new(endpoint: &Endpoint, spec: &ServerSpec) -> Arc<Self> {
        Arc::new(Self {
            endpoint: Endpoint {
                timeout: spec.timeout,
                ..endpoint.clone()
            },
            text: format!("twinbench_{}_", random_hex(8)),
        })
    }
}

pub(super) fn open(spec: &ServerSpec, prefix: Arc<Prefix>) -> Result<Server> {
    let endpoint = prefix.endpoint.clone();
    let origin = Origin {
        provider: Provider::External,
        source: shown(spec, &endpoint),
        network: network(&endpoint),
        warnings: Vec::new(),
    };
    Ok(Server {
        spec: spec.clone(),
        info: describe::server(spec.store, &endpoint, origin, Vec::new())?,
        endpoint,
        hold: Hold::Own(prefix),
    })
}

/// The URL without its password.
pub(super) fn shown(spec: &ServerSpec, endpoint: &Endpoint) -> String {
    let public = Endpoint {
        password: None,
        ..endpoint.clone()
    };
    public.url(spec.store).reveal().to_owned()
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
