//! Standing agents: finding them, linting them, and calling on them. What needs no machine is in `rules`.

pub mod admission;
pub mod ak;
pub mod authoring;
pub mod child;
pub mod discovery;
pub mod dispatch;
pub mod headless;
pub mod history;
pub mod lint;
pub mod registry;
pub mod release;
pub mod repo;
pub mod resolve;
pub mod rules;
pub mod spawn;
pub mod spending;
pub mod store;
pub mod tasks;
pub mod terminal;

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
