fn main() -> std::process::ExitCode {
    // The broker lives as long as its run, and would keep resident all the code that it has once touched.
    match agents_run::broker::asked_for() {
        Some(dir) => agents_run::broker::main(dir),
        None => pi_tmux_agents::commands::main(),
    }
}
