//! The real event loop, state machine and store under seeded faults. `SIMULATION_SEED=N` replays one seed and prints its inputs.

mod oracle;
mod worker;
mod world;

use std::sync::{Mutex, OnceLock};
use world::{Bug, World};

/// In memory where the system has such a folder: a simulated crash loses no write, so syncing proves nothing here.
fn scratch() -> &'static std::path::Path {
    static ROOT: OnceLock<std::path::PathBuf> = OnceLock::new();
    ROOT.get_or_init(|| {
        let memory = std::path::Path::new("/dev/shm");
        let root = if memory.is_dir() { memory.into() } else { std::env::temp_dir() };
        let home = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("simulation");
        // SAFETY: every test waits here before it reads the environment through our code.
        unsafe { std::env::set_var("PI_CODING_AGENT_DIR", home) };
        root
    })
}

#[test]
fn simulated_runs_keep_the_promises_and_reach_approval() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    if let Some(seed) = number("SIMULATION_SEED") {
        return World::new(seed, scratch(), None, true).play().unwrap();
    }
    let (count, root) = (number("SIMULATION_SEEDS").unwrap_or(2000), scratch());
    let seeds = Mutex::new(0..count);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for seed in std::iter::from_fn(|| seeds.lock().unwrap().next()) {
                    if let Err(broken) = World::new(seed, root, None, false).play() {
                        panic!("{broken}; replay it with SIMULATION_SEED={seed}");
                    }
                }
            });
        }
    });
}

#[test]
fn simulated_bugs_are_caught() {
    for (bug, expected) in [
        (Bug::RepeatsLookNew, "counted twice"),
        (Bug::VerdictNotCompared, "without a review"),
        (Bug::OldWriterPasses, "two writers"),
        (Bug::ResumesByItself, "replayed"),
    ] {
        let caught = (0..500).any(|seed| {
            World::new(seed, scratch(), Some(bug), false).play().is_err_and(|broken| broken.contains(expected))
        });
        assert!(caught, "{bug:?} went unnoticed");
    }
}
