//! The variables that flags have set. Of two values for a setting, the later stays.

use rocprof_sys_settings::{Definition, PREFIX};

#[derive(Default)]
pub(super) struct Variables(pub(super) Vec<(String, String)>);

impl Variables {
    pub(super) fn set(&mut self, setting: &str, value: &str) -> Result<(), String> {
        Definition::named(setting).expect("flags name settings of the table").validate(value)?;
        let name = format!("{PREFIX}{setting}");
        self.0.retain(|(other, _)| *other != name);
        self.0.push((name, value.to_owned()));
        Ok(())
    }

    pub(super) fn has(&self, setting: &str) -> bool {
        self.0.iter().any(|(name, _)| name.strip_prefix(PREFIX) == Some(setting))
    }

    pub(super) fn switch(&mut self, setting: &str, is_on: bool) -> Result<(), String> {
        self.set(setting, if is_on { "true" } else { "false" })
    }
}
