//! Commands that take the arguments of `redis-benchmark` and `sysbench` and print what they print.

pub(crate) mod redis;
pub(crate) mod sysbench;

use crate::error::{Error, Result};
use crate::record::Provider;
use crate::server::{Pool, Server, ServerSpec, Source};
use crate::store::Store;
use crate::suite::Options;

/// Starts the server that `--throwaway` asks for. The variables that choose a provider, an image or
/// a program apply; the flag beats one that gives a URL.
fn throwaway(store: Store) -> Result<(ServerSpec, Server)> {
    let mut spec = ServerSpec {
        any_version: true,
        ..ServerSpec::stock(store)
    };
    for (of, source) in Options::from_env()?.sources {
        if of == store && !matches!(source, Source::Url(_)) {
            spec.source = source;
        }
    }
    let wanted = std::env::var("TWINBENCH_PROVIDER").unwrap_or_default();
    let provider = [Provider::Container, Provider::Process]
        .into_iter()
        .find(|provider| provider.name().eq_ignore_ascii_case(&wanted));
    if provider.is_none() && !wanted.is_empty() {
        return Err(Error::usage(format_args!(
            "TWINBENCH_PROVIDER is {wanted:?}; expected container or process"
        )));
    }
    let server = Pool::new(provider).start(&spec)?;
    Ok((spec, server))
}
