//! A group's `setup`.

use super::node::TomlTable;
use crate::base::error::Result;
use crate::model::{Content, ServerSpec, SetupScript};
use crate::stores;

/// The group's script, read through. `fallback` stands in for the key.
pub(super) fn read(
    group: &TomlTable,
    server: &ServerSpec,
    fallback: Option<SetupScript>,
) -> Result<Option<SetupScript>> {
    let setup = group.read("setup", |node| {
        let name = node.text()?.to_owned();
        let path = node.resolve(name.as_ref());
        let script = SetupScript::new(name, Content::File(path.clone())).map_err(|why| {
            node.error(format_args!(
                "the `setup` file {} cannot be read: {why}",
                path.display()
            ))
        })?;
        let folder = node.resolve(".".as_ref());
        Ok(SetupScript { folder, ..script })
    })?;
    let adapter = stores::adapter(server.store);
    let survey = |setup: SetupScript| match setup.is_blank {
        true => Err(format!("the set-up script {} is empty", setup.name)),
        false => (adapter.check_setup(&setup, server)).map(|survey| setup.with_survey(survey)),
    };
    setup.or(fallback).map(survey).transpose().map_err(|why| {
        let node = group.get("setup");
        node.map_or(group.error(&why), |it| it.error(&why))
    })
}
