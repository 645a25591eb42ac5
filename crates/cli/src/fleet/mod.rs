//! Standing agents: finding them, linting them, and calling on them. The rules are in `agents_core::fleet`.

pub mod admission;
pub mod authoring;
pub mod child;
pub mod discovery;
pub mod dispatch;
pub mod history;
pub mod lint;
pub mod registry;
pub mod release;
pub mod resolve;
pub mod spawn;
pub mod tasks;

use agents_host::clock;

/// A time as the fleet's formats spell it.
pub fn timestamp(millis: u64) -> String {
    clock::format(millis, "%Y-%m-%dT%H:%M:%S.%3fZ")
}

pub fn now() -> String {
    timestamp(clock::now())
}

/// Who claims a task or releases a reservation, unless they say otherwise.
pub fn user_name() -> String {
    let uid = nix::unistd::geteuid();
    nix::unistd::User::from_uid(uid).ok().flatten().map_or_else(|| format!("uid-{uid}"), |user| user.name)
}
