//! The stores. All that is particular to one is in its folder, behind [`Adapter`].

mod adapter;
pub(crate) mod cache;
mod closure;
mod counter;
pub(crate) mod mysql;
pub(crate) mod redis;
mod seeding;
pub(crate) mod template;
#[cfg(test)]
mod tests;

pub(crate) use adapter::{Adapter, Pinger, Profile, Seeder};
pub(crate) use closure::{Clients, Closure, Connect};
pub(crate) use counter::{Counter, CounterReader};
pub(crate) use seeding::Seeding;
pub(crate) use template::template;

use crate::model::record::Provider;
use crate::model::{Action, Body, Case, Member, Store};
use crate::servers::{Backend, Pool};

pub(crate) fn adapter(store: Store) -> &'static dyn Adapter {
    match store {
        Store::Redis => &redis::Redis,
        Store::Mysql => &mysql::Mysql,
    }
}

pub(crate) fn backend(store: Store) -> &'static dyn Backend {
    adapter(store)
}

/// `None` for a store whose data is not cached.
fn seeder(store: Store) -> Option<&'static dyn Seeder> {
    match store {
        Store::Redis => None,
        Store::Mysql => Some(&mysql::Mysql),
    }
}

/// `provider` insists on containers or on processes where a suite names only a version.
pub(crate) fn pool(provider: Option<Provider>) -> Pool {
    Pool::new(backend, provider)
}

/// Whether a case may change data. Scripts and closures are taken to, unless plainly reads.
pub(crate) fn writes(case: &Case) -> bool {
    let Body::Mix(members) = &case.op.body else {
        return true;
    };
    members
        .iter()
        .any(|member| member_writes(case.store(), member))
}

pub(crate) fn member_writes(store: Store, member: &Member) -> bool {
    match &member.action {
        Action::Builtin(builtin) => builtin.writes,
        Action::Script(script) => !adapter(store).only_reads(script),
    }
}
