//! Stands in for a run's processes: it keeps the record as they do, and stores the run as approved.

use crate::world::{Approved, Place, World};
use agents_base::ids::Id;
use agents_base::paths::names;
use agents_core::approval::Receipt;
use agents_core::manifest::{Brief, Manifest, Repository, Workspace};
use agents_core::prompt::Evidence;
use agents_core::sample;
use agents_core::stored::upgrades::MANIFEST;
use agents_core::workflow::{Admission, Approval, Run, Stage};
use agents_host::{clock, files};
use agents_run::custody::{self, Call, Witness};
use agents_run::store::catalog;
use agents_run::store::database::Database;
use agents_run::store::run_dir::RunDir;

pub struct Team<'a> {
    world: &'a World,
    dir: RunDir,
    manifest: Manifest,
    repository: Repository,
    run: Run,
    witness: Witness,
}

impl<'a> Team<'a> {
    pub fn start(world: &'a World, session: &str, place: Place) -> Self {
        let (agent_dir, run_id) = (world.root.join(".pi/agent"), format!("20260101T000000Z-{session}"));
        let dir = RunDir::new(agent_dir.join("orchestrations").join(session).join(&run_id));
        files::create_private_dir(&dir.path).unwrap();
        let (head, origin) = (world.try_sh(&world.project, "git rev-parse -q --verify HEAD").ok(), &world.project);
        let mut repository =
            Repository { root: origin.clone(), origin: origin.clone(), head: head.clone(), worktree_branch: None };
        if place != Place::InPlace {
            let branch = format!("pi-tmux-agents/{session}");
            repository.root = agent_dir.join("orchestration-worktrees").join(session);
            world.sh(&format!("git worktree add -q -b {branch} '{}'", repository.root.display()));
            repository.worktree_branch = Some(branch);
        }
        let mut plan = sample::plan(2);
        (plan.session, plan.project, plan.checking.checks) =
            (session.parse().unwrap(), origin.clone(), world.checks.clone());
        (plan.options.worktree, plan.can_confine) = (place != Place::InPlace, place != Place::Unconfined);
        let mut run = Run::new(&plan, Id::from_bytes([0; 16]), head, clock::now());
        let manifest = Manifest {
            version: MANIFEST.current(),
            run_id,
            created_at: "2026-01-01T00:00:00Z".into(),
            coord: dir.path.clone(),
            workspace: Workspace { directory: repository.root.clone(), repository: Some(repository.clone()) },
            brief: dir.put_json(&Brief { task: "Change the app".into(), ..Brief::default() }).unwrap(),
            plan,
        };
        run.base = Some(custody::begin(&dir, &manifest, &repository).unwrap());
        dir.write_tokens(&Id::from_bytes([1; 16])).unwrap();
        dir.write_manifest(&manifest).unwrap();
        Self { witness: Witness::open(&dir, &manifest).unwrap().watching(), world, dir, manifest, repository, run }
    }

    /// Goes on with a run that has landed, unless that is refused.
    pub fn follow_up(world: &'a World, Approved { dir, .. }: &Approved) -> Option<Self> {
        let view = catalog::stored_view(dir).unwrap();
        let (repository, mut run) = (view.manifest.workspace.repository.clone().unwrap(), view.run);
        let onto = agents_run::land::start_follow_up(dir, &repository);
        if let Some(onto) = onto
            .inspect_err(|error| assert_eq!(error.kind, agents_base::error::ErrorKind::Refused, "{error:?}"))
            .ok()?
        {
            (run.base, run.head, run.landing) = (Some(onto.base), Some(onto.head), None);
        }
        let witness = Witness::open(dir, &view.manifest).unwrap().watching();
        Some(Self { world, dir: dir.clone(), manifest: view.manifest, repository, run, witness })
    }

    pub fn enter(&mut self, call: &Call) {
        self.witness.enter(call).unwrap();
    }

    pub fn leave(&mut self) {
        self.witness.leave(Some(false)).unwrap();
    }

    /// The keeper dies in the middle of a call, and another takes its place.
    pub fn kill(&mut self) {
        self.witness = Witness::default();
        self.witness = Witness::open(&self.dir, &self.manifest).unwrap().watching().looked().unwrap();
    }

    pub fn sh(&self, script: &str) {
        self.world.sh_in(&self.repository.root, script);
    }

    pub fn during(&mut self, call: &Call, script: &str) {
        self.enter(call);
        self.sh(script);
        self.leave();
    }

    pub fn command(&mut self, script: &str) {
        self.during(&Call::Command, script);
    }

    /// The `write` tool's call for `path`.
    pub fn tool(&self, path: &str) -> Call {
        Call::Tool(agents_host::paths::resolved(&self.repository.root.join(path)))
    }

    pub fn write(&mut self, path: &str, line: &str) {
        self.during(&self.tool(path), &format!("mkdir -p \"$(dirname '{path}')\"; echo '{line}' > '{path}'"));
    }

    pub fn approve(self) -> Approved {
        let Self { dir, manifest, repository, mut run, witness, .. } = self;
        let mut witness = witness.looked().unwrap();
        let seen = witness.users().map(|record| {
            record.put_back_stashes().unwrap();
            custody::observe(record, repository.worktree_branch.is_none(), &dir.path).unwrap()
        });
        let record = witness.of(&manifest).unwrap();
        let switched =
            run.head.as_ref().and_then(|head| record.switched_base(run.base.as_ref().unwrap(), head).unwrap());
        switched.into_iter().for_each(|(base, head)| (run.base, run.head) = (Some(base), Some(head)));
        let (workspace, base) = (custody::workspace(&dir, &repository).unwrap(), run.base.clone().unwrap());
        let (reviewed_on, tree) = (workspace.position().unwrap().0, workspace.snapshot().unwrap());
        workspace.keep(&tree, Some(&base)).unwrap();
        let changes = workspace.changes(&base, &tree).unwrap();
        let users_files = names(record.with_users_edits(changes.iter().map(|change| &change.path)));
        let mut candidate = sample::candidate(
            Some(tree.clone()),
            dir.put_json(&Evidence { users_files, ..Evidence::default() }).unwrap(),
        );
        candidate.head = reviewed_on;
        (run.candidate, run.admission, run.stage, run.updated_at) =
            (Some(candidate), Admission::Admitted, Stage::Ready, clock::now());
        let receipt = dir.publish_receipt(&Receipt::of(&manifest, &run, &[], String::new(), &dir).unwrap()).unwrap();
        run.approval = Some(Approval { round: 1, tree: Some(tree.clone()), receipt });
        for end in ["", "-wal", "-shm"] {
            files::remove_tree(format!("{}{end}", dir.database().display()).as_ref()).unwrap();
        }
        Database::create(&dir.database(), &run).unwrap();
        Approved { dir, folder: repository.root, base, tree, loss: seen.and_then(|seen| Some(seen.loss?.0.facts)) }
    }
}
