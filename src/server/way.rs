//! Decides how the server that a suite asks for is had on this machine.

use super::program::{self, Program};
use super::{Endpoint, ServerSpec, Source, conda};
use crate::cancel;
use crate::error::{Error, Result};
use crate::record::Provider;

#[derive(Clone)]
pub(crate) enum Way {
    Process(Program),
    Own(Endpoint),
}

impl Way {
    pub fn provider(&self) -> Provider {
        match self {
            Self::Process(_) => Provider::Process,
            Self::Own(_) => Provider::External,
        }
    }

    pub fn choose(spec: &ServerSpec, _provider: Option<Provider>) -> Result<Self> {
        let store = spec.store;
        match &spec.source {
            Source::Url(endpoint) => Ok(Self::Own(endpoint.clone())),
            Source::Binary(name) => Program::named(store, name).map(Self::Process),
            Source::Image(_) => Err(Error::failed("not built yet")),
            Source::Version(version) => {
                let found = program::all(store).find(|program| program.is(store, version));
                let found = found.or_else(|| conda::installed(store, version));
                let found = found.map_or_else(|| conda::install(store, version), Ok);
                cancel::check()?;
                let any = || program::all(store).next().filter(|_| spec.any_version);
                found.or_else(|error| any().ok_or(error)).map(Self::Process)
            }
        }
    }
}
