//! A plan to test and measure with, for those who need a run but no command line.

use crate::budget::Allowance;
use crate::manifest::{CustomRole, Plan, Resource, RoleSpec, Transport};
use crate::roles::{Contract, Flow, RoleId, Thinking};
use crate::workflow::Candidate;
use agents_base::gate::GateOutcome;
use agents_base::ids::Digest;
use agents_base::shell_policy::Protection;

/// The built-in roles first, then custom ones, `size` in all.
pub fn plan(size: usize) -> Plan {
    let custom = (1..).filter_map(|number| format!("custom-r{number}").parse().ok());
    let role = |(index, id): (usize, RoleId)| {
        let prompt = Resource { path: "/prompt.md".into(), sha256: Digest::of("") };
        let custom_role = id.is_custom().then(|| CustomRole {
            id: id.clone(),
            contract: Contract::ALL[index % 3],
            prompt,
            skills: Vec::new(),
        });
        (
            id,
            RoleSpec {
                model: None,
                thinking: Thinking::Off,
                forced: false,
                context: None,
                skills: Vec::new(),
                custom_role,
                custom_policy: None,
            },
        )
    };
    Plan {
        session: agents_base::ids::SessionName::for_project("sample", 1),
        project: "/sample".into(),
        transport: Transport::Rpc,
        headless: true,
        approve_project: false,
        trust_project: false,
        check_models: false,
        roles: RoleId::built_in().chain(custom).take(size).enumerate().map(role).collect(),
        custom_role_registry: None,
        execution_profile: Default::default(),
        orchestration_config: Default::default(),
        project_config: Default::default(),
        implementation_flow: Flow::Single,
        allowance: Allowance::default(),
        checking: Default::default(),
        options: Default::default(),
        review: None,
        start_commit: None,
        checks_above: 0,
        setup_above: 0,
        backup_model: None,
        limit_wait_seconds: None,
        protection: Protection::None,
        can_confine: false,
    }
}

/// A candidate that passed, and raised nothing.
pub fn candidate(tree: Option<String>, evidence: Digest) -> Candidate {
    Candidate {
        tree,
        head: None,
        paths: crate::activation::PathCounts { other: 1, ..Default::default() },
        checks: Vec::new(),
        gate: GateOutcome::Passed,
        committed: None,
        rewritten: false,
        unsettled: false,
        observed: Vec::new(),
        tests_detect_change: None,
        evidence,
    }
}
