//! Before the first block: one provider for each pair of servers, and a seeded snapshot of each.

use std::collections::BTreeMap;

use super::plan;
use super::protocol::{Prepared, Request};
use super::side::Sides;
use super::trial::Trial;
use crate::error::{Error, Kind, Result};
use crate::record::{self, Gate, Provider, list_server};

/// The trials that share each pair of servers.
pub(super) fn by_servers<'a>(
    trials: impl IntoIterator<Item = &'a mut Trial>,
) -> Vec<Vec<&'a mut Trial>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for trial in trials {
        groups.entry(trial.servers).or_default().push(trial);
    }
    groups.into_values().collect()
}

/// Lists the candidate's servers in `servers`, and the base's in `gate`. A server that cannot be
/// had fails only its own cases.
pub(super) fn prepare(
    sides: &mut Sides,
    trials: &mut [Trial],
    provider: Option<Provider>,
    servers: &mut BTreeMap<String, record::Server>,
    gate: &mut Gate,
) -> Result<()> {
    for group in by_servers(trials) {
        let cases = group.iter().map(|trial| trial.id()).collect();
        let prepared = snapshots(sides, cases, provider);
        sides.check()?;
        let prepared = match prepared {
            Ok(prepared) => prepared,
            Err(error) if error.kind() == Kind::Usage => return Err(error),
            Err(error) => {
                group
                    .into_iter()
                    .for_each(|t| t.error = Some(error.clone()));
                continue;
            }
        };
        let [base, candidate] = prepared.each_ref().map(|side| &side.server);
        plan::add_server_differences(&mut gate.differences, [base, candidate]);
        list_server(&mut gate.base_servers, base);
        let name = list_server(servers, candidate);
        for trial in group {
            let id = trial.id();
            trial.server_name = Some(name.clone());
            trial.is_deferred = prepared.iter().any(|side| side.deferred.contains(&id));
            let mut sides = prepared.iter().zip(super::side::NAMES);
            trial.error = sides
                .find_map(|(side, name)| Some(Error::failed(side.failed.get(&id)?).during(name)));
        }
    }
    Ok(())
}

fn snapshots(
    sides: &mut Sides,
    cases: Vec<String>,
    insisted: Option<Provider>,
) -> Result<[Prepared; 2]> {
    let provider = match insisted {
        Some(provider) => Some(provider),
        None => {
            let case = cases[0].clone();
            let provider = plan::common_provider(sides.both(&Request::Offer { case })?)?;
            Some(provider).filter(|&provider| provider != Provider::External)
        }
    };
    let prepared: [Prepared; 2] = sides.both(&Request::Prepare { cases, provider })?;
    let [base, candidate] = prepared.each_ref().map(|side| {
        let server = &side.server;
        format!("{}, {}", server.provider.name(), server.network.name())
    });
    if base != candidate {
        return Err(Error::usage(format_args!(
            "the base's server ({base}) and the candidate's ({candidate}) are reached in \
             different ways, and the gate would measure that: name both in the same way"
        )));
    }
    Ok(prepared)
}
