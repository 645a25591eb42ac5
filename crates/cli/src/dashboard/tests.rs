use super::draw;
use agents_base::ids::{Digest, Id};
use agents_core::budget::Allowance;
use agents_core::manifest::Manifest;
use agents_core::report::Severity;
use agents_core::roles::RoleId;
use agents_core::stored::form;
use agents_core::usage::Usage;
use agents_core::view::{Live, RunView};
use agents_core::workflow::{Activity, Approval, Event, Link, OpenFinding, Run, Stage};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;
use serde_json::{Value, from_value, json};

const SPECIALISTS: [&str; 11] = [
    "probe",
    "playwright",
    "django",
    "custom-api",
    "custom-docs",
    "custom-licences",
    "custom-migrations",
    "custom-security-of-the-back-end",
    "custom-security-of-the-front-end",
    "custom-speed",
    "custom-wording",
];

/// A run in its second round, with one check passed and one failed.
fn view(specialists: &[&str], change: impl FnOnce(&mut Run)) -> RunView {
    let spec = json!({"provider": "acme", "model": "large-2", "thinking": "high", "forced": false, "skills": []});
    let roles = ["implementer", "reviewer"].iter().chain(specialists).map(|name| (name.to_string(), spec.clone()));
    let (mut allowance, digest, id) = (Allowance::default(), Digest::of(""), Id::from_bytes([1; 16]));
    allowance.ceilings.max_cost = Some(5.0);
    allowance.ceilings.max_tokens = Some(2_000_000);
    let mut fields = json!({
        "version": 8, "run_id": "run", "created_at": "", "coord": "/state", "workspace": {"directory": "/shop"},
        "brief": digest, "session": "pi-shop-agents", "project": "/shop", "transport": "tui", "headless": false,
        "approve_project": false, "trust_project": false, "check_models": true, "roles": Value::from_iter(roles),
        "implementation_flow": "single", "allowance": allowance, "checks": ["npm run lint", "npm test\u{1b}[2J"],
        "check_seconds": 1, "silence_seconds": 1, "worktree": false, "writable": [], "protection": "landlock",
    });
    fields["execution_profile"] = json!(agents_core::manifest::ExecutionProfile::default());
    fields["orchestration_config"] = json!(agents_core::manifest::ConfigFile::default());
    fields["project_config"] = json!(agents_core::manifest::ProjectConfig::default());
    let manifest: Manifest = from_value(fields).unwrap();
    let mut run = Run::new(&manifest.plan, id, None, 0);
    run.round = 2;
    run.repairs = 1;
    for (role, share) in run.roles.values_mut().zip(1..) {
        role.link = Link::Connected;
        role.usage = Usage {
            provider_calls: 24 / share,
            input_tokens: 240_000 / share,
            cost_total: 0.9 / share as f64,
            context_tokens: 60_000 / share,
            context_window: 200_000,
            ..Usage::default()
        };
    }
    let candidate = json!({
        "tree": "c0ffee", "paths": agents_core::activation::PathCounts::default(), "rewritten": false, "gate": "failed", "observed": [], "unsettled": false,
        "checks": [{"command": "npm run lint", "exit": 0, "millis": 1}, {"command": "npm test\u{1b}[2J", "exit": 1, "millis": 1}], "evidence": digest,
    });
    run.candidate = Some(form::deserialize(candidate).unwrap());
    let finding = |severity| OpenFinding { id: "F1".into(), severity, fingerprint: digest.clone() };
    run.findings = [Severity::Low, Severity::High, Severity::Low].map(finding).into();
    change(&mut run);
    let story = [
        ("assignment_created", "implementation", "implementer"),
        ("report_accepted", "implementation", "implementer"),
        ("assignment_created", "review", "reviewer"),
        ("report_accepted", "changes_requested", "reviewer"),
    ];
    let event = |((event, status, role), sequence): ((&str, &str, &str), u64)| -> Event {
        let fields = json!({"sequence": sequence, "at": sequence * 61_000, "event": event, "status": status, "role": role, "round": 1});
        form::deserialize(fields).unwrap()
    };
    let recent = story.into_iter().zip(1..).map(event).collect();
    let live = Live { status: run.status(&manifest.plan, true), run, recent };
    RunView::new(manifest, live, true)
}

fn paused_pair() -> RunView {
    view(&[], |run| run.stage = Stage::RepairLimit)
}

fn busy_thirteen() -> RunView {
    view(&SPECIALISTS, |run| {
        run.stage = Stage::Advising;
        for name in ["probe", "custom-security-of-the-front-end"] {
            let role = run.roles.get_mut(&name.parse::<RoleId>().unwrap()).unwrap();
            let assignment = json!({
                "id": run.seed, "delivery": run.seed, "kind": "probe", "round": 2, "state": "accepted", "wake": 0,
                "reminded": false, "challenged": false, "retries": 0, "usage": {}, "guardrails": [],
            });
            role.assignment = Some(form::deserialize(assignment).unwrap());
            role.activity = Some(Activity::Thinking);
        }
    })
}

fn screen(view: &RunView, width: u16, height: u16, colour: bool) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw(frame, view, None, &jiff::tz::TimeZone::UTC, colour)).unwrap();
    terminal.backend().clone()
}

#[test]
fn two_and_thirteen_roles_at_three_sizes() {
    for (name, view) in [("2_roles", paused_pair()), ("13_roles", busy_thirteen())] {
        for (width, height) in [(40, 8), (80, 23), (200, 18)] {
            insta::assert_snapshot!(format!("{name}_{width}x{height}"), screen(&view, width, height, true));
        }
    }
}

#[test]
fn at_any_size_the_main_roles_show_and_each_other_is_shown_or_counted() {
    let view = busy_thirteen();
    for (width, height) in [1, 2, 9, 16, 24, 39, 40, 60, 80, 90, 200]
        .into_iter()
        .flat_map(|width| (0..40).map(move |height| (width, height)))
    {
        let text = screen(&view, width, height, true).to_string();
        if width >= 24 && height >= 1 {
            assert!(text.contains("implementer") && text.contains("reviewer"), "{text}");
        }
        if width >= 40 && height >= 4 {
            let shown = SPECIALISTS.iter().filter(|name| text.contains(*name)).count();
            assert!(shown == 11 || text.contains(&format!("hidden: {} role", 11 - shown)), "{text}");
        }
    }
}

#[test]
fn a_stale_approval_says_so_and_what_to_type() {
    let mut view = view(&[], |run| {
        run.stage = Stage::Ready;
        run.approval = Some(Approval { round: 2, tree: Some("c0ffee".into()), receipt: Digest::of("") });
    });
    view.compare_worktree(Some("decade"));
    let text = screen(&view, 100, 8, true).to_string();
    assert!(text.contains("CHANGED") && text.contains("pi-tmux-agents resume"), "{text}");
}

#[test]
fn no_color_means_no_colour() {
    let coloured =
        |colour| screen(&paused_pair(), 80, 10, colour).buffer().content.iter().any(|cell| cell.fg != Color::Reset);
    assert_eq!((coloured(true), coloured(false)), (true, false));
}
